package runstore

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	readClockEvery = 15 * time.Second
	// A slower reading is too vague to replace the last one.
	trustedRoundTrip = 100 * time.Millisecond
)

// reading is the database's time at a moment of this process's monotonic clock.
type reading struct {
	database, local time.Time
	roundTrip       time.Duration
}

// FollowClock returns a clock that reads as the database's does, so that replicas
// agree on when a tick is due. It is set again now and then until ctx ends, and
// runs on by itself through an outage.
func FollowClock(ctx context.Context, db *sql.DB) (now func() time.Time, err error) {
	first, err := readClock(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("read the database's clock: %w", err)
	}
	var last atomic.Pointer[reading]
	last.Store(first)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(readClockEvery):
			}
			if next, err := readClock(ctx, db); err == nil && next.roundTrip <= max(trustedRoundTrip, 2*last.Load().roundTrip) {
				last.Store(next)
			}
		}
	}()
	return func() time.Time {
		r := last.Load()
		return r.database.Add(time.Since(r.local))
	}, nil
}

func readClock(ctx context.Context, db *sql.DB) (*reading, error) {
	ctx, cancel := context.WithTimeout(ctx, readClockEvery)
	defer cancel()
	// Waiting for a connection is no part of the round trip.
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var r reading
	sent := time.Now()
	err = conn.QueryRowContext(ctx, `SELECT clock_timestamp()`).Scan(&r.database)
	r.roundTrip = time.Since(sent)
	r.local = sent.Add(r.roundTrip / 2)
	return &r, err
}
