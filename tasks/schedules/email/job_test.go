package email_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testjobs"
	"github.com/haru/haru/tasks/email"
	job "github.com/haru/haru/tasks/schedules/email"
	"github.com/haru/haru/tasks/scheduling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// forgetfulMailer takes each message, but its first answer is lost.
type forgetfulMailer struct {
	taken chan email.Message
}

func (m forgetfulMailer) Send(_ context.Context, messages []email.Message) ([]email.Receipt, error) {
	if m.taken <- messages[0]; len(m.taken) == 1 {
		return nil, errors.New("connection reset")
	}
	return make([]email.Receipt, len(messages[0].To)), nil
}

func TestEachAttemptAtATickUsesTheSameKey(t *testing.T) {
	t.Parallel()
	tick := time.Date(2027, 1, 11, 0, 0, 0, 0, time.UTC)
	clock, mailer := testenv.NewClock(tick.Add(-time.Hour)), forgetfulMailer{make(chan email.Message, 10)}
	h := testjobs.New(t, testjobs.Options{Jobs: []scheduling.Definition{job.Job()}, Now: clock.Now, Mailer: mailer, Config: map[string]string{
		"weekly": `{"job": "email", "cron": "0 9 * * mon", "retry_delay": "0s", "expires_after": "8h",
			"message": {"to": "team@example.com", "subject": "주간", "text": "hi"}}`,
	}})
	if _, err := h.Service.Get(t.Context(), "email"); !errors.Is(err, scheduling.ErrNotFound) {
		t.Errorf("a schedule named email was made without a config.json: %v", err)
	}
	if run := h.DryRun("weekly"); run.Result != "would queue 1 mail(s)" || len(mailer.taken) > 0 {
		t.Errorf("dry run: %+v", run)
	}

	clock.Set(tick)
	h.StartScheduler()
	testenv.Eventually(t, "two attempts", func() bool { return len(mailer.taken) == 2 })
	for range 2 {
		m := <-mailer.taken
		if m.Key != "schedule:weekly:2027-01-11T00:00:00Z" || m.Class != email.Bulk || !m.ExpiresAt.Equal(tick.Add(8*time.Hour)) {
			t.Errorf("got %+v", m)
		}
	}
}

func TestWrongMessagesStopStartUp(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]string{
		`{}`:                            "message.to is missing",
		`{"to": "a@example.com"}`:       "no body",
		`{"to": "nobody", "text": "x"}`: "address 1",
		`{"to": "a@example.com", "text": "x", "key": "k"}`:  "message.key",
		`{"to": "a@example.com", "text": "x", "from": "k"}`: `unknown field "from"`,
		`{"to": "a@example.com", "text": 1}`:                "at message.text",
	} {
		_, err := testjobs.Load(t, map[string]string{"email": `{"message": ` + message + `}`}, job.Job())
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want a mention of %q", message, err, want)
		}
	}
}
