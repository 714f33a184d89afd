package scheduling

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haru/haru/tasks/alerts"
)

const (
	// RedispatchAfter is how long a dispatch may go unanswered before it is made again.
	RedispatchAfter = 5 * time.Second
	// overdueAfter is how long a run may wait for its first worker before operators are told.
	overdueAfter = 5 * time.Minute
	// lookAhead is a little more than the time between looks, so that one of them sees each tick coming.
	lookAhead = 1500 * time.Millisecond
	// lookBatch lets the first runs start while the later ones are still being recorded.
	lookBatch = 200
)

// Outlook is what there is to do, at the price of one cheap query.
type Outlook struct {
	// LookAt is the earliest LookAt of any schedule, or zero.
	LookAt                          time.Time
	Lapsed, Undispatched, AlertsDue bool
}

// TickStore is the record as the ticker uses it. Any number of tickers may call it at once.
type TickStore interface {
	Outlook(ctx context.Context, now time.Time) (Outlook, error)
	// Advance decides for up to limit schedules whose LookAt has come, and stores the steps in the same transaction.
	Advance(ctx context.Context, now time.Time, limit int, decide func(Schedule) Step) ([]Step, error)
	// Lapsed returns running runs whose lease has run out.
	Lapsed(ctx context.Context, limit int) ([]RunRecord, error)
	// Settle ignores a crash if the lease has been renewed meanwhile.
	Settle(ctx context.Context, claim Claim, outcome Outcome) (RunStatus, error)
	// Undispatched returns pending runs that are due for a dispatch, and puts their next off by RedispatchAfter.
	Undispatched(ctx context.Context, now time.Time, limit int) ([]RunRecord, error)
	// MarkOverdue stores the alert together with the mark.
	MarkOverdue(ctx context.Context, runID string, alert *alerts.Alert) error
	OwedAlerts(ctx context.Context, limit int) ([]alerts.Alert, error)
	ForgetAlert(ctx context.Context, key string) error
}

// Ticker turns time into runs, and mends what crashes and a flushed Redis leave behind.
type Ticker struct {
	setup      Setup
	store      TickStore
	dispatcher Dispatcher
	alerter    Alerter
}

// NewTicker returns a Ticker. It holds no state, so any worker can take any look.
func NewTicker(setup Setup, store TickStore, dispatcher Dispatcher, alerter Alerter) *Ticker {
	return &Ticker{setup: setup, store: store, dispatcher: dispatcher, alerter: alerter}
}

// Look does whatever is due; call it about once a second. If a tick is about to
// come it waits for that, so that runs start on the tick and not with the next look.
func (t *Ticker) Look(ctx context.Context) error {
	// What a look has recorded stays, and the next one does the rest.
	ctx, cancel := context.WithTimeout(ctx, LeaseTime)
	defer cancel()
	now := t.setup.Now()
	outlook, err := t.store.Outlook(ctx, now)
	if err != nil {
		return fmt.Errorf("look for due schedules: %w", err)
	}
	var all errgroup.Group
	if !outlook.LookAt.IsZero() && outlook.LookAt.Sub(now) < lookAhead {
		all.Go(func() error {
			if err := Pause(ctx, outlook.LookAt.Sub(t.setup.Now())); err != nil {
				return err
			}
			return t.advance(ctx)
		})
	}
	if outlook.Lapsed || outlook.Undispatched {
		all.Go(func() error { return errors.Join(t.takeOver(ctx), t.redispatch(ctx)) })
	}
	if outlook.AlertsDue {
		all.Go(func() error { return t.raiseAlerts(ctx) })
	}
	return all.Wait()
}

func (t *Ticker) advance(ctx context.Context) error {
	timetables, err := t.setup.Timetables.current(ctx)
	if err != nil {
		return err
	}
	var dispatches errgroup.Group
	for {
		now := t.setup.Now()
		steps, err := t.store.Advance(ctx, now, lookBatch, func(s Schedule) Step { return decideStep(s, timetables, now) })
		if err != nil {
			return errors.Join(fmt.Errorf("record ticks: %w", err), dispatches.Wait())
		}
		var runs []RunRecord
		for _, step := range steps {
			t.logStep(step)
			if step.Run != nil && !step.Overlapped {
				runs = append(runs, *step.Run)
			}
		}
		dispatches.Go(func() error { return t.dispatch(ctx, runs) })
		if len(steps) < lookBatch {
			return dispatches.Wait()
		}
	}
}

func (t *Ticker) logStep(step Step) {
	log := t.setup.Log
	if step.Closed > 0 {
		log.Info("tick skipped: the calendar is closed", "schedule", step.ScheduleID, "ticks", step.Closed)
	}
	if step.Overlapped {
		log.Warn("tick skipped: the run before has not finished", "schedule", step.ScheduleID, "tick", step.Run.ScheduledAt)
	} else if step.Run != nil && step.Run.Late {
		log.Warn("tick is late", "schedule", step.ScheduleID, "tick", step.Run.ScheduledAt, "missed_ticks", step.Run.MissedTicks)
	}
}

// dispatch stops at the first error: Redis is likely away, and the runs will be dispatched again.
func (t *Ticker) dispatch(ctx context.Context, runs []RunRecord) error {
	for _, run := range runs {
		if err := t.dispatcher.Dispatch(ctx, run.dispatch()); err != nil {
			return fmt.Errorf("dispatch a run: %w", err)
		}
	}
	return nil
}

func (t *Ticker) takeOver(ctx context.Context) error {
	runs, err := t.store.Lapsed(ctx, lookBatch)
	if err != nil {
		return fmt.Errorf("find dead workers' runs: %w", err)
	}
	for _, run := range runs {
		status, err := t.store.Settle(ctx, Claim{RunID: run.ID, Number: run.Claims}, judgeCrash(run, t.setup.Now()))
		if err != nil {
			return fmt.Errorf("take over a run: %w", err)
		}
		if status != "" {
			t.setup.Log.Warn("a run's worker stopped answering", "schedule", run.ScheduleID, "run_id", run.ID, "worker", run.Worker, "outcome", status)
		}
	}
	return nil
}

// redispatch serves retries, deploys, takeovers and lost dispatches alike.
func (t *Ticker) redispatch(ctx context.Context) error {
	for {
		now := t.setup.Now()
		runs, err := t.store.Undispatched(ctx, now, lookBatch)
		if err != nil {
			return fmt.Errorf("find waiting runs: %w", err)
		}
		for _, run := range runs {
			if run.Claims > 0 || run.Overdue || now.Sub(run.CreatedAt) < overdueAfter {
				continue
			}
			alert := run.alert("overdue", alerts.Warning, "missed a tick", fmt.Sprintf(
				"No worker has taken the run for %v; it starts as soon as one does. See that a worker with a free slot serves the target %q.", overdueAfter, run.Spec.Target))
			if err := t.store.MarkOverdue(ctx, run.ID, alert); err != nil {
				return fmt.Errorf("mark a run as overdue: %w", err)
			}
		}
		if err := t.dispatch(ctx, runs); err != nil || len(runs) < lookBatch {
			return err
		}
	}
}

// raiseAlerts may raise one twice, which its key makes harmless.
func (t *Ticker) raiseAlerts(ctx context.Context) error {
	owed, err := t.store.OwedAlerts(ctx, lookBatch)
	for _, alert := range owed {
		_, raiseErr := t.alerter.Raise(ctx, alert)
		if raiseErr == nil {
			raiseErr = t.store.ForgetAlert(ctx, alert.Key)
		}
		if raiseErr != nil {
			err = fmt.Errorf("raise a schedule's alert: %w", raiseErr)
		}
	}
	return err
}
