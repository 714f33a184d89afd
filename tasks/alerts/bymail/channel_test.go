package bymail_test

import (
	"bytes"
	"errors"
	"net/mail"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/adapters/smtp"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/alerts/bymail"
)

var notice = alerts.Notice{ID: "n1", Subject: "[haru] FAILURE: purge", Body: "{{.x}} <b>stays text</b>"}

func start(t *testing.T) (*testrelay.Relay, []alerts.Channel) {
	t.Helper()
	relay, err := testrelay.Start(testrelay.Options{KeepData: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(relay.Stop)
	transport, err := smtp.New(smtp.Options{URL: relay.URL()})
	if err != nil {
		t.Fatal(err)
	}
	to := []mail.Address{{Address: "ops@example.com"}, {Address: "dba@example.com"}}
	return relay, bymail.Channels(transport, mail.Address{Address: "haru@example.com"}, to, time.Now)
}

func header(t *testing.T, m testrelay.Mail, name string) string {
	t.Helper()
	parsed, err := mail.ReadMessage(bytes.NewReader(m.Data))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Header.Get(name)
}

func TestEachRecipientGetsAPlainMailOfTheirOwn(t *testing.T) {
	relay, channels := start(t)
	for _, channel := range channels {
		if err := channel.Send(t.Context(), notice); err != nil {
			t.Fatal(err)
		}
	}
	mails := relay.Mails()
	if len(mails) != 2 || mails[0].To != "ops@example.com" || mails[1].To != "dba@example.com" {
		t.Fatalf("the relay got %+v", mails)
	}
	if channels[0].Name() == channels[1].Name() || header(t, mails[0], "Message-ID") == header(t, mails[1], "Message-ID") {
		t.Error("the recipients share a channel name or a Message-ID")
	}
	if m := mails[0]; header(t, m, "Subject") != notice.Subject || header(t, m, "Auto-Submitted") != "auto-generated" ||
		!strings.HasPrefix(header(t, m, "Content-Type"), "text/plain") || !bytes.Contains(m.Data, []byte(notice.Body)) {
		t.Errorf("the mail reads:\n%s", m.Data)
	}
}

func TestAMailInDoubtIsRetriedUnderTheSameMessageID(t *testing.T) {
	relay, channels := start(t)
	relay.SetHook(testrelay.Always(testrelay.AfterAccept, testrelay.Action{HangUp: true}))
	if err := channels[0].Send(t.Context(), notice); err == nil || errors.Is(err, alerts.ErrUndeliverable) {
		t.Fatalf("got %v, want an error worth a retry", err)
	}
	relay.SetHook(nil)
	if err := channels[0].Send(t.Context(), notice); err != nil {
		t.Fatal(err)
	}
	if mails := relay.Mails(); header(t, mails[0], "Message-ID") != header(t, mails[1], "Message-ID") {
		t.Error("the Message-ID changed")
	}
}

func TestRefusalsAreToldApartAndQuoteNoAddress(t *testing.T) {
	relay, channels := start(t)
	for reply, forGood := range map[string]bool{
		"550 5.1.1 <ops@example.com> does not exist": true,
		"450 4.2.0 <ops@example.com> is greylisted":  false,
		"421 4.3.2 no mail for ops@example.com now":  false,
	} {
		relay.SetHook(testrelay.Always(testrelay.AtRcpt, testrelay.Action{Reply: reply}))
		err := channels[0].Send(t.Context(), notice)
		if err == nil || errors.Is(err, alerts.ErrUndeliverable) != forGood || strings.Contains(err.Error(), "@") {
			t.Errorf("%s: got %v", reply, err)
		}
	}
}
