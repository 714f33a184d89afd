// Package queue is haru's use of asynq: enqueueing, the servers that run
// tasks, and the periodic scheduler.
package queue

import (
	"context"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// Client enqueues tasks. It does not own its connection, so there is nothing to close.
type Client struct {
	redis redis.UniversalClient
}

// NewClient returns a Client that is safe for concurrent use.
func NewClient(rdb redis.UniversalClient) *Client { return &Client{redis: rdb} }

// Enqueue is asynq's EnqueueContext, with the same errors.
func (c *Client) Enqueue(ctx context.Context, task *asynq.Task, options ...asynq.Option) error {
	// An asynq client registers a queue only once, so after a flush of Redis its
	// tasks would be invisible to asynqmon. A new client is just a small struct.
	_, err := asynq.NewClientFromRedisClient(c.redis).EnqueueContext(ctx, task, options...)
	return err
}
