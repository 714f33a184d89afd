// Package systems starts haru and its peers, and hands them mail.
package systems

import (
	"github.com/hibiken/asynq"
	"golang.org/x/sync/errgroup"

	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/workload"
)

// Connections is the size of a worker's pool of SMTP connections, unless a scenario says otherwise.
const Connections = 32

// Submit hands over mail that is already encoded, so that encoding is not on the clock.
type Submit func() error

// Mailer is a system with one way of taking mail.
type Mailer struct {
	Pack func([]workload.Mail) (Submit, error)
	// Queues says that Submit only fills a queue, which is done before the clock and the workers start.
	Queues bool
	// Start starts the workers. If Queues is false, it also waits until they are ready.
	Start  func() error
	Record Record
}

// Opener prepares a system that sends to the sink.
type Opener func(*rig.Trial, *sink.Sink) (Mailer, error)

// concurrently calls do for each item, that many clients at once.
func concurrently[T any](clients int, items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(clients)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

func enqueue(t *rig.Trial, queue string, payloads [][]byte) Submit {
	client := asynq.NewClientFromRedisClient(t.Redis)
	return func() error {
		return concurrently(16, payloads, func(payload []byte) error {
			_, err := client.EnqueueContext(t.Ctx, asynq.NewTask("email:send", payload), asynq.Queue(queue))
			return err
		})
	}
}

func singly(mails []workload.Mail) [][]byte {
	payloads := make([][]byte, len(mails))
	for i, mail := range mails {
		payloads[i] = workload.JSON(mail)
	}
	return payloads
}
