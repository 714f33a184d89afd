package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/postgres/runstore"
	haruredis "github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/tasks/scheduling"
)

// TypeTick asks a worker to look for due schedules.
const TypeTick = "haru:tick"

// concurrentRuns is per worker. Runs mostly wait for the database.
const concurrentRuns = 32

// ScheduleWorkerConfig is what a ScheduleWorker is built from.
type ScheduleWorkerConfig struct {
	scheduling.Setup

	Redis redis.UniversalClient
	// Name identifies the worker in the run history.
	Name string
	// Targets is HARU_TARGETS, a comma list.
	Targets string
	Scripts scheduling.ScriptEngine
	Mailer  scheduling.Mailer
	Alerter scheduling.Alerter
	// Looks handle the periodic scheduler's extra entries, by task type.
	Looks map[string]Look
}

// ScheduleWorker is a worker's part in scheduling: it serves the housekeeping queue and makes the runs.
type ScheduleWorker struct {
	setup    scheduling.Setup
	runner   *scheduling.Runner
	servers  *Servers
	stopJobs func(context.Context) error
}

// NewScheduleWorker returns a worker that has yet to be started.
func NewScheduleWorker(config ScheduleWorkerConfig) *ScheduleWorker {
	store, runs := runstore.New(config.DB), NewRunQueue(config.Redis)
	setup := config.Setup
	// The job run-history prunes through the store.
	setup.Ports = append(slices.Clone(setup.Ports), store)
	runner := scheduling.NewRunner(scheduling.RunnerDeps{
		Setup: setup, Worker: config.Name, Store: store, Queue: runs,
		Locker:  haruredis.NewLocker(config.Redis, scheduling.LeaseTime),
		Scripts: config.Scripts, Mailer: config.Mailer, Alerter: config.Alerter,
	})
	looks := map[string]Look{TypeTick: scheduling.NewTicker(setup, store, runs, config.Alerter).Look}
	maps.Copy(looks, config.Looks)
	return &ScheduleWorker{setup: setup, runner: runner, servers: NewServers(config.Redis, setup.Log,
		housekeepingServer(setup.Log, looks), runServer(setup.Log, runner, config.Targets))}
}

func runServer(log *slog.Logger, runner *scheduling.Runner, targets string) ServerSpec {
	queues := map[string]int{JobsQueue: 1}
	for _, target := range scheduling.ParseTargets(targets) {
		queues[targetQueue(target)] = 1
	}
	return ServerSpec{
		Config: asynq.Config{Queues: queues, Concurrency: concurrentRuns, TaskCheckInterval: 100 * time.Millisecond},
		// Schedules are made while workers run, so their task types cannot be listed.
		Otherwise: func(_ context.Context, task *asynq.Task) error {
			var payload runPayload
			if err := json.Unmarshal(task.Payload(), &payload); err != nil || payload.RunID == "" {
				return fmt.Errorf("the task names no run; start a schedule with `haru schedule run` or the admin API: %w", asynq.SkipRetry)
			}
			if err := runner.Handle(scheduling.Dispatch(payload)); err != nil {
				log.Error("a run was not started, and will be dispatched again", "run_id", payload.RunID, "error", err)
			}
			return nil
		},
	}
}

// Start calls the jobs' start hooks and begins to take tasks. It returns at once.
func (w *ScheduleWorker) Start(ctx context.Context) (err error) {
	if w.stopJobs, err = w.setup.StartJobs(ctx); err != nil {
		return err
	}
	if err := w.servers.Start(); err != nil {
		return errors.Join(err, w.stopJobs(ctx))
	}
	return nil
}

// Drain follows a successful Start. It hands runs under way back for another
// worker, waits for the looks, and calls the jobs' stop hooks. That usually takes a second or two.
func (w *ScheduleWorker) Drain(ctx context.Context) error {
	w.servers.Stop()
	err := w.runner.Drain(ctx)
	w.servers.Shutdown()
	return errors.Join(err, w.stopJobs(ctx))
}
