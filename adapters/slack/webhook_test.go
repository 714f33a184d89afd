package slack_test

import (
	"context"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/adapters/slack"
	"github.com/haru/haru/tasks/alerts"
)

const secretPath = "/services/T1/B2/s3cret"

func serve(t *testing.T, handler http.HandlerFunc) *slack.Webhook {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	webhook, err := slack.NewWebhook(server.URL + secretPath)
	if err != nil {
		t.Fatal(err)
	}
	return webhook
}

func TestUserTextStaysText(t *testing.T) {
	posted := make(chan []byte, 1)
	webhook := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- body
	})
	notice := alerts.Notice{Subject: "<!channel> *하루*", Body: "<https://example.com|click> &amp; " + strings.Repeat("<가", 1000)}
	if err := webhook.Send(t.Context(), notice); err != nil {
		t.Fatal(err)
	}

	var got struct {
		Text   string
		Mrkdwn *bool
		Blocks []struct{ Text struct{ Type, Text string } }
	}
	if err := json.Unmarshal(<-posted, &got); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(got.Text, "<>") || got.Mrkdwn == nil || *got.Mrkdwn {
		t.Errorf("the notification's text can be read as markup: %.80s", got.Text)
	}
	var shown strings.Builder
	for _, block := range got.Blocks {
		if block.Text.Type != "plain_text" || len(block.Text.Text) > 3000 || strings.ContainsAny(block.Text.Text, "<>") {
			t.Errorf("block of type %s and %d bytes: %.80s", block.Text.Type, len(block.Text.Text), block.Text.Text)
		}
		shown.WriteString(html.UnescapeString(block.Text.Text))
	}
	if want := notice.Subject + "\n" + notice.Body; shown.String() != want {
		t.Errorf("the blocks show %.80q, want %.80q", shown.String(), want)
	}
}

func TestRateLimitCarriesItsDelay(t *testing.T) {
	webhook := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	err := webhook.Send(t.Context(), alerts.Notice{Subject: "s"})
	if busy, ok := errors.AsType[*alerts.BusyError](err); !ok || busy.RetryAfter != 30*time.Second {
		t.Errorf("got %v, want a delay of 30s", err)
	}
}

func TestErrorsNameTheCauseAndNeverTheURL(t *testing.T) {
	check := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"404 no_service; check alerts.slack_webhook": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, "no_service")
		},
		"502": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no route to "+secretPath, http.StatusBadGateway)
		},
		"302": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/sign-in", http.StatusFound) },
		"EOF": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		webhook := serve(t, handler)
		check(webhook.Send(t.Context(), alerts.Notice{Subject: "s"}), want)
	}

	webhook := serve(t, http.NotFound)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	check(webhook.Send(cancelled, alerts.Notice{Subject: "s"}), "canceled")

	for _, bad := range []string{"hooks.example.com" + secretPath, "https://%zz" + secretPath} {
		_, err := slack.NewWebhook(bad)
		check(err, "is not a URL")
	}
}
