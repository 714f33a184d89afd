package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/postgres/runstore"
	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/scheduling"
)

const (
	// Together these two bring an edit to asynqmon within two seconds.
	// Ticks do not wait for them: each look reads the rows.
	syncEntriesEvery    = 750 * time.Millisecond
	publishEntriesEvery = time.Second
	readEntriesWithin   = 5 * time.Second
	tidyEvery           = 5 * time.Second
)

// NewScheduleService returns the service for the admin API, the dashboard and the CLI.
func NewScheduleService(setup scheduling.Setup, rdb redis.UniversalClient) *scheduling.Service {
	return scheduling.NewService(setup, runstore.New(setup.DB), NewRunQueue(rdb))
}

// Scheduler is a scheduler replica's part in scheduling: asynq's periodic task
// manager over the schedules' rows. Its entries only say "look now", so replicas need no leader.
type Scheduler struct {
	setup   scheduling.Setup
	redis   redis.UniversalClient
	store   *runstore.Store
	fixed   []Entry
	configs map[runstore.CronEntry]*asynq.PeriodicTaskConfig
}

// NewScheduler returns a Scheduler that also enqueues the extra entries. Each needs a Look in the workers.
func NewScheduler(setup scheduling.Setup, rdb redis.UniversalClient, extra ...Entry) *Scheduler {
	return &Scheduler{
		setup: setup, redis: rdb, store: runstore.New(setup.DB),
		// This entry covers downtime, retries and takeovers, and finds a tick just before it is due.
		fixed: append([]Entry{{Spec: "@every 1s", Type: TypeTick}}, extra...),
	}
}

// Run enqueues entries until ctx ends.
func (s *Scheduler) Run(ctx context.Context) error {
	manager, err := asynq.NewPeriodicTaskManager(asynq.PeriodicTaskManagerOpts{
		PeriodicTaskConfigProvider: configProvider(func() []*asynq.PeriodicTaskConfig { return s.entries(ctx) }),
		RedisUniversalClient:       s.redis,
		SyncInterval:               syncEntriesEvery,
		SchedulerOpts: &asynq.SchedulerOpts{
			HeartbeatInterval: publishEntriesEvery, Logger: asynqLog{s.setup.Log}, LogLevel: asynq.WarnLevel,
			PostEnqueueFunc: func(_ *asynq.TaskInfo, err error) {
				if err != nil && !errors.Is(err, asynq.ErrDuplicateTask) && !errors.Is(err, asynq.ErrTaskIDConflict) {
					s.setup.Log.Error("cannot enqueue a periodic task", "error", err)
				}
			},
		},
	})
	if err != nil {
		return err
	}
	if err := manager.Start(); err != nil {
		return err
	}
	defer manager.Shutdown()
	for scheduling.Pause(ctx, tidyEvery) == nil {
		if err := tidyHousekeeping(ctx, s.redis); err != nil && ctx.Err() == nil {
			s.setup.Log.Warn("cannot tidy the housekeeping queue", "error", err)
		}
	}
	return nil
}

type configProvider func() []*asynq.PeriodicTaskConfig

func (p configProvider) GetConfigs() ([]*asynq.PeriodicTaskConfig, error) { return p(), nil }

// entries keeps the last known ones while PostgreSQL is away.
func (s *Scheduler) entries(ctx context.Context) []*asynq.PeriodicTaskConfig {
	if err := s.refresh(ctx); err != nil && ctx.Err() == nil {
		s.setup.Log.Error("cannot read the schedules", "error", err)
	}
	var configs []*asynq.PeriodicTaskConfig
	for _, entry := range s.fixed {
		configs = append(configs, entry.config())
	}
	for _, config := range s.configs {
		configs = append(configs, config)
	}
	return configs
}

func (s *Scheduler) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readEntriesWithin)
	defer cancel()
	entries, err := s.store.CronEntries(ctx)
	if err != nil {
		return err
	}
	configs := make(map[runstore.CronEntry]*asynq.PeriodicTaskConfig, len(entries))
	for _, entry := range entries {
		if known := s.configs[entry]; known != nil {
			configs[entry] = known
		} else if config, err := s.scheduleConfig(entry); err == nil {
			// An expression that cannot be read is the ticker's to alert.
			configs[entry] = config
		}
	}
	s.configs = configs
	return nil
}

func (s *Scheduler) scheduleConfig(entry runstore.CronEntry) (*asynq.PeriodicTaskConfig, error) {
	cron, err := domain.ParseCron(entry.Cron)
	if err != nil {
		return nil, err
	}
	// The payload is for people reading asynqmon. A look covers every schedule,
	// so all entries share one task ID, and thousands that fire at once make a few tasks.
	payload, err := json.Marshal(map[string]string{"schedule": entry.ID, "cron": entry.Cron})
	spec := fmt.Sprintf("CRON_TZ=%s %s", cmp.Or(entry.Timezone, s.setup.Timetables.Zone.String()), cron.Covering())
	return lookConfig(spec, asynq.NewTask(TypeTick, payload), asynq.TaskID("tick")), err
}
