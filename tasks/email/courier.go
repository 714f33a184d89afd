package email

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/haru/haru/tasks/alerts"
)

const (
	renewEvery = LeaseTime / 5
	// recordWithin is how long a finished mail waits for others to share its commit.
	recordWithin = 20 * time.Millisecond
	// retryAfter is the rest after PostgreSQL or Redis has failed.
	retryAfter = 500 * time.Millisecond
	// lastCall is the time for recording once the connections have been cut.
	lastCall = 3 * time.Second
)

// courier sends one worker's mail on one transport. A single goroutine works in rounds:
// it runs the pre-checks for the lanes that have their turn, then records and claims in
// one commit, and puts the claimed mail on the tray for the carriers.
type courier struct {
	*Deliverer
	name      string
	limits    TransportLimits
	transport Transport
	tray      *tray

	// arrivals and closing are guarded by the tray's lock.
	arrivals []*turn
	closing  bool

	// The rest belongs to the goroutine of run. Its times are monotonic.
	turns [ranks][]*turn
	// paced is when each rank may next ask of the transport's throttle.
	paced          [ranks]wait
	gates          *gates
	epoch          int64
	holder, serial int64
	limiterRest    time.Time
	alerted        string

	lease   Lease
	renewed time.Time
	// mending is set while the lease must be replaced before anything else.
	mending    *LeaseChange
	unrecorded []*parcel
}

func newToken() int64 {
	return rand.Int64() | 1
}

// run works until stop ends, then finishes the mail on the wire, for grace at most.
func (c *courier) run(stop context.Context, grace time.Duration) {
	work, endWork := context.WithCancel(context.WithoutCancel(stop))
	defer endWork()
	wire, cut := context.WithCancel(work)
	var carriers sync.WaitGroup
	defer carriers.Wait()
	defer cut()
	for range c.limits.Connections {
		k := &carrier{courier: c, wake: make(chan struct{}, 1)}
		carriers.Go(func() { k.run(wire) })
	}
	context.AfterFunc(stop, func() {
		c.tray.mu.Lock()
		c.closing = true
		c.tray.mu.Unlock()
		signal(c.tray.nudge)
		time.AfterFunc(grace, cut)
		time.AfterFunc(grace+lastCall, endWork)
	})

	c.holder = newToken()
	c.distrustLease(nil)
	timer := time.NewTimer(0)
	for c.await(work, timer) {
		if err := c.round(work); err != nil {
			c.Log.WarnContext(work, "mail waits for the database", "transport", c.name, "error", err)
			c.endTurns()
			if !errors.Is(err, ErrLeaseLost) {
				sleep(work, retryAfter)
			}
		}
	}
	c.endTurns()
	c.leave(work)
}

// await returns when a round is due, or false when the courier has finished.
func (c *courier) await(ctx context.Context, timer *time.Timer) bool {
	for ctx.Err() == nil {
		now := time.Now()
		c.tray.mu.Lock()
		c.admit(now)
		c.dismiss(now)
		due, finished := c.nextRound(now)
		// If the few connections that have the mail stall, nobody else would call the others.
		c.tray.summon(now)
		bunched := c.tray.bunchUntil()
		c.tray.mu.Unlock()
		if finished || !due.After(now) {
			return !finished
		}
		if bunched.After(now) {
			due = earliest(due, bunched)
		}
		timer.Reset(due.Sub(now))
		select {
		case <-timer.C:
		case <-c.tray.nudge:
		case <-ctx.Done():
		}
	}
	return false
}

// nextRound needs the tray's lock. While mail is finishing, it waits for a share
// of the connections to have room, so that a round moves many mails.
func (c *courier) nextRound(now time.Time) (due time.Time, finished bool) {
	t := c.tray
	unrecorded := len(t.finished) + len(c.unrecorded)
	if c.closing && len(t.held) == 0 && unrecorded == 0 && (c.mending == nil || len(c.mending.Lanes) == 0) {
		return now, true
	}
	if c.mending != nil || unrecorded > 0 && len(t.held) == 0 {
		return now, false
	}
	due = c.renewed.Add(renewEvery)
	if unrecorded > 0 {
		due = earliest(due, t.finishedAt.Add(recordWithin))
	}
	if c.owesLimiter(now) {
		due = earliest(due, latest(c.limiterRest, t.finishedAt.Add(recordWithin)))
	}
	t.enough = math.MaxInt
	for turn := range c.eachTurn {
		askAt := c.waitOf(turn).until
		if askAt.After(now) {
			due = earliest(due, askAt)
			continue
		}
		a := t.account(turn.lane.LaneKey, turn.sender)
		room, share := min(t.room(), c.roomOf(a, now)), t.width(a)*a.depth(now)*3/8
		if room > 0 && (room >= share || unrecorded == 0) {
			return now, false
		}
		t.enough = min(t.enough, len(t.finished)+max(1, share-room))
		if room == t.room() {
			break
		}
	}
	return due, false
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// distrustLease makes the next round start by replacing the lease.
func (c *courier) distrustLease(requests []ClaimRequest) {
	c.mending = &LeaseChange{OldToken: c.lease.Token, New: Lease{Token: newToken(), Transport: c.name, Worker: c.Worker}}
	for _, request := range requests {
		c.mending.Lanes = append(c.mending.Lanes, request.Lane)
	}
}

func (c *courier) mendLease(ctx context.Context) error {
	t := c.tray
	c.mending.Now, c.mending.Held = c.Now(), nil
	t.mu.Lock()
	t.recallAll(time.Now())
	for id := range t.held {
		c.mending.Held = append(c.mending.Held, id)
	}
	for _, p := range slices.Concat(t.finished, c.unrecorded) {
		c.mending.Held = append(c.mending.Held, p.ID)
	}
	t.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, claimLife)
	defer cancel()
	if err := c.Claims.ReplaceLease(ctx, *c.mending); err != nil {
		return fmt.Errorf("start a lease: %w", err)
	}
	c.lease, c.mending = c.mending.New, nil
	return nil
}

// leave gives up the slots and the lease, so that nobody has to wait for them to run out.
func (c *courier) leave(ctx context.Context) {
	if ctx.Err() != nil {
		c.Log.ErrorContext(ctx, "stopped before all outcomes were recorded; that mail will be unknown", "transport", c.name)
		return
	}
	c.limiterRest = time.Time{}
	c.grant(ctx, nil, time.Now())
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := c.Claims.EndLease(ctx, c.lease); err != nil {
		c.Log.WarnContext(ctx, "cannot end the lease; it will run out", "transport", c.name, "error", err)
	}
}

// alertOutage raises one alert an hour for a transport, whichever workers see the outage.
func (c *courier) alertOutage(ctx context.Context, o outage, now time.Time) {
	if !o.worthAnAlert(now) {
		return
	}
	key := "transport-paused:" + c.name + ":" + c.Now().UTC().Format("2006-01-02T15")
	if key == c.alerted {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := c.Alerts.Raise(ctx, alerts.Alert{
		Key: key, Level: alerts.Failure, Title: "Transport " + c.name + " is paused",
		Text: o.reason + "\nIts mail waits and spends no attempts. haru tries again every few seconds; `haru doctor` tests the login.",
	})
	if err != nil {
		c.Log.WarnContext(ctx, "cannot raise an alert", "transport", c.name, "error", err)
		return
	}
	c.alerted = key
}
