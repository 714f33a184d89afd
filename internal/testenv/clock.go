package testenv

import (
	"sync"
	"time"
)

// Clock starts at a chosen moment and runs on at real speed.
type Clock struct {
	mu    sync.Mutex
	at    time.Time
	since time.Time
}

// NewClock returns a clock that reads at.
func NewClock(at time.Time) *Clock { return &Clock{at: at, since: time.Now()} }

// Now is the clock's time, in the zone that it was set in.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.at.Add(time.Since(c.since))
}

// Set moves the clock, forwards or back.
func (c *Clock) Set(at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.at, c.since = at, time.Now()
}
