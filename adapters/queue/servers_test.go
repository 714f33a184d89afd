package queue_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/queue"
	"github.com/haru/haru/internal/testenv"
)

func TestTypesMatchExactlyAndAPanicFailsOnlyItsTask(t *testing.T) {
	t.Parallel()
	rdb, _ := testenv.Redis(t)
	var handled atomic.Int64
	servers := queue.NewServers(rdb, testenv.Logger(t), queue.ServerSpec{
		Config: asynq.Config{Queues: map[string]int{"haru": 1}, Concurrency: 1, TaskCheckInterval: 20 * time.Millisecond},
		Handlers: map[string]asynq.HandlerFunc{
			"bad":  func(context.Context, *asynq.Task) error { panic("boom") },
			"good": func(context.Context, *asynq.Task) error { handled.Add(1); return nil },
		},
	})
	for _, taskType := range []string{"bad", "good:not", "good"} {
		if err := queue.NewClient(rdb).Enqueue(t.Context(), asynq.NewTask(taskType, nil), asynq.Queue("haru"), asynq.MaxRetry(0)); err != nil {
			t.Fatal(err)
		}
	}
	if err := servers.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the good task", func() bool { return handled.Load() > 0 })
	servers.Shutdown()

	archived, err := asynq.NewInspectorFromRedisClient(rdb).ListArchivedTasks("haru")
	if err != nil || len(archived) != 2 || handled.Load() != 1 {
		t.Errorf("%d archived (%v) and %d handled, want 2 and 1", len(archived), err, handled.Load())
	}
}

func TestAQueueIsRegisteredAgainAfterAFlush(t *testing.T) {
	t.Parallel()
	rdb, _ := testenv.Redis(t)
	client := queue.NewClient(rdb)
	enqueue := func() error { return client.Enqueue(t.Context(), asynq.NewTask("a", nil), asynq.Queue("haru")) }
	err := errors.Join(enqueue(), rdb.FlushAll(t.Context()).Err(), enqueue())
	if queues, listErr := asynq.NewInspectorFromRedisClient(rdb).Queues(); !slices.Equal(queues, []string{"haru"}) {
		t.Errorf("queues %v (%v, %v), want haru", queues, err, listErr)
	}
}

// failingCalls counts the commands that a client sends in vain.
type failingCalls struct{ atomic.Int64 }

func (*failingCalls) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*failingCalls) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (f *failingCalls) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		if err != nil && strings.Contains(err.Error(), "OOM") {
			f.Add(1)
		}
		return err
	}
}

func TestAFullRedisCausesNoBusyLoop(t *testing.T) {
	t.Parallel()
	rdb, _ := testenv.Redis(t)
	err := queue.NewClient(rdb).Enqueue(t.Context(), asynq.NewTask("a", nil), asynq.Queue("haru"))
	if err := errors.Join(err, rdb.ConfigSet(t.Context(), "maxmemory", "1").Err()); err != nil {
		t.Fatal(err)
	}
	var failures failingCalls
	rdb.AddHook(&failures)
	var logs strings.Builder
	servers := queue.NewServers(rdb, slog.New(slog.NewTextHandler(&logs, nil)), queue.ServerSpec{Config: asynq.Config{Queues: map[string]int{"haru": 1}}})
	began := time.Now()
	if err := servers.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "dequeues to fail", func() bool { return failures.Load() >= 8 })
	if took := time.Since(began); took < 400*time.Millisecond {
		t.Errorf("8 failures came within %v", took)
	}
	servers.Shutdown()
	if !strings.Contains(logs.String(), "Dequeue error") {
		t.Errorf("the failure was not logged:\n%s", &logs)
	}
}
