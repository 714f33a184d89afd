package queue_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"

	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/adapters/postgres/runstore"
	"github.com/haru/haru/adapters/queue"
	haruredis "github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testjobs"
	runhistory "github.com/haru/haru/tasks/schedules/run-history"
	"github.com/haru/haru/tasks/scheduling"
)

func historyJob(config string) testjobs.Options {
	return testjobs.Options{Jobs: []scheduling.Definition{runhistory.Job()}, Config: map[string]string{"run-history": config}}
}

func TestEntriesFollowTheRows(t *testing.T) {
	t.Parallel()
	h := testjobs.NewIdle(t, historyJob(`{"cron": "0 3 L * *|30 3 1 * *"}`))
	h.StartScheduler()
	awaitEntries := func(want ...string) {
		testenv.Eventually(t, "the entries to match", func() bool {
			entries, _ := asynq.NewInspectorFromRedisClient(h.Redis).SchedulerEntries()
			var specs []string
			for _, entry := range entries {
				specs = append(specs, entry.Spec)
			}
			return slices.Equal(slices.Sorted(slices.Values(specs)), want)
		})
	}
	awaitEntries("@every 1s", "CRON_TZ=Asia/Seoul 0,30 3 1,28,29,30,31 * *")
	h.Configure(map[string]string{"run-history": `{"enabled": false}`})
	awaitEntries("@every 1s")
}

func TestLooksDoNotPileUpWithoutAWorker(t *testing.T) {
	t.Parallel()
	h := testjobs.NewIdle(t, historyJob(`{}`))
	inspector := asynq.NewInspectorFromRedisClient(h.Redis)
	for i := range 50 {
		if err := queue.NewClient(h.Redis).Enqueue(t.Context(), asynq.NewTask(queue.TypeTick, nil), asynq.Queue(queue.HousekeepingQueue)); err != nil {
			t.Fatal(err)
		}
		if i == 9 {
			if _, err := inspector.ArchiveAllPendingTasks(queue.HousekeepingQueue); err != nil {
				t.Fatal(err)
			}
		}
	}
	h.StartScheduler()
	testenv.Eventually(t, "old looks to be dropped", func() bool {
		info, err := inspector.GetQueueInfo(queue.HousekeepingQueue)
		return err == nil && info.Pending < 20 && info.Archived == 0
	})
}

func TestATickRunsThroughPgBouncerAndRedisCluster(t *testing.T) {
	t.Parallel()
	_, url := testenv.Postgres(t)
	db, dbErr := postgres.Open(t.Context(), testenv.PgBouncer(t, url, 2), 8)
	cluster, redisErr := haruredis.Open(testenv.RedisCluster(t))
	if err := errors.Join(dbErr, redisErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = db.Close(), cluster.Close() })

	clock := testenv.NewClock(time.Date(2027, 1, 8, 12, 0, 10, 0, time.UTC))
	options := historyJob(`{"cron": "1 21 * * *"}`)
	options.DB, options.Now = db.DB, clock.Now
	h := testjobs.NewIdle(t, options)
	h.Redis = cluster
	var looks atomic.Int64
	config := h.WorkerConfig("worker")
	config.Looks = map[string]queue.Look{"haru:extra": func(context.Context) error {
		looks.Add(1)
		return errors.New("this is only logged")
	}}
	h.StartWorker(config)
	h.StartScheduler(queue.Entry{Spec: "@every 1s", Type: "haru:extra"})

	clock.Set(time.Date(2027, 1, 8, 12, 0, 59, 0, time.UTC))
	testenv.Eventually(t, "the tick's run and a second extra look", func() bool {
		schedule, err := h.Service.Get(t.Context(), "run-history")
		return err == nil && schedule.LastRun != nil && schedule.LastRun.Status == scheduling.RunOK && looks.Load() > 1
	})
}

func TestARunWhoseTaskWasArchivedIsDispatchedAgain(t *testing.T) {
	t.Parallel()
	h := testjobs.NewIdle(t, historyJob(`{}`))
	id := h.Start("run-history", false)
	_, err := asynq.NewInspectorFromRedisClient(h.Redis).ArchiveAllPendingTasks(queue.JobsQueue)
	later := h.Setup
	later.Now = func() time.Time { return time.Now().Add(scheduling.RedispatchAfter) }
	ticker := scheduling.NewTicker(later, runstore.New(h.DB), queue.NewRunQueue(h.Redis), h.WorkerConfig("").Alerter)
	if err := errors.Join(err, ticker.Look(t.Context())); err != nil {
		t.Fatal(err)
	}
	h.StartWorker(h.WorkerConfig("worker"))
	if run := h.Await(id); run.Status != scheduling.RunOK {
		t.Errorf("got %+v", run)
	}
}
