package scheduling_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/scheduling"
)

func TestFiveReplicasWithSkewedClocksRunEachTickOnce(t *testing.T) {
	t.Parallel()
	var executions atomic.Int64
	w := newIdleWorld(t, `{"cron": "* * * * *"}`, func(ctx context.Context, _ *scheduling.Run, _ settings) (string, error) {
		executions.Add(1)
		return "", scheduling.Pause(ctx, 10*time.Millisecond)
	})
	var tickers []*scheduling.Ticker
	for i := range 5 {
		config := w.WorkerConfig(fmt.Sprint("replica-", i))
		config.Now = func() time.Time { return w.clock.Now().Add(time.Duration(i-2) * 3 * time.Second) }
		w.StartWorker(config)
		w.StartScheduler()
		tickers = append(tickers, w.ticker(config.Setup))
	}
	allLookAt := func(at time.Time) {
		w.clock.Set(at)
		var all errgroup.Group
		for _, ticker := range tickers {
			all.Go(func() error { return ticker.Look(t.Context()) })
		}
		must(t, all.Wait())
	}
	for i := range int64(100) {
		tick := seoul(t, "01-08 12:01:00").Add(time.Duration(i) * time.Minute)
		allLookAt(tick)
		testenv.Eventually(t, "the tick's run", func() bool { return w.count(`SELECT count(*) FROM haru.runs WHERE status = 'ok'`) > i })
		// The slow replicas reach the tick only now that its run is over.
		allLookAt(tick.Add(6 * time.Second))
	}
	w.runs(100)
	equal(t, "executions", executions.Load(), 100)
	w.wantAlerts()
}

func TestDowntime(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		config, back, tick string
		missed             int
	}{
		"across 03:00":          {`{"cron": "0 3 * * *"}`, "01-09 07:30:00", "01-09 03:00:00", 0},
		"minutely, for 14 days": {`{"cron": "* * * * *"}`, "01-22 12:00:05", "01-22 12:00:00", 14*24*60 - 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, tc.config, succeed)
			w.lookAt(seoul(t, tc.back))
			run := w.finish(w.runs(1)[0].ID)
			equal(t, "status", run.Status, scheduling.RunOK)
			equal(t, "tick", run.ScheduledAt.UTC(), seoul(t, tc.tick))
			equal(t, "late", run.Late, true)
			equal(t, "missed", run.MissedTicks, tc.missed)
			w.wantAlerts("Schedule chore missed a tick")
		})
	}
}

func TestWithoutCatchUpAMissedTickIsOnlyAlerted(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{"cron": "0 3 * * *", "catch_up": false}`, succeed)
	w.lookAt(seoul(t, "01-09 07:30:00"))
	w.runs(0)
	w.lookAt(seoul(t, "01-10 03:00:00"))
	equal(t, "late", w.runs(1)[0].Late, false)
	w.wantAlerts("Schedule chore missed a tick")
}

func TestAReenabledScheduleOwesNothing(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{"cron": "0 3 * * *", "enabled": false}`, succeed)
	w.lookAt(seoul(t, "01-12 04:00:00"))
	schedule := w.edit("chore", func(s *scheduling.Spec) { s.Enabled = true })
	w.look()
	w.runs(0)
	equal(t, "next run", schedule.NextRun.UTC(), seoul(t, "01-13 03:00:00"))
}

func TestDaylightSavingFiresOnce(t *testing.T) {
	t.Parallel()
	for cron, midnight := range map[string]string{"30 2 * * *": "03-14 14:00:00", "30 1 * * *": "11-07 13:00:00"} {
		w := newWorld(t, `{"timezone": "America/New_York"}`, succeed)
		w.clock.Set(seoul(t, midnight))
		w.edit("chore", func(s *scheduling.Spec) { s.Cron = cron })
		for step := range 10 {
			w.lookAt(seoul(t, midnight).Add(time.Duration(step) * 30 * time.Minute))
			testenv.Eventually(t, "runs to end", func() bool { return w.count(`SELECT count(*) FROM haru.runs WHERE status <> 'ok'`) == 0 })
		}
		equal(t, "late", w.runs(1)[0].Late, false)
	}
}

func TestTuesdayRunsAfterMondayFailedForGood(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{"cron": "0 3 * * mon,tue"}`, func(_ context.Context, run *scheduling.Run, _ settings) (string, error) {
		if run.ScheduledAt.Weekday() == time.Monday {
			return "", errors.New("the disk is full")
		}
		return "", nil
	})
	before := seoul(t, "01-11 03:00:00")
	w.lookAt(before)
	id := w.runs(1)[0].ID
	for i, delay := range []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second} {
		w.AwaitState(id, "a failure", func(run scheduling.RunRecord) bool { return run.Failures == i+1 })
		var retryAt time.Time
		must(t, w.DB.QueryRow(`SELECT dispatch_at FROM haru.runs`).Scan(&retryAt))
		if retryAt.Before(before.Add(delay)) || retryAt.After(w.clock.Now().Add(delay)) {
			t.Errorf("retry %d is due at %v, want %v after about %v", i+1, retryAt, delay, before)
		}
		w.wantAlerts()
		before = retryAt
		w.clock.Set(retryAt)
		w.look()
	}
	monday := w.finish(id)
	equal(t, "Monday", monday.Status, scheduling.RunFailed)
	equal(t, "attempts", monday.Attempts, 4)
	w.wantAlerts("Schedule chore failed")
	mentions(t, w.Alerts()[0].Text, "the disk is full", id)

	w.lookAt(seoul(t, "01-12 03:00:00"))
	equal(t, "Tuesday", w.finish(w.runs(2)[0].ID).Status, scheduling.RunOK)
}

func TestALongRunIsNeverOverlapped(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	w := newWorld(t, `{"cron": "* * * * *"}`, func(context.Context, *scheduling.Run, settings) (string, error) {
		<-release
		return "", nil
	})
	w.lookAt(seoul(t, "01-08 12:01:00"))
	id := w.runs(1)[0].ID
	w.awaitRunning(id)
	for _, tick := range []string{"12:02:00", "12:03:00", "12:04:00"} {
		w.lookAt(seoul(t, "01-08 "+tick))
	}
	_, err := w.Service.Start(t.Context(), "tester", "chore", false)
	refused(t, err, scheduling.ErrRunning)
	close(release)

	equal(t, "skips recorded", w.finish(id).OverlappedTicks, 3)
	equal(t, "skips logged", w.logs.count("tick skipped"), 3)
	w.lookAt(seoul(t, "01-08 12:05:00"))
	equal(t, "the next run is late", w.runs(2)[0].Late, false)
	w.wantAlerts()
}

func TestAShiftedTickFollowsChangesToTheCalendar(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{"cron": "0 3 * * sat", "calendar": "KR", "on_closed": "shift"}`, succeed)
	w.lookAt(seoul(t, "01-09 03:00:00"))
	w.Timetables.DayChanges = func(context.Context) ([]domain.DayChange, error) {
		monday, err := domain.ParseDate("2027-01-11")
		return []domain.DayChange{{Calendar: "KR", Date: monday}}, err
	}
	w.lookAt(seoul(t, "01-11 09:00:00"))
	w.runs(0)
	w.lookAt(seoul(t, "01-12 09:00:00"))
	equal(t, "tick", w.runs(1)[0].ScheduledAt.UTC(), seoul(t, "01-12 09:00:00"))
	w.wantAlerts()
}

func TestAScheduleThatCannotTickHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{"cron": "* * * * *"}`, succeed)
	other := w.create("* * * * *", "js", "")
	w.exec(`UPDATE haru.schedules SET spec = spec || '{"calendar": "gone"}' WHERE id = 'chore'`)
	w.lookAt(seoul(t, "01-08 12:01:00"))
	equal(t, "schedule", w.runs(1)[0].ScheduleID, other)
	w.wantAlerts("Schedule chore cannot tick")
}

func TestManySchedulesTickInOneLook(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{"cron": "* * * * *"}`, succeed)
	w.exec(`INSERT INTO haru.schedules (id, version, spec, job, settled_through, look_at, created_at, created_by, updated_at, updated_by)
		SELECT n, 1, spec, '', settled_through, look_at, created_at, '', created_at, '' FROM haru.schedules, generate_series(2, 450) n`)
	w.clock.Set(seoul(t, "01-08 12:01:00"))
	w.look()
	w.runs(450)
}
