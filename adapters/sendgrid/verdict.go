package sendgrid

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/haru/haru/tasks/email"
)

const (
	maxReason = 1000
	// maxPause keeps a wrong clock or header from stopping mail for long.
	maxPause = 10 * time.Minute
)

func judge(response *http.Response, body []byte) email.Outcome {
	status := response.StatusCode
	if status == http.StatusAccepted || status == http.StatusOK {
		return email.Outcome{Verdict: email.Accepted, Reason: storable(fmt.Sprintf("%d queued as %s", status, response.Header.Get("X-Message-Id")))}
	}
	outcome := email.Outcome{Verdict: email.Unavailable, Reason: describe(status, body)}
	switch {
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge,
		// An unverified From is one sender's trouble; the account's other senders go on.
		status == http.StatusForbidden && strings.Contains(strings.ToLower(outcome.Reason), "sender identity"):
		outcome.Verdict = email.Rejected
	case status < http.StatusMultipleChoices, status == http.StatusGatewayTimeout:
		// A gateway that gave up waiting has passed the mail on.
		outcome.Verdict = email.InDoubt
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		outcome.RetryAfter = retryAfter(response.Header)
	default:
		outcome.Refused = true
	}
	return outcome
}

func describe(status int, body []byte) string {
	var answer struct {
		Errors []struct{ Message, Field string }
	}
	_ = json.Unmarshal(body, &answer) // a proxy's page leaves just the status
	parts := []string{fmt.Sprint(status, " ", http.StatusText(status))}
	for _, e := range answer.Errors {
		parts = append(parts, strings.TrimPrefix(e.Field+": "+e.Message, ": "))
	}
	return storable(strings.Join(parts, "; "))
}

func retryAfter(header http.Header) time.Duration {
	var pause time.Duration
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil {
		pause = time.Until(time.Unix(reset, 0))
	}
	return min(max(pause, 0), maxPause)
}

// storable makes outside text fit for the record.
func storable(text string) string { return oneLine(text[:min(len(text), maxReason)]) }
