package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/tasks/email"
)

// The queues and task types of mail. Other services use only SendQueue and TypeSend.
const (
	SendQueue    = "haru"
	TypeSend     = "email:send"
	DeliverQueue = "haru-deliver"
	TypeDeliver  = "email:deliver"
)

// refusedMark starts the error of a task that was archived because of its payload.
const refusedMark = "refused: "

// Acceptor records the messages of a task.
type Acceptor interface {
	SendEach(ctx context.Context, payload []byte, origin string) error
}

// Deliverer gives a lane its turn.
type Deliverer interface {
	Deliver(ctx context.Context, wake email.Wake) error
}

// Wake implements email.Waker.
func (c *Client) Wake(ctx context.Context, wake email.Wake, now time.Time) error {
	payload, err := json.Marshal(wake)
	if err != nil {
		return err
	}
	// The retries are for a worker that dies with the task: it then comes back stale, rather than archived.
	err = c.Enqueue(ctx, asynq.NewTask(TypeDeliver, payload), asynq.Queue(DeliverQueue), asynq.MaxRetry(5),
		asynq.TaskID(wakeID(wake.Lane, wake.Generation)), asynq.ProcessIn(wake.At.Sub(now)))
	if err != nil && !errors.Is(err, asynq.ErrTaskIDConflict) {
		return err
	}
	if wake.Replaces {
		// Only tidying: the task before may be running or gone, and does nothing if it stays.
		_ = asynq.NewInspectorFromRedisClient(c.redis).DeleteTask(DeliverQueue, wakeID(wake.Lane, wake.Generation-1))
	}
	return nil
}

func wakeID(lane int32, generation int64) string {
	return fmt.Sprintf("lane:%d:%d", lane, generation)
}

// NewMailServers returns the servers that take email:send and email:deliver. When stopping ends,
// handlers that wait for the database give up, and their tasks are taken again later.
func NewMailServers(stopping context.Context, rdb redis.UniversalClient, acceptor Acceptor, deliverer Deliverer, log *slog.Logger) *Servers {
	intake := &satedClient{UniversalClient: rdb}
	deliver := ServerSpec{
		Config: asynq.Config{
			Queues: map[string]int{DeliverQueue: 1},
			// A handler only waits for its lane's turn to end, so every busy lane can have one.
			Concurrency:              5000,
			TaskCheckInterval:        25 * time.Millisecond,
			DelayedTaskCheckInterval: 250 * time.Millisecond,
		},
		Handlers: map[string]asynq.HandlerFunc{TypeDeliver: func(ctx context.Context, task *asynq.Task) error {
			var wake email.Wake
			if err := json.Unmarshal(task.Payload(), &wake); err != nil {
				return fmt.Errorf("%s is haru's own; enqueue %s on queue %s: %w", TypeDeliver, TypeSend, SendQueue, asynq.SkipRetry)
			}
			if err := deliverer.Deliver(ctx, wake); err != nil {
				log.WarnContext(ctx, "a lane's turn broke off; the sweep will wake it", "error", err)
			}
			return nil
		}},
	}
	send := ServerSpec{
		Config: asynq.Config{
			Queues:                   map[string]int{SendQueue: 1},
			Concurrency:              64,
			TaskCheckInterval:        100 * time.Millisecond,
			DelayedTaskCheckInterval: time.Second,
			RetryDelayFunc:           func(int, error, *asynq.Task) time.Duration { return time.Second },
		},
		Handlers: map[string]asynq.HandlerFunc{TypeSend: func(ctx context.Context, task *asynq.Task) error {
			intake.held.Add(int64(len(task.Payload())))
			defer intake.held.Add(-int64(len(task.Payload())))
			id, _ := asynq.GetTaskID(ctx)
			return acceptPatiently(ctx, stopping, acceptor, id, task.Payload(), log)
		}},
	}
	// A server takes one task per round trip, so several take more; and an idle queue is looked at more often.
	return NewServers(intake, log, deliver, send, send, send, send)
}

// satedClient shows asynq an empty send queue while the handlers hold enough. asynq
// limits only the number of tasks, and that many large batches would fill the memory.
type satedClient struct {
	redis.UniversalClient
	held atomic.Int64
}

func (c *satedClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	const enough, dequeueKey = 4 << 20, "asynq:{" + SendQueue + "}:pending"
	if len(keys) > 0 && keys[0] == dequeueKey && c.held.Load() > enough {
		return redis.NewCmdResult(nil, redis.Nil)
	}
	return c.UniversalClient.EvalSha(ctx, sha, keys, args...)
}

func acceptTask(ctx context.Context, acceptor Acceptor, id string, payload []byte) (refused bool, err error) {
	err = acceptor.SendEach(ctx, payload, "task:"+id)
	_, refused = errors.AsType[email.Refusals](err)
	return refused || errors.Is(err, email.ErrUnstorable), err
}

// acceptPatiently waits out a database outage. Failing instead would archive tasks
// without retries as fast as they can be taken, and asynq trims its archive.
func acceptPatiently(ctx, stopping context.Context, acceptor Acceptor, id string, payload []byte, log *slog.Logger) error {
	for {
		refused, err := acceptTask(ctx, acceptor, id, payload)
		if err == nil {
			return nil
		}
		if refused {
			log.WarnContext(ctx, "a task's payload was refused; asynqmon shows why under Archived", "task", id)
			return refusal{err}
		}
		log.WarnContext(ctx, "tasks wait for the database", "error", err)
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return err
		case <-stopping.Done():
			return err
		}
	}
}

// refusal archives a task with nothing but the reason as its error.
type refusal struct{ reason error }

func (r refusal) Error() string { return refusedMark + r.reason.Error() }
func (r refusal) Unwrap() error { return asynq.SkipRetry }
