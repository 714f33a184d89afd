package email

import (
	"context"
	"time"

	"github.com/haru/haru/domain"
)

const (
	// Slack is how far ahead of its even pace a throttle may run, so that a late caller loses nothing.
	Slack = 100 * time.Millisecond
	// grantLife is how long a throttled mail may take from its claim to its start.
	// With Slack it stays under a second, which bounds any burst to one second's worth.
	grantLife = 700 * time.Millisecond
	// claimLife is the same for other mail. It is well inside what an exchange leaves of the lease.
	claimLife = LeaseTime / 2
)

// Limiter holds throttles and concurrency across all workers.
type Limiter interface {
	// Grant answers all asks in one atomic step, in order.
	Grant(ctx context.Context, request GrantRequest) ([]Grant, error)
}

// GrantRequest is one worker's asks on one transport.
type GrantRequest struct {
	// Holder names the worker's share of the concurrency. With Serial it makes a repeated call harmless.
	Holder, Serial int64
	Transport      string
	Rate           domain.Rate
	Asks           []Ask
}

// Ask is about one sender. With no Mails it only renews, shrinks or refunds.
type Ask struct {
	Sender      string
	Rank        int
	Rate        domain.Rate
	Concurrency int

	// Mails is how many are wanted, and Unused how many of an earlier grant were not sent.
	Mails, Unused int
	// A slot is one connection's right to carry the sender's mail.
	// KeepSlots are in use and stay held whatever the answer; MaxSlots is as many as could be used.
	KeepSlots, MaxSlots int
	// Held mails are claimed already; with the granted ones they come to PerSlot for each slot at most.
	Held, PerSlot int
}

// Grant is the answer to an Ask.
type Grant struct {
	Mails, Slots int
	// Bound is the limit that cut the grant short, if one did, and Wait is when to ask again.
	Bound Bound
	Wait  time.Duration
}

// Bound is one of the limits that a Limiter holds.
type Bound int

// The bounds. The Redis function knows them by these numbers.
const (
	Unbound Bound = iota
	BySenderRate
	ByTransportRate
	ByConcurrency
)

// burst is one more than a rate can grant at once. Asking for it shows the limiter that more mail waits.
func burst(rate domain.Rate) int {
	if rate.IsZero() {
		return MaxBatch
	}
	return int(Slack/rate.Interval()) + 2
}
