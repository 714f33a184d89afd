package email

import (
	"slices"
	"sync"
	"time"
)

const (
	// claimsPerConnection bounds the mail that a crash can leave unknown.
	claimsPerConnection = 4
	// slowFor is how long a sender claims nothing ahead after its mail spent half its life waiting for a connection.
	slowFor = 10 * time.Second
	ranks   = 3
	// maxCarried is the large content on the wire at which no further mail starts. Each mail takes several times its size in memory.
	maxCarried = 64 << 20

	// With a relay that answers within quickSend, a few connections with full pipelines cost fewer
	// system calls than many that each start and drain. Mail waits for them up to quickWait.
	quickSend  = time.Millisecond
	quickWait  = 20 * time.Millisecond
	quickShare = 12
)

// parcel is a claimed mail inside a worker.
type parcel struct {
	Claimed
	lane    *Lane
	from    Cursor
	account *account
	// claimed and lapses are on the monotonic clock; closes is on the injected one.
	claimed, lapses time.Time
	closes          time.Time
	started         time.Time
	outgoing        *Outgoing
	result          Result
}

// accountKey keeps a sender's transactional mail apart, since the sender's limits do not hold it.
type accountKey struct {
	sender        string
	transactional bool
}

// account is what one worker holds for one sender.
type account struct {
	accountKey
	Sender
	// slots is how many connections may carry its mail, and busy how many do.
	slots, busy int
	// held counts unfinished parcels, and ready those of them that wait for a connection.
	held, ready int
	// unused is what the throttles are to get back.
	unused    int
	renewed   time.Time
	slowUntil time.Time
}

// tray is where a courier, which claims and records, meets its carriers, which send.
// Times here are monotonic.
type tray struct {
	connections int
	// nudge wakes the courier.
	nudge chan struct{}

	mu       sync.Mutex
	held     map[int64]*parcel
	ready    [ranks][]*parcel
	finished []*parcel
	// finishedAt is when the first of finished came; at enough of them the courier wants to know.
	finishedAt time.Time
	enough     int
	accounts   map[accountKey]*account
	health     relayHealth

	// idle carriers are a stack, so that light traffic keeps to few connections.
	idle                            []*carrier
	summoned, connecting, connected int
	// sending counts the carriers that carry mail, and quickAt is when one was last answered quickly.
	sending int
	quickAt time.Time
	// carried sums the BodyBytes of their mail.
	carried int
}

func newTray(connections int) *tray {
	return &tray{
		connections: connections, nudge: make(chan struct{}, 1),
		held: map[int64]*parcel{}, accounts: map[accountKey]*account{},
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// The methods below need t.mu held.

func (t *tray) account(lane LaneKey, sender Sender) *account {
	key := accountKey{lane.Sender, lane.Class == Transactional}
	a := t.accounts[key]
	if a == nil {
		a = &account{accountKey: key, Sender: sender}
		if key.transactional {
			a.Sender = Sender{From: sender.From}
		}
		t.accounts[key] = a
	}
	return a
}

// room is how many more mails the transport may claim.
func (t *tray) room() int {
	if t.health.outage.active() {
		return 1 - len(t.held)
	}
	return claimsPerConnection*t.connections - len(t.held)
}

// width is how many connections the account can ever use here.
func (t *tray) width(a *account) int {
	if a.Concurrency == 0 {
		return t.connections
	}
	return min(t.connections, a.Concurrency)
}

// depth is how many mails the account claims for each connection.
func (a *account) depth(now time.Time) int {
	if now.Before(a.slowUntil) {
		return 1
	}
	return claimsPerConnection
}

// takeable is how many of the account's ready mails could start on further connections.
func (a *account) takeable() int {
	if a.Concurrency == 0 {
		return a.ready
	}
	return max(0, min(a.ready, a.slots-a.busy))
}

func (t *tray) takeable() int {
	n := 0
	for _, a := range t.accounts {
		n += a.takeable()
	}
	return n
}

// has reports whether the mail is here already, under a lease that the sweep took for dead.
func (t *tray) has(id int64) bool {
	return t.held[id] != nil || slices.ContainsFunc(t.finished, func(p *parcel) bool { return p.ID == id })
}

func (t *tray) add(p *parcel) {
	t.held[p.ID] = p
	p.account.held++
	p.account.ready++
	rank := p.lane.Class.Rank()
	t.ready[rank] = append(t.ready[rank], p)
}

// bunchUntil is how long the ready mail is left to few connections.
func (t *tray) bunchUntil() time.Time {
	until := t.quickAt
	for _, queue := range t.ready {
		if len(queue) > 0 && queue[0].claimed.Before(until) {
			until = queue[0].claimed
		}
	}
	return until.Add(quickWait)
}

// summon wakes as many carriers as have something to take.
func (t *tray) summon(now time.Time) {
	if len(t.idle) == 0 || t.carried >= maxCarried {
		return
	}
	n := t.takeable()
	if now.Before(t.bunchUntil()) {
		n = (n+quickShare-1)/quickShare - t.sending
	}
	for ; t.summoned < n && len(t.idle) > 0; t.summoned++ {
		last := len(t.idle) - 1
		t.idle[last].summoned = true
		signal(t.idle[last].wake)
		t.idle = t.idle[:last]
	}
}

// take gives a carrier the most urgent mail that it may send. A carrier that is still
// busy gets one only if no other carrier could start it sooner.
func (t *tray) take(k *carrier, now time.Time) *parcel {
	if t.carried >= maxCarried {
		return nil
	}
	spare := t.summoned + len(t.idle)
	leaveToOthers := len(k.carrying) > 0 && spare > 0 && t.takeable() <= spare && !now.Before(t.bunchUntil())
	for rank, queue := range t.ready {
		for i, p := range queue {
			a, sameSlot := p.account, k.carries(p.account)
			if a.takeable() == 0 && !sameSlot || a.takeable() > 0 && leaveToOthers {
				continue
			}
			if i == 0 {
				queue[0], t.ready[rank] = nil, queue[1:]
			} else {
				t.ready[rank] = slices.Delete(queue, i, i+1)
			}
			t.leaveReady(p, now)
			t.carried += p.BodyBytes
			if !sameSlot {
				a.busy++
			}
			if k.carrying = append(k.carrying, p); len(k.carrying) == 1 {
				t.sending++
			}
			return p
		}
	}
	return nil
}

func (t *tray) leaveReady(p *parcel, now time.Time) {
	p.account.ready--
	if now.Sub(p.claimed) > p.lapses.Sub(now) {
		p.account.slowUntil = now.Add(slowFor)
	}
}

// putDown ends a carrier's hold on a parcel.
func (t *tray) putDown(k *carrier, p *parcel, result Result, now time.Time) {
	k.carrying = slices.DeleteFunc(k.carrying, func(other *parcel) bool { return other == p })
	t.carried -= p.BodyBytes
	if !k.carries(p.account) {
		p.account.busy--
	}
	if len(k.carrying) == 0 {
		t.sending--
	}
	t.finish(p, result, now)
}

func (t *tray) finish(p *parcel, result Result, now time.Time) {
	if t.held[p.ID] == p {
		delete(t.held, p.ID)
		p.account.held--
	}
	if result.Cost != AnAttempt {
		// The relay never judged it. Without the refund, a slow throttle would lose a whole interval to a slow connect.
		p.account.unused++
	}
	result.Reason = storable(result.Reason, 1000)
	p.result = result
	if t.finished = append(t.finished, p); len(t.finished) == 1 {
		t.finishedAt = now
	}
	if len(t.finished) == 1 || len(t.finished) == t.enough || len(t.held) == 0 {
		signal(t.nudge)
	}
}

// recall releases the ready mail that would lapse by the given moment.
func (t *tray) recall(by, now time.Time) {
	for rank := range t.ready {
		t.ready[rank] = slices.DeleteFunc(t.ready[rank], func(p *parcel) bool {
			if p.lapses.After(by) {
				return false
			}
			t.leaveReady(p, now)
			t.finish(p, release(p.ID), now)
			return true
		})
	}
}

func (t *tray) recallAll(now time.Time) {
	t.recall(now.Add(claimLife), now)
}
