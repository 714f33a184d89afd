package email

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// minPace keeps a fast throttle from costing a round for every mail.
const minPace = 10 * time.Millisecond

// bid is one lane's part in a round.
type bid struct {
	turn    *turn
	account *account
	mails   int
	// closes is when its window or its day ends.
	closes time.Time
	bound  Bound
}

func (c *courier) roomOf(a *account, now time.Time) int {
	return a.depth(now)*c.tray.width(a) - a.held
}

// chooseBids shares the room among the lanes whose window is open, most urgent first,
// and ends the turns of the others.
func (c *courier) chooseBids(now, wall time.Time) []bid {
	t := c.tray
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recall(now, now)
	var bids []bid
	closed := map[*turn]Hold{}
	room := min(t.room(), burst(c.limits.Rate))
	for turn := range c.eachTurn {
		if room <= 0 {
			break
		}
		if c.waitOf(turn).until.After(now) {
			continue
		}
		hold, closes := c.gates.check(turn.lane.LaneKey, wall)
		if hold.Kind != "" {
			closed[turn] = hold
			continue
		}
		a := t.account(turn.lane.LaneKey, turn.sender)
		mails := min(room, c.roomOf(a, now), burst(a.Rate))
		if turn.expected > 0 {
			mails = min(mails, turn.expected)
		}
		if mails > 0 && !slices.ContainsFunc(bids, func(b bid) bool { return b.account == a }) {
			bids = append(bids, bid{turn: turn, account: a, mails: mails, closes: closes})
			room -= mails
		}
	}
	for turn, hold := range closed {
		c.endTurn(turn, hold)
	}
	return bids
}

// owes reports whether the limiter must hear of the account although it wants no mail.
func (c *courier) owes(a *account, now time.Time) bool {
	throttled := !a.Rate.IsZero() || !c.limits.Rate.IsZero()
	return a.unused > 0 && throttled || a.slots > a.held || a.slots > 0 && now.Sub(a.renewed) >= renewEvery
}

// owesLimiter also forgets the accounts that hold nothing. It needs the tray's lock.
func (c *courier) owesLimiter(now time.Time) (owes bool) {
	for key, a := range c.tray.accounts {
		if c.owes(a, now) {
			owes = true
		} else if a.held == 0 && now.After(a.slowUntil) {
			delete(c.tray.accounts, key)
		}
	}
	return owes
}

// grant cuts each bid to what concurrency and throttles allow.
// It asks even where no limit is set: with Redis down, nothing is sent.
func (c *courier) grant(ctx context.Context, bids []bid, now time.Time) []bid {
	if now.Before(c.limiterRest) {
		return nil
	}
	t := c.tray
	t.mu.Lock()
	var settling []bid
	for _, a := range t.accounts {
		if c.owes(a, now) && !slices.ContainsFunc(bids, func(b bid) bool { return b.account == a }) {
			settling = append(settling, bid{account: a})
		}
	}
	// Refunds go first, so that the bids can have them.
	bids = append(settling, bids...)
	c.serial++
	request := GrantRequest{Holder: c.holder, Serial: c.serial, Transport: c.name, Rate: c.limits.Rate}
	for _, b := range bids {
		request.Asks = append(request.Asks, c.askFor(b, now))
	}
	t.mu.Unlock()
	if len(bids) == 0 {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	grants, err := c.Limiter.Grant(ctx, request)
	if err != nil {
		c.Log.WarnContext(ctx, "mail waits for Redis", "transport", c.name, "error", err)
		c.limiterRest = time.Now().Add(retryAfter)
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, grant := range grants {
		c.applyGrant(&bids[i], grant, time.Now())
	}
	t.summon(time.Now())
	return bids[len(settling):]
}

func (c *courier) askFor(b bid, now time.Time) Ask {
	a := b.account
	a.slots = min(a.slots, a.held)
	ask := Ask{
		Sender: a.sender, Rate: a.Rate, Concurrency: a.Concurrency, Mails: b.mails, Unused: a.unused,
		KeepSlots: a.slots, MaxSlots: c.tray.width(a), Held: a.held, PerSlot: a.depth(now),
	}
	if b.turn != nil {
		ask.Rank = b.turn.lane.Class.Rank()
	}
	if a.unused > 0 {
		c.paced = [ranks]wait{}
	}
	a.unused, a.renewed = 0, now
	return ask
}

func (c *courier) applyGrant(b *bid, grant Grant, now time.Time) {
	a := b.account
	a.slots, b.mails, b.bound = grant.Slots, grant.Mails, grant.Bound
	if b.turn == nil {
		return
	}
	until := now.Add(max(grant.Wait, minPace))
	switch grant.Bound {
	case BySenderRate:
		b.turn.wait = wait{until, HeldByThrottle, fmt.Sprintf("sender %s is throttled to %s", a.sender, a.Rate)}
	case ByTransportRate:
		c.paced[b.turn.lane.Class.Rank()] = wait{until, HeldByThrottle, fmt.Sprintf("transport %s is throttled to %s", c.name, c.limits.Rate)}
	case ByConcurrency:
		b.turn.wait = wait{until, HeldByConcurrency, fmt.Sprintf("sender %s has %d mails in flight, its concurrency", a.sender, a.Concurrency)}
	case Unbound:
	}
}
