package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// HousekeepingQueue holds only tasks that say "look now". They carry no data,
// so any of them may be dropped: the next one finds the same work.
const HousekeepingQueue = "haru-housekeeping"

const (
	// lookUniqueFor is how long a waiting or running look keeps out the next, and
	// so how long a worker that dies during one can hold things up.
	lookUniqueFor = 3 * time.Second
	lookTimeout   = time.Minute
	// maxWaitingLooks is passed only when no worker is running.
	maxWaitingLooks = 20
)

// Entry is a fixed periodic "look now" task, such as {"@every 1s", "haru:sweep"}.
type Entry struct {
	// Spec is in asynq's cron dialect.
	Spec string
	Type string
}

func (e Entry) config() *asynq.PeriodicTaskConfig {
	return lookConfig(e.Spec, asynq.NewTask(e.Type, nil), asynq.Unique(lookUniqueFor))
}

func lookConfig(spec string, task *asynq.Task, coalesce asynq.Option) *asynq.PeriodicTaskConfig {
	return &asynq.PeriodicTaskConfig{Cronspec: spec, Task: task, Opts: []asynq.Option{
		asynq.Queue(HousekeepingQueue), asynq.MaxRetry(0), asynq.Timeout(lookTimeout), coalesce,
	}}
}

// Look does the work of an Entry. It may run on several workers at once. Its
// error is logged and is not retried: the next look is coming.
type Look func(ctx context.Context) error

func housekeepingServer(log *slog.Logger, looks map[string]Look) ServerSpec {
	handlers := map[string]asynq.HandlerFunc{}
	for taskType, look := range looks {
		handlers[taskType] = func(ctx context.Context, _ *asynq.Task) error {
			if err := look(ctx); err != nil {
				log.Error("the look "+taskType+" failed", "error", err)
			}
			return nil
		}
	}
	return ServerSpec{Handlers: handlers, Config: asynq.Config{
		Queues: map[string]int{HousekeepingQueue: 1},
		// A slow look is joined by another every lookUniqueFor; they must not crowd out the other types.
		Concurrency:       len(looks) * int(lookTimeout/lookUniqueFor+1),
		TaskCheckInterval: 100 * time.Millisecond,
	}}
}

// tidyHousekeeping drops the looks that pile up while no worker runs, and those
// that asynq archived after a crash.
func tidyHousekeeping(ctx context.Context, rdb redis.UniversalClient) error {
	// The periodic scheduler's own client would not register its queue again after a flush.
	if err := rdb.SAdd(ctx, "asynq:queues", HousekeepingQueue).Err(); err != nil {
		return fmt.Errorf("register the housekeeping queue: %w", err)
	}
	inspector := asynq.NewInspectorFromRedisClient(rdb)
	waiting, err := inspector.ListPendingTasks(HousekeepingQueue, asynq.PageSize(maxWaitingLooks))
	if len(waiting) == maxWaitingLooks {
		_, err = inspector.DeleteAllPendingTasks(HousekeepingQueue)
	}
	_, archiveErr := inspector.DeleteAllArchivedTasks(HousekeepingQueue)
	return errors.Join(err, archiveErr)
}
