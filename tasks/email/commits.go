package email

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// ErrUnstorable is what an Intake wraps when the database refuses a value, so that trying again will not help.
var ErrUnstorable = errors.New("the database cannot store this message")

const (
	// largeFrom is the size from which calls share commits only with each other, so that a single mail does not wait for a bulk.
	largeFrom = 200
	// linger lets a crowd gather. It is spent only after a commit that was shared, so a lone mail never waits.
	linger = 5 * time.Millisecond
	// backlogLinger takes its place after a crowd of tasks, whose senders are not waiting for the answer.
	backlogLinger = 20 * time.Millisecond
	crowd         = 8
)

// sharedCommits lets concurrent calls ride in one insert. Side by side they would only queue for their lanes' rows.
type sharedCommits struct {
	insert func(ctx context.Context, mails []Mail, allOrNothing bool) (Inserted, error)
	wake   func(ctx context.Context, wakes []Wake)

	mu       sync.Mutex
	waiting  []*rider
	flushing bool
}

type rider struct {
	mails         []Mail
	answersCaller bool
	rows          []InsertedRow
	err           error
	done          chan struct{}
}

func (c *sharedCommits) add(ctx context.Context, mails []Mail, allOrNothing bool) ([]InsertedRow, error) {
	if len(mails) == 0 {
		return nil, nil
	}
	if allOrNothing && len(mails) > 1 {
		inserted, err := c.insert(ctx, mails, allOrNothing)
		c.wake(ctx, inserted.Wakes)
		return inserted.Rows, err
	}
	r := &rider{mails: mails, answersCaller: allOrNothing, done: make(chan struct{})}
	c.mu.Lock()
	c.waiting = append(c.waiting, r)
	if !c.flushing {
		c.flushing = true
		go c.flush(context.WithoutCancel(ctx))
	}
	c.mu.Unlock()
	select {
	case <-r.done:
		return r.rows, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *sharedCommits) flush(ctx context.Context) {
	for riders := c.board(); len(riders) > 0; riders = c.board() {
		c.commit(ctx, riders)
		time.Sleep(lingerAfter(riders))
	}
}

func lingerAfter(riders []*rider) time.Duration {
	switch {
	case len(riders) == 1 || len(riders[0].mails) >= largeFrom:
		return 0
	case len(riders) >= crowd && !slices.ContainsFunc(riders, func(r *rider) bool { return r.answersCaller }):
		return backlogLinger
	}
	return linger
}

// board takes the next riders, or ends the flush if there are none.
func (c *sharedCommits) board() []*rider {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, mails := 0, 0
	for ; n < len(c.waiting) && mails < MaxBatch; n++ {
		mails += len(c.waiting[n].mails)
	}
	riders := slices.Clone(c.waiting[:n])
	c.waiting = slices.Delete(c.waiting, 0, n)
	c.flushing = n > 0
	return riders
}

func (c *sharedCommits) commit(ctx context.Context, riders []*rider) {
	mails := make([]Mail, 0, len(riders))
	for _, r := range riders {
		mails = append(mails, r.mails...)
	}
	inserted, err := c.insert(ctx, mails, false)
	if errors.Is(err, ErrUnstorable) && len(riders) > 1 {
		for i := range riders {
			c.commit(ctx, riders[i:i+1])
		}
		return
	}
	rows := inserted.Rows
	for _, r := range riders {
		if r.err = err; err == nil {
			r.rows, rows = rows[:len(r.mails)], rows[len(r.mails):]
		}
	}
	for _, r := range riders[1:] {
		close(r.done)
	}
	// Waking a thousand lanes takes longer than the commit, and must not hold up the next one.
	// One caller waits for it, so that its process does not end first.
	go func() {
		c.wake(ctx, inserted.Wakes)
		close(riders[0].done)
	}()
}
