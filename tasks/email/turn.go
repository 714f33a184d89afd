package email

import (
	"slices"
	"time"
)

const (
	// turnTime is how long a busy lane is served before its task makes way for a successor.
	turnTime = 5 * time.Second
	// shortWait is the longest wait that is spent in a handler rather than in the queue.
	shortWait = 2 * time.Second
)

// turn is a lane's leave to claim mail through a courier. Its claimed mail may outlast it.
type turn struct {
	lane   *Lane
	sender Sender
	// done is nil for a guest: a worker that helps with a lane whose task runs elsewhere.
	done chan Hold

	cursor Cursor
	// expected is how many mails the lane is thought to have left, so that it asks for no more.
	expected      int
	ends, invited time.Time
	wait          wait
}

// wait is a limit's "not yet", on the monotonic clock.
type wait struct {
	until  time.Time
	kind   HoldKind
	reason string
}

// join hands the courier a turn. It may be called from any goroutine.
func (c *courier) join(lane Lane, done chan Hold) {
	t := &turn{
		lane: &lane, sender: c.Settings.Senders[lane.Sender], done: done,
		cursor: lane.Head, expected: lane.Waiting, ends: time.Now().Add(turnTime),
	}
	c.tray.mu.Lock()
	defer c.tray.mu.Unlock()
	if c.closing {
		t.end(Hold{})
		return
	}
	c.arrivals = append(c.arrivals, t)
	signal(c.tray.nudge)
}

func (t *turn) end(hold Hold) {
	if t.done != nil {
		t.done <- hold
	}
}

func (c *courier) eachTurn(yield func(*turn) bool) {
	for _, queue := range c.turns {
		for _, t := range queue {
			if !yield(t) {
				return
			}
		}
	}
}

func (c *courier) turnOf(lane *Lane) *turn {
	for _, t := range c.turns[lane.Class.Rank()] {
		if t.lane.ID == lane.ID {
			return t
		}
	}
	return nil
}

// admit takes in the arrivals, keeping one turn for each lane. It needs the tray's lock.
func (c *courier) admit(now time.Time) {
	for _, t := range c.arrivals {
		c.epoch = max(c.epoch, t.lane.Epoch)
		if old := c.turnOf(t.lane); old != nil && t.done == nil {
			if old.done == nil {
				old.ends = now.Add(turnTime)
			}
			continue
		} else if old != nil {
			c.endTurn(old, Hold{})
		}
		rank := t.lane.Class.Rank()
		c.turns[rank] = append(c.turns[rank], t)
	}
	c.arrivals = nil
}

// dismiss ends the turns that are over or would wait long. It needs the tray's lock.
func (c *courier) dismiss(now time.Time) {
	if c.closing {
		c.tray.recallAll(now)
	}
	for rank := range c.turns {
		c.turns[rank] = slices.DeleteFunc(c.turns[rank], func(t *turn) bool {
			w := c.waitOf(t)
			if !c.closing && now.Before(t.ends) && w.until.Sub(now) <= shortWait && (w.kind != HeldByTransport || !w.until.After(now)) {
				return false
			}
			t.end(c.holdFor(w, now))
			return true
		})
	}
}

// waitOf is the latest of the waits that bind a turn. It needs the tray's lock.
func (c *courier) waitOf(t *turn) wait {
	w := t.wait
	if paced := c.paced[t.lane.Class.Rank()]; paced.until.After(w.until) {
		w = paced
	}
	if o := c.tray.health.outage; o.until.After(w.until) {
		w = wait{o.until, HeldByTransport, "transport " + c.name + " is paused: " + o.reason}
	}
	if c.limiterRest.After(w.until) {
		w = wait{until: c.limiterRest}
	}
	return w
}

func (c *courier) holdFor(w wait, now time.Time) Hold {
	if w.kind == "" || c.gates == nil || now.Sub(w.until) > time.Second {
		return Hold{}
	}
	return c.gates.hold(w.kind, c.Now().Add(w.until.Sub(now)), "%s", w.reason)
}

func (c *courier) endTurn(t *turn, hold Hold) {
	c.removeTurn(t)
	t.end(hold)
}

func (c *courier) removeTurn(t *turn) {
	rank := t.lane.Class.Rank()
	c.turns[rank] = slices.DeleteFunc(c.turns[rank], func(other *turn) bool { return other == t })
}

// toBack lets the other lanes of its rank go before a turn that has been served.
func (c *courier) toBack(t *turn) {
	c.removeTurn(t)
	rank := t.lane.Class.Rank()
	c.turns[rank] = append(c.turns[rank], t)
}

// endTurns sends every lane back to the queue for a second, where another worker may do better.
func (c *courier) endTurns() {
	c.tray.mu.Lock()
	c.admit(time.Now())
	c.tray.mu.Unlock()
	for t := range c.eachTurn {
		t.end(Hold{Until: c.Now().Add(time.Second)})
	}
	c.turns = [ranks][]*turn{}
}
