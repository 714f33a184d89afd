package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// archiveKey is asynq's set of archived tasks, scored by the second of archiving. The
// Inspector can only page through it from the start, with every payload.
const archiveKey = "asynq:{" + SendQueue + "}:archived"

// Archive takes back the email:send tasks that asynq archived before their mail was
// recorded, as it does after a crash or a timeout when a task has no retries left.
type Archive struct {
	redis    redis.UniversalClient
	acceptor Acceptor
	log      *slog.Logger

	mu sync.Mutex
	// judged holds the second of archiving of each recent task that is to stay.
	judged map[string]float64
	since  float64
}

// NewArchive returns an Archive that starts from the oldest archived task.
func NewArchive(rdb redis.UniversalClient, acceptor Acceptor, log *slog.Logger) *Archive {
	return &Archive{redis: rdb, acceptor: acceptor, log: log}
}

// TakeBack looks at what was archived since its last call.
func (a *Archive) TakeBack(ctx context.Context) error {
	if !a.mu.TryLock() {
		return nil
	}
	defer a.mu.Unlock()
	tasks, err := a.recent(ctx)
	if err != nil {
		return fmt.Errorf("read the archive: %w", err)
	}
	judged, since := make(map[string]float64, len(tasks)), a.since
	for _, task := range tasks {
		id, _ := task.Member.(string)
		if a.judged[id] != task.Score {
			if err := a.takeBack(ctx, id); err != nil {
				return fmt.Errorf("take back task %s: %w", id, err)
			}
		}
		judged[id], since = task.Score, task.Score
	}
	a.judged, a.since = judged, since
	return nil
}

func (a *Archive) recent(ctx context.Context) ([]redis.Z, error) {
	// A silent connection must not keep this worker's next looks out.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	// The scores come from the workers' clocks, so each look overlaps the last.
	const overlapSeconds = 600
	return a.redis.ZRangeArgsWithScores(ctx, redis.ZRangeArgs{
		Key: archiveKey, ByScore: true, Start: strconv.FormatFloat(a.since-overlapSeconds, 'f', 0, 64), Stop: "+inf",
	}).Result()
}

func (a *Archive) takeBack(ctx context.Context, id string) error {
	inspector := asynq.NewInspectorFromRedisClient(a.redis)
	task, err := inspector.GetTaskInfo(SendQueue, id)
	if errors.Is(err, asynq.ErrTaskNotFound) || errors.Is(err, asynq.ErrQueueNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// A task with no error was archived by hand, to stop it.
	if task.Type != TypeSend || task.State != asynq.TaskStateArchived || task.LastErr == "" || strings.HasPrefix(task.LastErr, refusedMark) {
		return nil
	}
	refused, err := acceptTask(ctx, a.acceptor, id, task.Payload)
	if refused {
		// Run again, it is archived with the real reason.
		err = inspector.RunTask(SendQueue, id)
	} else if err == nil {
		a.log.InfoContext(ctx, "took back an archived task", "task", id)
		err = inspector.DeleteTask(SendQueue, id)
	}
	if errors.Is(err, asynq.ErrTaskNotFound) {
		return nil
	}
	return err
}
