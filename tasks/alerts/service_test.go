package alerts_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/haru/haru/adapters/postgres/alertstore"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/alerts"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// channel records every try and answers it with answer, if that is set.
type channel struct {
	name   string
	answer func() error

	mu    sync.Mutex
	tries []alerts.Notice
}

func (c *channel) Name() string { return c.name }

func (c *channel) Send(_ context.Context, notice alerts.Notice) error {
	c.mu.Lock()
	c.tries = append(c.tries, notice)
	c.mu.Unlock()
	if c.answer == nil {
		return nil
	}
	return c.answer()
}

func (c *channel) wantTries(t *testing.T, want int) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.tries) != want {
		t.Fatalf("%s was tried %d times, want %d", c.name, len(c.tries), want)
	}
}

// deployment is a database and a clock that moves only when told to.
type deployment struct {
	t       *testing.T
	store   *alertstore.Store
	elapsed atomic.Int64
}

func deploy(t *testing.T) *deployment {
	t.Helper()
	t.Parallel()
	db, _ := testenv.Postgres(t)
	return &deployment{t: t, store: alertstore.New(db)}
}

func (d *deployment) replica(channels ...alerts.Channel) *alerts.Service {
	start := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	now := func() time.Time { return start.Add(time.Duration(d.elapsed.Load())) }
	return alerts.NewService(d.store, channels, now, slog.New(slog.DiscardHandler))
}

func (d *deployment) raise(s *alerts.Service, key string, level alerts.Level) bool {
	d.t.Helper()
	fresh, err := s.Raise(d.t.Context(), alerts.Alert{Key: key, Level: level, Title: "about " + key, Text: "cause of " + key})
	if err != nil {
		d.t.Error(err)
	}
	return fresh
}

func (d *deployment) deliverAfter(s *alerts.Service, wait time.Duration) {
	d.t.Helper()
	d.elapsed.Add(int64(wait))
	if err := s.Deliver(d.t.Context()); err != nil {
		d.t.Error(err)
	}
}

func (d *deployment) recent(s *alerts.Service) []alerts.Recorded {
	d.t.Helper()
	recent, err := s.Recent(d.t.Context(), 10)
	if err != nil {
		d.t.Fatal(err)
	}
	return recent
}

func TestAnAlertGoesOnceAcrossReplicas(t *testing.T) {
	d := deploy(t)
	slack, mail := &channel{name: "slack"}, &channel{name: "mail"}
	var fresh atomic.Int32
	var replicas sync.WaitGroup
	for range 8 {
		replicas.Go(func() {
			s := d.replica(slack, mail)
			if d.raise(s, "run:1", alerts.Failure) {
				fresh.Add(1)
			}
			d.deliverAfter(s, 0)
		})
	}
	replicas.Wait()
	d.deliverAfter(d.replica(slack, mail), time.Hour)

	if fresh.Load() != 1 {
		t.Errorf("%d replicas took the alert for new", fresh.Load())
	}
	slack.wantTries(t, 1)
	mail.wantTries(t, 1)
	got := slack.tries[0]
	if got.Subject != "[haru] FAILURE: about run:1" || got.Body != "cause of run:1\nRaised at 2027-01-04T00:00:00Z" {
		t.Errorf("sent %+v", got)
	}
}

func TestAnOutageBacksOffAndSparesTheOtherChannel(t *testing.T) {
	d := deploy(t)
	slack, mail := &channel{name: "slack", answer: func() error { return errors.New("down") }}, &channel{name: "mail"}
	s := d.replica(slack, mail)
	d.raise(s, "a", alerts.Failure)
	for range 125 {
		d.deliverAfter(s, time.Second)
	}
	slack.wantTries(t, 7) // After pauses of 2, 4, 8, 16, 32 and 60 seconds.
	mail.wantTries(t, 1)
	if owed := d.recent(s)[0].Undelivered; !slices.Equal(owed, []string{"slack"}) {
		t.Errorf("undelivered on %v", owed)
	}

	slack.answer = nil
	d.deliverAfter(s, time.Minute)
	d.deliverAfter(s, time.Hour)
	slack.wantTries(t, 8)
	if slack.tries[0] != slack.tries[7] {
		t.Errorf("the retry %+v differs from the first try %+v", slack.tries[7], slack.tries[0])
	}
}

func TestRetryAfterHoldsNewAlertsAndOtherReplicas(t *testing.T) {
	d := deploy(t)
	slack := &channel{name: "slack", answer: func() error { return &alerts.BusyError{RetryAfter: 90 * time.Second} }}
	one, other := d.replica(slack), d.replica(slack)
	d.raise(one, "a", alerts.Info)
	d.deliverAfter(one, 0)
	d.raise(other, "b", alerts.Failure)
	d.deliverAfter(other, 89*time.Second)
	slack.wantTries(t, 1)
	d.deliverAfter(other, time.Second)
	slack.wantTries(t, 2)
}

func TestARefusalForGoodIsNotRetried(t *testing.T) {
	d := deploy(t)
	mail := &channel{name: "mail", answer: func() error { return alerts.ErrUndeliverable }}
	s := d.replica(mail)
	d.raise(s, "a", alerts.Failure)
	d.deliverAfter(s, 0)
	d.deliverAfter(s, time.Hour)
	mail.wantTries(t, 1)
}

func TestAFrozenReplicaIsTakenOverAndUndoesNothing(t *testing.T) {
	d := deploy(t)
	sending, thaw := make(chan struct{}), make(chan struct{})
	frozen := d.replica(&channel{name: "slack", answer: func() error {
		close(sending)
		<-thaw
		return errors.New("too late")
	}})
	slack := &channel{name: "slack", answer: func() error { return &alerts.BusyError{RetryAfter: time.Minute} }}
	healthy := d.replica(slack)
	d.raise(frozen, "a", alerts.Failure)
	var delivering sync.WaitGroup
	delivering.Go(func() { d.deliverAfter(frozen, 0) })
	<-sending

	d.deliverAfter(healthy, 19*time.Second)
	slack.wantTries(t, 0)
	d.deliverAfter(healthy, time.Second)
	slack.wantTries(t, 1)

	close(thaw)
	delivering.Wait()
	d.deliverAfter(healthy, 59*time.Second)
	slack.wantTries(t, 1)
}

func TestAStormBecomesAFewDigests(t *testing.T) {
	d := deploy(t)
	slack := &channel{name: "slack"}
	s := d.replica(slack)
	for i := range 1000 {
		d.raise(s, fmt.Sprint("run:", i), []alerts.Level{alerts.Info, alerts.Failure}[i%2])
		if i%20 == 19 {
			d.deliverAfter(s, time.Second)
		}
	}
	d.deliverAfter(s, time.Minute)

	slack.wantTries(t, 6)
	total := 0
	for _, notice := range slack.tries {
		var more int
		if _, err := fmt.Sscanf(notice.Subject[strings.Index(notice.Subject, "("):], "(and %d more)", &more); err != nil {
			t.Fatal(err)
		}
		total += 1 + more
		if strings.Count(notice.Body, "FAILURE: about run:") != 10 || !strings.Contains(notice.Body, fmt.Sprint(more-9, " more")) {
			t.Errorf("want ten failures and the count of the rest, got %s", notice.Body)
		}
	}
	if total != 1000 {
		t.Errorf("the digests stand for %d alerts", total)
	}

	d.deliverAfter(s, time.Hour)
	for _, key := range []string{"after the calm", "soon after"} {
		d.raise(s, key, alerts.Info)
		d.deliverAfter(s, 2*time.Second)
	}
	slack.wantTries(t, 8)
}

func TestOldAlertsArePruned(t *testing.T) {
	d := deploy(t)
	s := d.replica()
	for _, key := range []string{"old", "middle", "new"} {
		d.raise(s, key, alerts.Warning)
		d.deliverAfter(s, 11*24*time.Hour)
	}
	if recent := d.recent(s); len(recent) != 2 || recent[0].Key != "new" || recent[1].Key != "middle" {
		t.Errorf("kept %+v", recent)
	}
}

func TestAnyTextIsRecordedButAKeyAndLevelAreNeeded(t *testing.T) {
	d := deploy(t)
	s := d.replica()
	alert := alerts.Alert{Key: "k", Level: alerts.Info, Title: "two\r\nlines\x00\xff", Text: strings.Repeat("가", 5000)}
	if _, err := s.Raise(t.Context(), alert); err != nil {
		t.Fatal(err)
	}
	if got := d.recent(s)[0]; got.Title != "two lines\ufffd" || got.Text != strings.Repeat("가", 1999)+"…" {
		t.Errorf("recorded %q and %d bytes of text", got.Title, len(got.Text))
	}
	for _, bad := range []alerts.Alert{{Level: alerts.Info}, {Key: "no level"}} {
		if _, err := s.Raise(t.Context(), bad); err == nil {
			t.Errorf("%+v was taken", bad)
		}
	}
}
