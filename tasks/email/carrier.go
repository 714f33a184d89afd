package email

import (
	"context"
	"errors"
	"slices"
	"time"
)

// idleConnection is how long an unused connection stays open. Relays close theirs after a minute or more.
const idleConnection = 20 * time.Second

// carrier is one connection and the goroutine that feeds it from the tray.
type carrier struct {
	*courier
	wake     chan struct{}
	conn     Connection
	failures int

	// Guarded by the tray's lock.
	summoned bool
	carrying []*parcel
}

func (k *carrier) carries(a *account) bool {
	return slices.ContainsFunc(k.carrying, func(p *parcel) bool { return p.account == a })
}

func (k *carrier) run(ctx context.Context) {
	defer k.hangUp()
	timer := time.NewTimer(idleConnection)
	for k.awaitMail(ctx, timer) {
		if k.inOutage() {
			// A connection from before the outage would only prolong it.
			k.hangUp()
		}
		if k.conn == nil && !k.connect(ctx) {
			continue
		}
		feed := carrierFeed{k, func(p *parcel) (*Outgoing, error) { return k.composer.compose(ctx, p) }}
		if err := k.conn.Send(ctx, feed); err != nil {
			k.hangUp()
		}
	}
}

func (k *carrier) awaitMail(ctx context.Context, timer *time.Timer) bool {
	t := k.tray
	t.mu.Lock()
	k.standDown()
	if k.conn != nil {
		t.idle = append(t.idle, k)
	} else {
		t.idle = slices.Insert(t.idle, 0, k)
	}
	t.summon(time.Now())
	t.mu.Unlock()
	timer.Reset(idleConnection)
	for {
		select {
		case <-k.wake:
			return true
		case <-timer.C:
			k.hangUp()
		case <-ctx.Done():
			return false
		}
	}
}

func (k *carrier) inOutage() bool {
	k.tray.mu.Lock()
	defer k.tray.mu.Unlock()
	return k.tray.health.outage.active()
}

// standDown ends a summons. It needs the tray's lock.
func (k *carrier) standDown() {
	if k.summoned {
		k.summoned = false
		k.tray.summoned--
	}
}

func (k *carrier) connect(ctx context.Context) bool {
	t := k.tray
	t.mu.Lock()
	t.connecting++
	t.mu.Unlock()
	conn, err := k.transport.Connect(ctx)
	t.mu.Lock()
	t.connecting--
	if err == nil {
		t.connected++
		t.mu.Unlock()
		k.conn, k.failures = conn, 0
		return true
	}
	k.standDown()
	k.failures++
	// A relay may only be refusing one connection too many.
	now, refused := time.Now(), errors.Is(err, ErrTransportRefused)
	down := t.connected == 0 && (refused || t.connecting == 0 || k.failures > 1)
	if down && ctx.Err() == nil {
		t.health.fail(err.Error(), refused, 0, now)
		t.recallAll(now)
	}
	t.summon(now)
	t.mu.Unlock()
	if ctx.Err() == nil {
		k.Log.WarnContext(ctx, "cannot connect to the transport", "transport", k.name, "error", err)
	}
	if !down {
		sleep(ctx, min(time.Duration(k.failures)*time.Second, maxPause))
	}
	return false
}

func (k *carrier) hangUp() {
	if k.conn == nil {
		return
	}
	k.tray.mu.Lock()
	k.tray.connected--
	k.tray.mu.Unlock()
	k.conn.Close()
	k.conn = nil
}

// carrierFeed is the carrier as its connection sees it.
type carrierFeed struct {
	*carrier
	compose func(*parcel) (*Outgoing, error)
}

func (f carrierFeed) Next() *Outgoing {
	t := f.tray
	for {
		t.mu.Lock()
		f.standDown()
		now := time.Now()
		p := t.take(f.carrier, now)
		t.summon(now)
		t.mu.Unlock()
		if p == nil {
			return nil
		}
		outgoing, err := f.compose(p)
		p.started = time.Now()
		result := release(p.ID)
		switch {
		case errors.Is(err, errBodyUnread):
			result.Due = f.Now().Add(time.Second)
		case err != nil:
			result = Result{ID: p.ID, Status: Failed, Reason: err.Error()}
		// The last look at the lease, the grant, the window and the day.
		case p.started.Before(p.lapses) && outgoing.Date.Before(p.closes):
			p.outgoing = outgoing
			return outgoing
		}
		t.mu.Lock()
		t.putDown(f.carrier, p, result, p.started)
		t.mu.Unlock()
	}
}

func (f carrierFeed) Wanted(mail *Outgoing) bool {
	wall := f.Now()
	f.tray.mu.Lock()
	defer f.tray.mu.Unlock()
	return !f.closing && wall.Before(f.parcelOf(mail).closes)
}

// parcelOf needs the tray's lock.
func (k *carrier) parcelOf(mail *Outgoing) *parcel {
	return k.carrying[slices.IndexFunc(k.carrying, func(p *parcel) bool { return p.outgoing == mail })]
}

func (f carrierFeed) Done(mail *Outgoing, outcome Outcome) {
	t, now, wall := f.tray, time.Now(), f.Now()
	t.mu.Lock()
	p := f.parcelOf(mail)
	p.outgoing = nil
	result := decideResult(&p.Claimed, outcome, t.health.works(now), wall)
	if !f.closing && t.health.observe(outcome, 2*t.connections, now) {
		t.recallAll(now)
	}
	if now.Sub(p.started) < grantLife/(2*claimsPerConnection) {
		p.account.slowUntil = time.Time{}
	}
	if now.Sub(p.started) < quickSend && outcome.Verdict == Accepted {
		t.quickAt = now
	}
	t.putDown(f.carrier, p, result, now)
	t.mu.Unlock()
	f.Meter.Tried(f.name, now.Sub(p.started))
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
