package sendgrid_test

import (
	"errors"
	"net/http"
	"reflect"
	"testing"

	"github.com/haru/haru/adapters/sendgrid"
	"github.com/haru/haru/internal/testgrid"
	"github.com/haru/haru/tasks/email"
)

func signed(t *testing.T, body string) (*sendgrid.Webhook, http.Header) {
	t.Helper()
	grid := startGrid(t, testgrid.Options{})
	webhook, keyErr := sendgrid.NewWebhook(grid.WebhookKey)
	header, signErr := grid.Sign([]byte(body))
	if err := errors.Join(keyErr, signErr); err != nil {
		t.Fatal(err)
	}
	return webhook, header
}

func TestEventsBecomeReports(t *testing.T) {
	t.Parallel()
	const body = `[
		{"event": "processed", "email": "a@example.com", "haru_reference": "r1", "smtp-id": "<other@example.com>"},
		{"event": "open", "email": "a@example.com"}, 7, {"event": ["odd"]},
		{"event": "bounce", "type": "bounce", "email": "b@example.com", "reason": "550\u0000gone"},
		{"event": "bounce", "type": "blocked", "smtp-id": "<r2@example.com>"},
		{"event": "dropped", "reason": "Bounced Address"},
		{"event": "dropped", "reason": "Invalid SMTPAPI header"},
		{"event": "spamreport"}]`
	webhook, header := signed(t, body)
	got, err := webhook.Reports(header, []byte(body))
	want := []email.Report{
		{Kind: email.Delivered, Signed: true, Address: "a@example.com", References: []string{"r1"}, Detail: "SendGrid processed"},
		{Kind: email.HardBounce, Signed: true, Address: "b@example.com", Detail: "SendGrid bounce: 550 gone"},
		{Kind: email.Undelivered, Signed: true, References: []string{"r2"}, Detail: "SendGrid bounce"},
		{Kind: email.HardBounce, Signed: true, Detail: "SendGrid dropped: Bounced Address"},
		{Kind: email.Undelivered, Signed: true, Detail: "SendGrid dropped: Invalid SMTPAPI header"},
		{Kind: email.Complaint, Signed: true, Detail: "SendGrid spamreport"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestAnUnsignedOrAlteredCallIsRefused(t *testing.T) {
	t.Parallel()
	const body = `[{"event": "spamreport", "email": "a@example.com"}]`
	webhook, header := signed(t, body)
	_, stranger := signed(t, body)
	later := header.Clone()
	later.Set("X-Twilio-Email-Event-Webhook-Timestamp", "1")
	for name, call := range map[string]struct {
		header http.Header
		body   string
	}{"unsigned": {nil, body}, "another key": {stranger, body}, "another time": {later, body}, "another body": {header, body + " "}} {
		if reports, err := webhook.Reports(call.header, []byte(call.body)); !errors.Is(err, sendgrid.ErrBadSignature) || reports != nil {
			t.Errorf("%s: %v, %v", name, reports, err)
		}
	}
}

func TestWebhookKeyForms(t *testing.T) {
	t.Parallel()
	pem := "-----BEGIN PUBLIC KEY-----\n" + startGrid(t, testgrid.Options{}).WebhookKey + "\n-----END PUBLIC KEY-----\n"
	if _, err := sendgrid.NewWebhook(pem); err != nil {
		t.Error(err)
	}
	if _, err := sendgrid.NewWebhook("bm8ga2V5"); err == nil {
		t.Error("a malformed key was taken")
	}
}
