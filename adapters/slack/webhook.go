// Package slack posts alerts to a Slack incoming webhook.
package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/haru/haru/tasks/alerts"
)

// Webhook is an alerts.Channel. Its URL is a secret, so no error repeats it.
type Webhook struct {
	url    string
	client *http.Client
}

// NewWebhook checks the URL without calling it.
func NewWebhook(rawURL string) (*Webhook, error) {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return nil, errors.New("alerts.slack_webhook is not a URL; copy it from the Incoming Webhooks page of your Slack app")
	}
	// A followed redirect turns the POST into a GET, whose 200 would pass for a delivery.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Webhook{url: rawURL, client: &http.Client{CheckRedirect: stay}}, nil
}

// Name identifies the channel in the record and in logs.
func (*Webhook) Name() string { return "slack" }

// Send posts the notice as plain text.
func (w *Webhook) Send(ctx context.Context, notice alerts.Notice) error {
	body, err := json.Marshal(newMessage(notice.Subject + "\n" + notice.Body))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := w.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	return verdict(response)
}

// withoutURL drops the *url.Error that net/http wraps around each of its errors.
func withoutURL(err error) error {
	return fmt.Errorf("post to Slack: %w", errors.Unwrap(err))
}

// errorCode matches Slack's own answers, such as no_service. A proxy's error page may quote the URL.
var errorCode = regexp.MustCompile(`^[a-z_]+$`)

func verdict(response *http.Response) error {
	if response.StatusCode/100 == 2 {
		return nil
	}
	if response.StatusCode == http.StatusTooManyRequests {
		seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32) // Without it, the usual pause applies.
		return &alerts.BusyError{RetryAfter: time.Duration(seconds) * time.Second}
	}
	answer := strconv.Itoa(response.StatusCode)
	if code, _ := io.ReadAll(io.LimitReader(response.Body, 64)); errorCode.Match(code) {
		answer += " " + string(code)
	}
	if response.StatusCode < http.StatusInternalServerError {
		answer += "; check alerts.slack_webhook"
	}
	return fmt.Errorf("the Slack webhook answered %s", answer)
}
