package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// ServerSpec describes one asynq server. Each has its own slots and its own
// dequeue loop, so that a busy one cannot delay another.
type ServerSpec struct {
	// Config is asynq's: Queues, Concurrency, TaskCheckInterval,
	// DelayedTaskCheckInterval, ShutdownTimeout and so on. Its logger is set here.
	Config asynq.Config
	// Handlers are matched by exact task type. A panic in one fails only its task.
	Handlers map[string]asynq.HandlerFunc
	// Otherwise takes all other types. If nil, they are archived with the reason.
	Otherwise asynq.HandlerFunc
}

func (s *ServerSpec) process(ctx context.Context, task *asynq.Task) error {
	if handler, ok := s.Handlers[task.Type()]; ok {
		return handler(ctx, task)
	}
	if s.Otherwise != nil {
		return s.Otherwise(ctx, task)
	}
	return fmt.Errorf("haru has no task type %q on this queue; check the type and the queue's name: %w", task.Type(), asynq.SkipRetry)
}

// Servers are asynq servers that start and end together. To end them without
// running a task twice: Stop, tell the handlers to finish, then Shutdown.
type Servers struct {
	specs   []ServerSpec
	servers []*asynq.Server
}

// NewServers prepares a server for each spec, all on one connection pool.
func NewServers(rdb redis.UniversalClient, log *slog.Logger, specs ...ServerSpec) *Servers {
	s := &Servers{specs: specs}
	for _, spec := range specs {
		spec.Config.Logger, spec.Config.LogLevel = asynqLog{log}, asynq.WarnLevel
		s.servers = append(s.servers, asynq.NewServerFromRedisClient(patientClient{rdb}, spec.Config))
	}
	return s
}

// Start begins to take tasks, and returns at once.
func (s *Servers) Start() error {
	for i, server := range s.servers {
		if err := server.Start(asynq.HandlerFunc(s.specs[i].process)); err != nil {
			s.Shutdown()
			return fmt.Errorf("start a task server: %w", err)
		}
	}
	return nil
}

// Stop takes no more tasks. Those under way go on, with live contexts.
func (s *Servers) Stop() { s.each((*asynq.Server).Stop) }

// Shutdown waits for the tasks under way. After ShutdownTimeout (8 s by default)
// asynq puts them back in their queues, although their handlers still run.
func (s *Servers) Shutdown() { s.each((*asynq.Server).Shutdown) }

func (s *Servers) each(do func(*asynq.Server)) {
	var all sync.WaitGroup
	for _, server := range s.servers {
		all.Go(func() { do(server) })
	}
	all.Wait()
}

// patientClient pauses after a script fails. asynq dequeues again at once after
// an error, which would spin for as long as Redis is down or out of memory.
type patientClient struct {
	redis.UniversalClient
}

const pauseAfterError = 250 * time.Millisecond

func (c patientClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	cmd := c.UniversalClient.EvalSha(ctx, sha, keys, args...)
	if err := cmd.Err(); err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "NOSCRIPT") {
		time.Sleep(pauseAfterError)
	}
	return cmd
}
