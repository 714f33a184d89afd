package email

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/haru/haru/domain"
)

// inviteEvery keeps the guests of a busy lane at work, and brings in workers that have just started.
const inviteEvery = time.Second

// round runs the pre-checks, then records and claims in one commit. Its errors are the database's.
func (c *courier) round(ctx context.Context) error {
	if c.mending != nil {
		if err := c.mendLease(ctx); err != nil {
			return err
		}
	}
	gates, err := c.gatekeeper.at(ctx, c.epoch)
	if err != nil {
		return err
	}
	c.gates, c.epoch = gates, gates.epoch

	began, wall := time.Now(), c.Now()
	bids := c.grant(ctx, c.chooseBids(began, wall), began)
	for _, b := range bids {
		if b.bound == ByConcurrency && b.account.slots == 0 {
			// Other workers hold all of the sender's slots, and keep them for as long as its other lanes have mail.
			c.invite(ctx, b.turn)
		}
	}
	bids = slices.DeleteFunc(bids, func(b bid) bool { return b.mails == 0 })

	// Collected after the room was counted, so the bound on unrecorded claims holds.
	c.tray.mu.Lock()
	c.unrecorded, c.tray.finished = append(c.unrecorded, c.tray.finished...), nil
	outage := c.tray.health.outage
	c.tray.mu.Unlock()
	c.alertOutage(ctx, outage, began)
	if len(bids) == 0 && len(c.unrecorded) == 0 && began.Sub(c.renewed) < renewEvery {
		return nil
	}

	exchange := Exchange{Lease: c.lease, Now: c.Now(), Day: domain.DateOf(wall, c.Settings.Zone), Results: c.results()}
	for _, b := range bids {
		exchange.Requests = append(exchange.Requests, ClaimRequest{
			Lane: b.turn.lane.ID, From: b.turn.cursor, Mails: b.mails, Sender: b.account.sender, Rank: b.turn.lane.Class.Rank(),
			SenderLimit: b.account.DailyLimit, TransportLimit: c.limits.DailyLimit, Reserve: c.limits.Reserve,
		})
	}
	limited, cancel := context.WithTimeout(ctx, claimLife)
	answer, err := c.Claims.Exchange(limited, exchange)
	cancel()
	if err != nil {
		c.distrustLease(exchange.Requests)
		return fmt.Errorf("record and claim mail: %w", err)
	}
	c.renewed, c.epoch = began, answer.Epoch
	for _, p := range c.unrecorded {
		c.Meter.Recorded(c.name, p.result)
	}
	c.unrecorded = nil

	for i, claim := range answer.Claims {
		c.load(ctx, bids[i], claim, began, wall)
		c.advance(ctx, bids[i], claim, wall)
	}
	enqueueWakes(ctx, c.Waker, answer.Wakes, c.Now, c.Log)
	return nil
}

// results also moves a lane's cursor back to mail that keeps its place.
func (c *courier) results() []Result {
	results := make([]Result, len(c.unrecorded))
	for i, p := range c.unrecorded {
		results[i] = p.result
		if p.result.Status != Queued {
			continue
		}
		if t := c.turnOf(p.lane); t != nil && p.from.before(t.cursor) {
			t.cursor, t.wait = p.from, wait{}
		}
	}
	return results
}

// load puts claimed mail on the tray.
func (c *courier) load(ctx context.Context, b bid, claim Claim, began, wall time.Time) {
	parcels := make([]*parcel, len(claim.Mails))
	for i, mail := range claim.Mails {
		parcels[i] = &parcel{
			Claimed: mail, lane: b.turn.lane, from: b.turn.cursor, account: b.account,
			closes: earliest(b.closes, mail.ExpiresAt),
		}
	}
	c.screen(ctx, parcels, wall)

	t, now := c.tray, time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	lapses := began.Add(claimLife)
	if !b.account.Rate.IsZero() || !c.limits.Rate.IsZero() {
		lapses = earliest(lapses, now.Add(grantLife))
	}
	b.account.unused += b.mails - len(parcels)
	for _, p := range parcels {
		p.claimed, p.lapses = now, lapses
		switch {
		case p.Attempts > 0 && t.has(p.ID):
			// It was queued again by its policy while the first try was on the wire. That try's result now counts.
			b.account.unused++
		case p.result.Status != "":
			t.finish(p, p.result, now)
		default:
			t.add(p)
		}
	}
	if b.account.unused > 0 {
		b.turn.wait, c.paced = wait{}, [ranks]wait{}
	}
	if c.closing || now.Before(t.health.outage.until) {
		t.recallAll(now)
	}
	t.summon(now)
}

// advance ends a lane's turn, or moves it on.
func (c *courier) advance(ctx context.Context, b bid, claim Claim, wall time.Time) {
	t, tomorrow := b.turn, c.Settings.tomorrow(wall)
	switch claim.Stop {
	case StopEmpty:
		c.endTurn(t, Hold{})
	case StopSenderLimit:
		c.endTurn(t, c.gates.hold(HeldByDailyLimit, tomorrow, "%s", senderLimitReason(t.lane.Sender, t.sender)))
	case StopTransportLimit:
		c.endTurn(t, c.gates.hold(HeldByDailyLimit, tomorrow, "%s", transportLimitReason(c.name, c.limits, t.lane.Class)))
	case StopKept:
		c.endTurn(t, c.gates.hold(HeldByDailyLimit, wall.Add(shortWait), "what is left of the daily limit goes to more urgent mail first"))
	default:
		if len(claim.Mails) > 0 {
			t.cursor = claim.Next
		}
		t.expected = claim.Waiting - len(claim.Mails)
		c.toBack(t)
		if b.bound == Unbound && t.expected >= c.limits.Connections {
			c.invite(ctx, t)
		}
	}
}

// invite asks the other workers to help with a lane whose task runs here.
func (c *courier) invite(ctx context.Context, t *turn) {
	if t.done == nil || time.Since(t.invited) < inviteEvery {
		return
	}
	t.invited = time.Now()
	lane := *t.lane
	lane.Head, lane.Waiting, lane.Epoch = t.cursor, t.expected, c.epoch
	ctx, cancel := context.WithTimeout(ctx, retryAfter)
	defer cancel()
	if err := c.Peers.Invite(ctx, Invitation{From: c.Worker, Lane: lane}); err != nil {
		c.Log.WarnContext(ctx, "cannot ask other workers for help", "lane", lane.ID, "error", err)
	}
}

func senderLimitReason(name string, sender Sender) string {
	return fmt.Sprintf("sender %s has reached its daily limit of %d", name, sender.DailyLimit)
}

func transportLimitReason(name string, limits TransportLimits, class Class) string {
	reason := fmt.Sprintf("transport %s has reached its daily limit of %d", name, limits.DailyLimit)
	if limits.Reserve > 0 && class != Transactional {
		reason += fmt.Sprintf(", less %d reserved for transactional mail", limits.Reserve)
	}
	return reason
}
