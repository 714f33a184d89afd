package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

type healthCmd struct {
	URL     string        `arg:"" help:"Such as http://127.0.0.1:8080/readyz."`
	Timeout time.Duration `default:"4s" help:"How long to wait for the answer."`
}

func (cmd healthCmd) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cmd.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, cmd.URL, nil)
	if err != nil || request.Host == "" {
		return fmt.Errorf("%q is not a URL such as http://127.0.0.1:8080/readyz", cmd.URL)
	}
	// A probe is about this one server, so it takes no proxy and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s does not answer: %w", request.URL.Redacted(), withRemedy(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return fmt.Errorf("%s answers %s: %s", request.URL.Redacted(), response.Status, oneLine(string(why)))
	}
	return nil
}
