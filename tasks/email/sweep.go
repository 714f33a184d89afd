package email

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/haru/haru/tasks/alerts"
)

// overdueAfter is how late a lane's task may be before it counts as lost.
const overdueAfter = 3 * time.Second

// Sweepings is the storage that the sweep needs.
type Sweepings interface {
	// SettleLeases makes unknown the mail of leases that have run out, and returns how many mails that was.
	SettleLeases(ctx context.Context, now time.Time) (int, error)
	// WakeLanes starts a generation for each lane that has no task, was due before overdue,
	// or is held under other settings or rules than today's.
	WakeLanes(ctx context.Context, now, overdue time.Time, fingerprint string) ([]Wake, error)
	// NewlyUnknown returns the unknown mail that no alert has covered, after settling what a provider has confirmed.
	NewlyUnknown(ctx context.Context, now time.Time) ([]int64, error)
	MarkAlerted(ctx context.Context, ids []int64) error
}

// Sweeper is the safety net under the queue: it makes good a flushed Redis, a deleted task and a dead worker.
type Sweeper struct {
	Store  Sweepings
	Waker  Waker
	Alerts Alerter
	// Fingerprint is that of the Settings.
	Fingerprint string
	Now         func() time.Time
	Log         *slog.Logger
}

// Sweep may run on any worker at any time. Its cost does not depend on how much mail is parked.
func (s Sweeper) Sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, LeaseTime)
	defer cancel()
	now := s.Now()
	orphans, settleErr := s.Store.SettleLeases(ctx, now)
	if orphans > 0 {
		s.Log.WarnContext(ctx, "a worker stopped answering while it held mail", "mails", orphans)
	}
	wakes, err := s.Store.WakeLanes(ctx, now, now.Add(-overdueAfter), s.Fingerprint)
	if err != nil {
		return fmt.Errorf("wake lanes: %w", err)
	}
	enqueueWakes(ctx, s.Waker, wakes, s.Now, s.Log)
	return errors.Join(settleErr, s.alertUnknown(ctx, now))
}

// alertUnknown raises one alert a minute at most; mail that turns unknown after it goes into the next.
func (s Sweeper) alertUnknown(ctx context.Context, now time.Time) error {
	ids, err := s.Store.NewlyUnknown(ctx, now)
	if err != nil || len(ids) == 0 {
		return err
	}
	fresh, err := s.Alerts.Raise(ctx, alerts.Alert{
		Key: "mail-unknown:" + now.UTC().Format("2006-01-02T15:04"), Level: alerts.Warning,
		Title: fmt.Sprintf("The outcome of %d mail(s) is unknown", len(ids)),
		Text: fmt.Sprintf("The relay may or may not have taken them, so haru will not send them again by itself. The first is mail %d.\n"+
			"See `haru mail list --status unknown`, look in the relay's log, then `haru mail resend`, `settle` or `cancel`.", ids[0]),
	})
	if err != nil || !fresh {
		return err
	}
	return s.Store.MarkAlerted(ctx, ids)
}
