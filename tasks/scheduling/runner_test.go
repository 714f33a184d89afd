package scheduling_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/scheduling"
)

// drainItems deletes the table items a row at a time, and lingers for as long as linger is set.
func drainItems(linger *atomic.Bool) work {
	return func(ctx context.Context, run *scheduling.Run, _ settings) (string, error) {
		var after int
		if _, err := run.Checkpoint(&after); err != nil {
			return "", err
		}
		for deleted := int64(1); deleted > 0; after++ {
			err := run.Batch(ctx, scheduling.BatchOptions{LockTimeout: time.Minute}, func(ctx context.Context, batch *scheduling.Batch) error {
				result, err := batch.ExecContext(ctx, `DELETE FROM items WHERE id = $1`, after+1)
				if err != nil {
					return err
				}
				deleted, err = result.RowsAffected()
				batch.Add("deleted", deleted)
				batch.SetCheckpoint(after + 1)
				return err
			})
			if err == nil && linger.Load() {
				err = scheduling.Pause(ctx, 200*time.Millisecond)
			}
			if err != nil {
				return "", err
			}
		}
		return fmt.Sprint(run.Counter("deleted")), nil
	}
}

func TestFourDeploysSpendNoRetryAndKeepTotalsExact(t *testing.T) {
	t.Parallel()
	var linger atomic.Bool
	linger.Store(true)
	w := newIdleWorld(t, `{"max_retries": 0}`, drainItems(&linger))
	w.exec(`CREATE TABLE items AS SELECT generate_series(1, 300) AS id`)
	id := w.Start("chore", false)
	drain := w.StartWorker(w.WorkerConfig("release-0"))
	for release := 1; release <= 4; release++ {
		w.AwaitState(id, "the run to resume", func(run scheduling.RunRecord) bool {
			w.look()
			return run.Claims == release
		})
		next := w.StartWorker(w.WorkerConfig(fmt.Sprint("release-", release)))
		drain()
		drain = next
	}
	linger.Store(false)

	run := w.finish(id)
	equal(t, "status", run.Status, scheduling.RunOK)
	equal(t, "attempts", run.Attempts, 1)
	equal(t, "worker", run.Worker, "release-4")
	equal(t, "total", run.Counters["deleted"], 300)
	equal(t, "the job's own total", run.Result, "300")
	equal(t, "rows left", w.count(`SELECT count(*) FROM items`), 0)
	w.wantAlerts()
}

// claimAndDie leaves a run as a killed worker does, a lease later.
func (w *world) claimAndDie(runID string, claims int) scheduling.Claim {
	run, claimed, err := w.store.Claim(w.t.Context(), scheduling.Dispatch{RunID: runID, Claims: claims}, "doomed", w.clock.Now())
	must(w.t, err)
	equal(w.t, "claimed", claimed, true)
	w.exec(`UPDATE haru.runs SET lease_until = lease_until - make_interval(secs => $1)`, scheduling.LeaseTime.Seconds())
	return scheduling.Claim{RunID: runID, Number: run.Claims}
}

func TestADeadWorkersRunIsTakenOverAndFenced(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{"max_retries": 0}`, drainItems(new(atomic.Bool)))
	w.exec(`CREATE TABLE items AS SELECT generate_series(1, 20) AS id`)
	id := w.Start("chore", false)
	claim := w.claimAndDie(id, 0)
	must(t, w.Redis.Set(t.Context(), "haru:lock:test:chore", "doomed", 300*time.Millisecond).Err())

	// The old worker was only frozen, and wakes inside a batch once the run has moved on.
	err := w.store.Batch(t.Context(), claim, scheduling.BatchOptions{}, false, func(ctx context.Context, tx scheduling.Querier) (scheduling.Progress, error) {
		_, err := tx.ExecContext(ctx, `INSERT INTO items VALUES (99)`)
		w.look()
		return scheduling.Progress{Counters: map[string]int64{"deleted": 1000}}, err
	})
	equal(t, "the stale batch is refused", errors.Is(err, scheduling.ErrInterrupted), true)

	w.StartWorker(w.WorkerConfig("heir"))
	run := w.finish(id)
	equal(t, "status", run.Status, scheduling.RunOK)
	equal(t, "attempts", run.Attempts, 2)
	equal(t, "total", run.Counters["deleted"], 20)
	equal(t, "rows left", w.count(`SELECT count(*) FROM items`), 0)
}

func TestARunThatKillsEveryWorkerFails(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{}`, succeed)
	id := w.Start("chore", false)
	for claims := range 5 {
		w.claimAndDie(id, claims)
		w.look()
	}
	mentions(t, w.finish(id).Error, "5 workers in a row")
	w.wantAlerts("Schedule chore failed")
}

func TestRunsSurviveAFlushOfRedis(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	w := newIdleWorld(t, `{"max_retries": 0}`, func(ctx context.Context, run *scheduling.Run, s settings) (string, error) {
		if calls.Add(1) == 1 {
			return untilCancelled(ctx, run, s)
		}
		return "", nil
	})
	id := w.Start("chore", false)
	must(t, w.Redis.FlushAll(t.Context()).Err())
	w.StartWorker(w.WorkerConfig("worker"))
	w.lookAt(w.clock.Now().Add(scheduling.RedispatchAfter))
	testenv.Eventually(t, "the lost dispatch to be made again", func() bool { return calls.Load() == 1 })

	must(t, w.Redis.FlushAll(t.Context()).Err())
	run := w.finish(id)
	equal(t, "status after losing the lock", run.Status, scheduling.RunOK)
	equal(t, "attempts", run.Attempts, 1)
}

func TestAScriptCannotStartAJobWhoseLockRedisHasJustLost(t *testing.T) {
	t.Parallel()
	var calls, working, overlaps atomic.Int64
	w := newIdleWorld(t, `{}`, func(ctx context.Context, run *scheduling.Run, s settings) (string, error) {
		overlaps.Add(working.Add(1) - 1)
		defer working.Add(-1)
		if calls.Add(1) == 1 {
			return untilCancelled(ctx, run, s)
		}
		return "", nil
	})
	config := w.WorkerConfig("worker")
	config.Scripts = scriptFunc(func(ctx context.Context, script scheduling.Script) (string, error) {
		component, err := script.Container.Component("chore")
		if err != nil {
			return "", err
		}
		return component.Execute(ctx)
	})
	w.StartWorker(config)
	script, own := w.create("", "javascript", "chore"), w.Start("chore", false)
	testenv.Eventually(t, "the job works", func() bool { return calls.Load() == 1 })

	must(t, w.Redis.Del(t.Context(), "haru:lock:test:chore").Err())
	equal(t, "the script's status", w.finish(w.Start(script, false)).Status, scheduling.RunOK)
	equal(t, "the job's status", w.finish(own).Status, scheduling.RunOK)
	equal(t, "overlaps", overlaps.Load(), 0)
}

func TestStopCausesNoRetryAndNoAlert(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{"retry_delay": "0s"}`, untilCancelled)
	must(t, w.Service.Stop(t.Context(), "tester", "chore"))
	waiting := w.Start("chore", false)
	must(t, w.Service.Stop(t.Context(), "tester", "chore"))

	w.StartWorker(w.WorkerConfig("worker"))
	running := w.Start("chore", false)
	w.awaitRunning(running)
	must(t, w.Service.Stop(t.Context(), "tester", "chore"))
	for attempts, id := range []string{waiting, running} {
		run := w.finish(id)
		equal(t, "status", run.Status, scheduling.RunStopped)
		equal(t, "attempts", run.Attempts, attempts)
	}
	w.wantAlerts()
}

func TestAJobThatIgnoresMaxDurationIsSettledButKeepsItsLock(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	late := make(chan error, 1)
	w := newWorld(t, `{"max_duration": "200ms"}`, func(ctx context.Context, run *scheduling.Run, _ settings) (string, error) {
		<-release
		late <- run.Batch(context.WithoutCancel(ctx), scheduling.BatchOptions{}, func(context.Context, *scheduling.Batch) error { return nil })
		return "", nil
	})
	equal(t, "status", w.finish(w.Start("chore", false)).Status, scheduling.RunTimedOut)
	w.wantAlerts("Schedule chore ran past its max_duration")
	mentions(t, w.finish(w.Start("chore", false)).Error, "waiting for the lock test:chore")
	close(release)
	equal(t, "its batch is refused", errors.Is(<-late, scheduling.ErrInterrupted), true)
}

func TestFailures(t *testing.T) {
	t.Parallel()
	var fail atomic.Pointer[func() error]
	w := newWorld(t, `{"max_retries": 1, "retry_delay": "0s"}`, func(ctx context.Context, run *scheduling.Run, _ settings) (string, error) {
		return "", run.Batch(ctx, scheduling.BatchOptions{}, func(ctx context.Context, batch *scheduling.Batch) error {
			batch.Add("rows", 1)
			if _, err := batch.QueryContext(ctx, `INSERT INTO items VALUES (1) RETURNING id`); err != nil {
				return err
			}
			return (*fail.Load())()
		})
	})
	w.exec(`CREATE TABLE items (id integer)`)
	for want, tc := range map[string]struct {
		fail     func() error
		attempts int
	}{
		"panicked: boom": {func() error { panic("boom") }, 2},
		"no such table":  {func() error { return scheduling.Permanent(errors.New("no such table")) }, 1},
		"bad \ufffd":     {func() error { return errors.New("bad \x00\xff") }, 2},
	} {
		fail.Store(&tc.fail)
		run := w.finish(w.Start("chore", false))
		mentions(t, run.Error, want)
		equal(t, want+": attempts", run.Attempts, tc.attempts)
		equal(t, want+": counted", run.Counters["rows"], 0)
	}
	equal(t, "rows", w.count(`SELECT count(*) FROM items`), 0)
	equal(t, "a dry run's attempts", w.finish(w.Start("chore", true)).Attempts, 1)
	equal(t, "alerts, none for the dry run", len(w.Alerts()), 3)
}

func TestOnlyAWorkerOfTheTargetTakesARun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{}`, succeed)
	w.edit("chore", func(s *scheduling.Spec) { s.Target = "Reports, spare" })
	id := w.Start("chore", false)
	w.lookAt(w.clock.Now().Add(6 * time.Minute))
	w.lookAt(w.clock.Now().Add(6 * time.Minute))
	w.wantAlerts("Schedule chore missed a tick")
	spare := func() int {
		tasks, err := asynq.NewInspectorFromRedisClient(w.Redis).ListPendingTasks("haru-jobs-spare")
		must(t, err)
		for _, task := range tasks {
			equal(t, "task type", task.Type, "job:chore")
		}
		return len(tasks)
	}
	equal(t, "tasks that wait for a target", spare(), 1)

	config := w.WorkerConfig("reporter")
	config.Targets = "other,REPORTS"
	w.StartWorker(config)
	equal(t, "worker", w.finish(id).Worker, "reporter")
	equal(t, "tasks left behind", spare(), 0)
}
