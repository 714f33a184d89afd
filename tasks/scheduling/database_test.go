package scheduling_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/haru/haru/adapters/script"
	"github.com/haru/haru/tasks/scheduling"
)

const hangUp = `SELECT pg_terminate_backend(pg_backend_pid())`

func batchOf(ctx context.Context, run *scheduling.Run, statement string) error {
	return run.Batch(ctx, scheduling.BatchOptions{}, func(ctx context.Context, batch *scheduling.Batch) error {
		_, err := batch.ExecContext(ctx, statement)
		return err
	})
}

func TestAScriptCannotCatchALostConnection(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{}`, func(ctx context.Context, run *scheduling.Run, _ settings) (string, error) {
		if run.Attempt == 1 {
			return "", batchOf(ctx, run, hangUp)
		}
		return "done", nil
	})
	engine := script.NewEngine()
	t.Cleanup(engine.Close)
	config := w.WorkerConfig("worker")
	config.Scripts = engine
	w.StartWorker(config)
	id := w.create("", "javascript", `try { return container.getComponent("chore").execute() } catch (e) { return "caught" }`)
	run := w.finish(w.Start(id, false))
	equal(t, "result", run.Result, "done")
	equal(t, "failures", run.Failures, 0)
}

func TestALostConnectionSpendsNoRetry(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		work               func(ctx context.Context, run *scheduling.Run) error
		status             scheduling.RunStatus
		attempts, failures int
	}{
		"with batches in between": {func(ctx context.Context, run *scheduling.Run) error {
			if err := batchOf(ctx, run, `SELECT`); err != nil || run.Attempt == 7 {
				return err
			}
			return batchOf(ctx, run, hangUp)
		}, scheduling.RunOK, 7, 0},
		"five in a row": {func(ctx context.Context, run *scheduling.Run) error {
			return batchOf(ctx, run, hangUp)
		}, scheduling.RunFailed, 5, 0},
		"a read that gets no answer": {func(ctx context.Context, run *scheduling.Run) error {
			if run.Attempt > 1 {
				return nil
			}
			_, err := scheduling.CallDatabase(ctx, 50*time.Millisecond, func(ctx context.Context) (done string, err error) {
				err = run.DB.QueryRowContext(ctx, `SELECT pg_sleep(60)`).Scan(&done)
				return done, err
			})
			return err
		}, scheduling.RunOK, 2, 0},
		"but the job's own network error does": {func(ctx context.Context, run *scheduling.Run) error {
			return run.Batch(ctx, scheduling.BatchOptions{}, func(context.Context, *scheduling.Batch) error {
				return &net.OpError{Op: "dial", Err: errors.New("connection refused")}
			})
		}, scheduling.RunFailed, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `{"max_retries": 0, "retry_delay": "1h"}`, func(ctx context.Context, run *scheduling.Run, _ settings) (string, error) {
				return "", tc.work(ctx, run)
			})
			run := w.finish(w.Start("chore", false))
			equal(t, "status", run.Status, tc.status)
			equal(t, "attempts", run.Attempts, tc.attempts)
			equal(t, "failures", run.Failures, tc.failures)
			equal(t, "alerted", len(w.Alerts()) == 1, tc.status == scheduling.RunFailed)
		})
	}
}
