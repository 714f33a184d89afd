package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"github.com/hibiken/asynq"
	"github.com/lib/pq"
	"golang.org/x/sync/errgroup"

	"github.com/haru/haru/adapters/redis"
)

// route is an entry point.
type route string

const (
	byTask route = "task"
	byHTTP route = "HTTP"
	bySQL  route = "SQL"
)

// batch is one call of an entry point.
type batch struct {
	route    route
	messages []message
	// due counts from the start of the load.
	due time.Duration
	// taskID and sent belong to the try that was acknowledged.
	taskID string
	sent   time.Time
}

// producer is an application that repeats a call, under the same keys, until it is acknowledged.
type producer struct {
	site    *site
	tasks   *asynq.Client
	batches []*batch
	// vanished are the acknowledged tasks that left Redis without being recorded.
	vanished []vanishedTask
}

func newProducer(s *site, p plan) (*producer, error) {
	client, err := redis.Open(s.redis.url)
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = client.Close() })
	pr := &producer{site: s, tasks: asynq.NewClientFromRedisClient(client)}
	const callsPerSecond = 6
	random, size := newRandom(p.seed), max(1, int(float64(p.mails)/p.load.Seconds()/callsPerSecond))
	for n := 0; n < p.mails; {
		b := &batch{route: pick(random, byTask, byHTTP, bySQL), due: p.load / time.Duration(p.mails) * time.Duration(n)}
		for end := min(p.mails, n+1+random.IntN(2*size)); n < end; n++ {
			b.messages = append(b.messages, drawMessage(random, n))
		}
		pr.batches = append(pr.batches, b)
	}
	return pr, nil
}

// run offers all batches. Each route goes its own pace, so that an outage of one does not hold the others.
func (p *producer) run(ctx context.Context) error {
	began := time.Now()
	routes, ctx := errgroup.WithContext(ctx)
	for _, r := range []route{byTask, byHTTP, bySQL} {
		routes.Go(func() error {
			calls, ctx := errgroup.WithContext(ctx)
			calls.SetLimit(4)
			for _, b := range p.batches {
				if b.route == r && pause(ctx, time.Until(began.Add(b.due))) {
					calls.Go(func() error { return p.offer(ctx, b) })
				}
			}
			return calls.Wait()
		})
	}
	return routes.Wait()
}

func (p *producer) offer(ctx context.Context, b *batch) error {
	return p.insist(ctx, b, encode(map[string][]message{"messages": b.messages}))
}

func (p *producer) insist(ctx context.Context, b *batch, payload []byte) error {
	var last error
	err := await(ctx, 90*time.Second, "an acknowledgement by "+string(b.route), func() bool {
		last = p.try(ctx, b, payload)
		return last == nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", err, last)
	}
	return nil
}

func (p *producer) try(ctx context.Context, b *batch, payload []byte) (err error) {
	s := p.site
	b.sent = time.Now()
	// The coin spreads calls over both schedulers, and over tasks with and without retries.
	coin := int(b.sent.UnixMicro() % 2)
	switch b.route {
	case byTask:
		b.taskID = rand.Text()
		_, err = p.tasks.EnqueueContext(ctx, asynq.NewTask("email:send", payload), asynq.Queue("haru"), asynq.TaskID(b.taskID), asynq.MaxRetry(25*coin))
	case byHTTP:
		_, err = call(ctx, s.http, http.MethodPost, s.httpLinks[coin].URL()+"/api/v1/emails", s.sendToken, payload)
	case bySQL:
		_, err = s.db.ExecContext(ctx, `SELECT haru.send_email($1::jsonb)`, string(payload))
	}
	return err
}

// reconcile enqueues again the tasks that are neither in Redis nor recorded, and reports whether all are recorded.
func (p *producer) reconcile(ctx context.Context) (complete bool, err error) {
	unrecorded, err := p.unrecorded(ctx, p.batches)
	if err != nil || len(unrecorded) == 0 {
		return err == nil, err
	}
	var absent []*batch
	for _, b := range unrecorded {
		found, err := p.site.redis.master.admin.Exists(ctx, "asynq:{haru}:t:"+b.taskID).Result()
		if err != nil {
			return false, err
		}
		if found == 0 {
			absent = append(absent, b)
		}
	}
	// A task may have left Redis just now because it was recorded.
	if absent, err = p.unrecorded(ctx, absent); err != nil {
		return false, err
	}
	for _, b := range absent {
		p.vanished = append(p.vanished, vanishedTask{enqueued: b.sent, mails: len(b.messages)})
		if err := p.offer(ctx, b); err != nil {
			return false, err
		}
	}
	return false, nil
}

// unrecorded returns those of the batches that went by task and whose first key is not in the record.
func (p *producer) unrecorded(ctx context.Context, batches []*batch) (found []*batch, err error) {
	byKey, keys := map[string]*batch{}, []string{}
	for _, b := range batches {
		if b.route == byTask {
			byKey[b.messages[0].Key], keys = b, append(keys, b.messages[0].Key)
		}
	}
	var missing pq.StringArray
	err = p.site.db.QueryRowContext(ctx, `SELECT ARRAY(SELECT k FROM unnest($1::text[]) k
		WHERE NOT EXISTS (SELECT FROM haru.mail WHERE key = k COLLATE "C"))`, pq.Array(keys)).Scan(&missing)
	for _, key := range missing {
		found = append(found, byKey[key])
	}
	return found, err
}
