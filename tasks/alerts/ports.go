package alerts

import (
	"context"
	"errors"
	"time"
)

// Store is the record of alerts and of what each channel still owes.
type Store interface {
	// Insert records the alert as undelivered on each channel, unless its key is known.
	Insert(ctx context.Context, alert Alert, channels []string, now time.Time) (fresh bool, err error)
	// Lease takes those of the channels that are due at now and have alerts
	// waiting. Nobody else gets them before until.
	Lease(ctx context.Context, channels []string, now, until time.Time) ([]Lease, error)
	// Waiting returns up to limit of a channel's undelivered alerts, the first few of them in full.
	Waiting(ctx context.Context, channel string, limit, inFull int) (Backlog, error)
	// Release strikes the delivered alerts off and, if the lease still holds, sets the channel's pace.
	Release(ctx context.Context, lease Lease, delivered []int64, next Pace) error
	// Recent returns the latest alerts, newest first.
	Recent(ctx context.Context, limit int) ([]Recorded, error)
	// Prune forgets alerts raised before cutoff.
	Prune(ctx context.Context, cutoff time.Time) error
}

// Pace is when a channel may next be used.
type Pace struct {
	DueAt time.Time
	// Streak counts the tries since the channel was last quiet.
	Streak int
}

// Lease is one replica's turn on a channel.
type Lease struct {
	Channel string
	// Turn rises with each lease, so a replica that overstayed cannot undo its successor's work.
	Turn int64
	// Pace is the channel's pace before this lease.
	Pace Pace
}

// Backlog is what waits for a channel, most urgent first, then oldest.
type Backlog struct {
	IDs  []int64
	Head []Recorded
}

// Channel is a way to reach operators.
type Channel interface {
	// Name identifies the channel in the record and in logs.
	Name() string
	// Send returns nil once the notice has arrived. Its errors hold no secret
	// and no mail address, and may wrap ErrUndeliverable or a *BusyError.
	Send(ctx context.Context, notice Notice) error
}

// ErrUndeliverable marks a notice that was refused for good. It is not tried again.
var ErrUndeliverable = errors.New("the alert was refused for good")

// BusyError is a channel's request to be left alone for a while.
type BusyError struct {
	RetryAfter time.Duration
}

func (e *BusyError) Error() string {
	return "rate limited for " + e.RetryAfter.String()
}
