package scheduling

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"
)

// attempt watches over a claimed run: its lease, its time limit and its end.
type attempt struct {
	deps    *RunnerDeps
	run     RunRecord
	claim   Claim
	journal *journal
	log     *slog.Logger
	began   time.Time
	cancel  context.CancelCauseFunc
}

func newAttempt(deps *RunnerDeps, run RunRecord) *attempt {
	claim := Claim{RunID: run.ID, Number: run.Claims}
	journal := &journal{store: deps.Store, claim: claim}
	journal.total.add(Progress{
		Counters: maps.Clone(run.Counters), Checkpoints: run.Detail.Checkpoints,
		Events: run.Detail.Events, Report: run.Detail.Report,
	})
	return &attempt{
		deps: deps, run: run, claim: claim, journal: journal, began: time.Now(),
		log: deps.Log.With("schedule", run.ScheduleID, "run_id", run.ID),
	}
}

func (a *attempt) worked() time.Duration { return time.Duration(a.run.Worked) + time.Since(a.began) }

func (a *attempt) make(alive context.Context) {
	ctx, cancel := context.WithCancelCause(alive)
	defer cancel(nil)
	a.cancel = cancel
	defer time.AfterFunc(time.Duration(a.run.Spec.MaxDuration)-a.worked(), func() { cancel(ErrTimedOut) }).Stop()

	a.log.Debug("run started", "attempt", a.run.Attempts)
	stopBeating := a.keepBeating()
	result, err := a.await(ctx)
	run := a.run
	if a.journal.advanced.Load() {
		run.Crashes = 0
	}
	outcome := judge(run, err, context.Cause(ctx), a.deps.Now())
	outcome.Result, outcome.Worked = clip(result), a.worked()
	stopBeating()
	a.settle(outcome)
}

// await gives up on work that ignores its context. Such work keeps its lock for
// as long as it goes on, and can no longer commit a batch.
func (a *attempt) await(ctx context.Context) (string, error) {
	var result string
	done := make(chan error, 1)
	go func() {
		done <- a.deps.contain(func() (err error) {
			result, err = a.work(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return result, err
	case <-time.After(returnWithin):
		a.log.Warn("the job ignores its context, and keeps its lock until it returns")
		return "", context.Cause(ctx)
	}
}

func (a *attempt) keepBeating() (stop func()) {
	// This runs on the worker's own clock, so it holds even while a renewal hangs.
	lapse := time.AfterFunc(LeaseTime, func() {
		a.cancel(fmt.Errorf("%w: the run's lease could not be renewed", ErrInterrupted))
	})
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		defer lapse.Stop()
		for {
			select {
			case <-quit:
				return
			case <-time.After(beatEvery):
			}
			if sent := time.Now(); a.beat() {
				lapse.Reset(LeaseTime - time.Since(sent))
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

func (a *attempt) beat() (renewed bool) {
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	stopRequested, err := a.deps.Store.Renew(ctx, a.claim, a.worked())
	if errors.Is(err, ErrInterrupted) {
		a.cancel(err)
	}
	if err != nil {
		return false
	}
	if stopRequested {
		a.cancel(ErrStopped)
	}
	// What could not be saved stays in the journal for the next beat.
	_ = a.journal.save(ctx)
	return true
}

// settle keeps trying through a short outage, because a finished run that stays unrecorded is run again.
func (a *attempt) settle(outcome Outcome) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		saveCtx, cancelSave := context.WithTimeout(ctx, answerWithin)
		saveErr := a.journal.save(saveCtx)
		cancelSave()
		status, err := CallDatabase(ctx, answerWithin, func(ctx context.Context) (RunStatus, error) {
			return a.deps.Store.Settle(ctx, a.claim, outcome)
		})
		if err == nil {
			if saveErr != nil && status != "" {
				a.log.Warn("the run's last progress was not saved", "error", saveErr)
			}
			a.logEnd(status, outcome)
			return
		}
		if Pause(ctx, beatEvery) != nil {
			a.log.Error("the attempt's end was not recorded, so the run will be taken over", "error", err)
			return
		}
	}
}

func (a *attempt) logEnd(status RunStatus, outcome Outcome) {
	log := a.log.With("attempt", a.run.Attempts, "worked", outcome.Worked.String())
	switch {
	case status == "":
		log.Warn("the run is no longer this worker's")
	case status == RunOK || status == RunStopped:
		log.Info("run finished", "outcome", status)
	case status.Finished():
		log.Error("run finished", "outcome", status, "error", outcome.Error)
	case outcome.Ending == EndedInterrupted:
		log.Info("run handed back for another worker")
	case outcome.Ending == EndedDisconnected:
		log.Warn("run handed back after it lost the database", "error", outcome.Error)
	default:
		log.Warn("attempt failed", "error", outcome.Error, "retry_at", outcome.RetryAt)
	}
}
