package alerts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	sendTimeout = 10 * time.Second
	leaseTime   = 2 * sendTimeout

	firstPause   = 2 * time.Second
	longestPause = time.Minute
	// longestRetryAfter keeps one absurd answer from silencing a channel for good.
	longestRetryAfter = time.Hour

	// A notice stands for up to maxPerNotice alerts and spells out maxListed of them.
	maxPerNotice = 10_000
	maxListed    = 10

	retention  = 30 * 24 * time.Hour
	pruneEvery = time.Hour
)

// Deliver sends one notice on each channel that is due, side by side. Any
// replica may call it at any time; when nothing waits it costs one query.
// A channel that hangs holds it for ten seconds. A channel's failure is logged
// and tried again by a later call; only the store's errors are returned.
func (s *Service) Deliver(ctx context.Context) error {
	now := s.now()
	storeCtx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	leases, err := s.store.Lease(storeCtx, s.names, now, now.Add(leaseTime))
	if err != nil {
		return fmt.Errorf("look for alerts to deliver: %w", err)
	}
	var group errgroup.Group
	for _, lease := range leases {
		group.Go(func() error { return s.deliverOn(ctx, lease) })
	}
	group.Go(func() error { return s.prune(storeCtx, now) })
	return group.Wait()
}

func (s *Service) deliverOn(ctx context.Context, lease Lease) error {
	sendCtx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	backlog, err := s.store.Waiting(sendCtx, lease.Channel, maxPerNotice, maxListed)
	if err != nil {
		return fmt.Errorf("read alerts for %s: %w", lease.Channel, err)
	}
	if len(backlog.IDs) > 0 { // They may have been pruned since the lease was taken.
		err = s.channels[lease.Channel].Send(sendCtx, compose(backlog))
	}

	next, delivered := lease.Pace.after(s.now(), err), backlog.IDs
	if errors.Is(err, ErrUndeliverable) {
		s.log.Error("alerts dropped", "channel", lease.Channel, "count", len(backlog.IDs), "error", err)
	} else if err != nil {
		s.log.Warn("alerts not delivered", "channel", lease.Channel, "count", len(backlog.IDs), "retry_at", next.DueAt, "error", err)
		delivered = nil
	}

	// A shutdown at this point must not make another replica send the notice again.
	releaseCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTime-sendTimeout)
	defer cancel()
	if err := s.store.Release(releaseCtx, lease, delivered, next); err != nil {
		return fmt.Errorf("record delivery to %s: %w", lease.Channel, err)
	}
	return nil
}

// after returns the pace that follows a try. Every try doubles the pause,
// whether it worked or not: that is both the backoff during an outage and what
// folds a storm of alerts into a few notices. A quiet minute starts afresh.
func (p Pace) after(now time.Time, sendErr error) Pace {
	if now.Sub(p.DueAt) > longestPause {
		p.Streak = 0
	}
	pause := firstPause << p.Streak
	if pause < longestPause {
		p.Streak++
	}
	pause = min(pause, longestPause)
	if busy, ok := errors.AsType[*BusyError](sendErr); ok {
		pause = max(pause, min(busy.RetryAfter, longestRetryAfter))
	}
	return Pace{DueAt: now.Add(pause), Streak: p.Streak}
}

func (s *Service) prune(ctx context.Context, now time.Time) error {
	due := s.nextPrune.Load()
	if now.Unix() < due || !s.nextPrune.CompareAndSwap(due, now.Add(pruneEvery).Unix()) {
		return nil
	}
	if err := s.store.Prune(ctx, now.Add(-retention)); err != nil {
		return fmt.Errorf("prune alerts: %w", err)
	}
	return nil
}
