package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hibiken/asynq"

	"github.com/haru/haru/bench/workload"
)

// A server takes one task per round trip to Redis, so four take more.
func startTunedAsynq(m *mailer) error {
	for range 4 {
		if err := startAsynq(m, asynq.Config{Concurrency: 64, TaskCheckInterval: 100 * time.Millisecond}); err != nil {
			return err
		}
	}
	return nil
}

func startDefaultAsynq(m *mailer) error { return startAsynq(m, asynq.Config{}) }

func startAsynq(m *mailer, config asynq.Config) error {
	config.LogLevel = asynq.WarnLevel
	return asynq.NewServer(asynq.RedisClientOpt{Addr: m.redis.Options().Addr, Password: m.redis.Options().Password}, config).
		Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
			var mail workload.Mail
			if err := json.Unmarshal(task.Payload(), &mail); err != nil {
				return err
			}
			return m.deliver(ctx, mail)
		}))
}
