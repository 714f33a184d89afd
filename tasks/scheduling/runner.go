package scheduling

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// LeaseTime is how long a run's row and its lock outlive their last renewal.
	LeaseTime = 10 * time.Second
	// beatEvery renews the lease, saves progress and notices a stop request.
	beatEvery = time.Second
	// answerWithin bounds a call about the run's row, and leaves time for another before the lease ends.
	answerWithin = LeaseTime / 2
	// finishWithin lets a short run end by itself when the worker shuts down.
	finishWithin = time.Second
	// returnWithin is how long work may outlast its context before the run is settled without it.
	returnWithin = 5 * time.Second
)

// AttemptStore is the record as workers use it. Its leases run on the database's own clock.
type AttemptStore interface {
	ProgressStore
	// Claim takes a pending run for LeaseTime, unless the dispatch is void.
	Claim(ctx context.Context, dispatch Dispatch, worker string, now time.Time) (run RunRecord, claimed bool, err error)
	// Renew extends the lease. Its error wraps ErrInterrupted once the claim is void.
	Renew(ctx context.Context, claim Claim, worked time.Duration) (stopRequested bool, err error)
	// NoteLock records the one job lock that the claim holds, or none if name is blank.
	// It reports false while another running run has that name noted.
	NoteLock(ctx context.Context, claim Claim, name string) (noted bool, err error)
	// Settle ends the claim and returns the run's status, which is blank if the claim was
	// void. A stop request turns a retry or a failure into RunStopped, with no alert.
	Settle(ctx context.Context, claim Claim, outcome Outcome) (RunStatus, error)
}

// Locker keeps two executions of a job apart.
type Locker interface {
	// TryLock holds name until release is called, or else calls lost.
	TryLock(ctx context.Context, name string, lost func()) (release func(), locked bool, err error)
}

// TaskQueue is asynq as a worker uses it.
type TaskQueue interface {
	// EnqueueOnce does nothing if a task with this id was enqueued lately.
	EnqueueOnce(ctx context.Context, id string, task Task) error
	// Withdraw removes the copies of a claimed dispatch that wait for its other targets.
	Withdraw(dispatch Dispatch)
}

// RunnerDeps is what a Runner is built from.
type RunnerDeps struct {
	Setup

	// Worker names this process in the history.
	Worker  string
	Store   AttemptStore
	Locker  Locker
	Queue   TaskQueue
	Scripts ScriptEngine
	Mailer  Mailer
	Alerter Alerter
}

// Runner makes attempts at the runs that are dispatched to a worker.
type Runner struct {
	deps RunnerDeps
	// alive is the parent of all attempts. A task's own context will not do:
	// asynq ends it when Redis forgets the task, which is no reason to stop a run.
	alive     context.Context
	interrupt context.CancelCauseFunc

	mu       sync.Mutex
	draining bool
	attempts sync.WaitGroup
}

// NewRunner returns a Runner that works until it is drained.
func NewRunner(deps RunnerDeps) *Runner {
	r := &Runner{deps: deps}
	r.alive, r.interrupt = context.WithCancelCause(context.Background())
	return r
}

// Handle makes one attempt, if the dispatch still stands, and records its end.
// An error needs no retry: a run that was not claimed is dispatched again.
func (r *Runner) Handle(dispatch Dispatch) error {
	if !r.enter() {
		return nil
	}
	defer r.attempts.Done()

	ctx, cancel := context.WithTimeout(r.alive, answerWithin)
	defer cancel()
	run, claimed, err := r.deps.Store.Claim(ctx, dispatch, r.deps.Worker, r.deps.Now())
	if err != nil {
		return fmt.Errorf("claim a run: %w", err)
	}
	r.deps.Queue.Withdraw(dispatch)
	if claimed {
		newAttempt(&r.deps, run).make(r.alive)
	}
	return nil
}

func (r *Runner) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.draining {
		r.attempts.Add(1)
	}
	return !r.draining
}

// Drain hands the runs under way back for another worker, with no retry spent.
// It returns when that is recorded, or when ctx ends; they are then taken over like a dead worker's.
func (r *Runner) Drain(ctx context.Context) error {
	r.mu.Lock()
	r.draining = true
	r.mu.Unlock()

	shutdown := fmt.Errorf("%w: the worker is shutting down", ErrInterrupted)
	defer r.interrupt(shutdown)
	defer time.AfterFunc(finishWithin, func() { r.interrupt(shutdown) }).Stop()
	idle := make(chan struct{})
	go func() {
		r.attempts.Wait()
		close(idle)
	}()
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return errors.Join(errors.New("runs were still under way at shutdown"), ctx.Err())
	}
}
