package email

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/haru/haru/domain"
)

// indefinitely is how long a lane sleeps when only an operator can free it. Any change wakes it sooner.
const indefinitely = 24 * time.Hour

// Rules is what operators change while haru runs.
type Rules struct {
	// Epoch grows with each change.
	Epoch  int64
	Days   []domain.DayChange
	Pauses []Pause
}

// Pause holds a sender's mail until it is resumed.
type Pause struct {
	Sender           string    `json:"sender"`
	TransactionalToo bool      `json:"transactional_too"`
	Since            time.Time `json:"since"`
}

// RuleSource reads the current Rules.
type RuleSource interface {
	Rules(ctx context.Context) (Rules, error)
}

// gates is the settings under one epoch's rules: the pre-checks that need no counter.
type gates struct {
	Settings
	epoch  int64
	stamp  string
	pauses map[string]Pause
}

func newGates(settings Settings, rules Rules) *gates {
	g := &gates{
		Settings: settings, epoch: rules.Epoch, pauses: map[string]Pause{},
		stamp: settings.Fingerprint + ":" + strconv.FormatInt(rules.Epoch, 10),
	}
	g.Calendars = settings.Calendars.WithChanges(rules.Days)
	for _, pause := range rules.Pauses {
		g.pauses[pause.Sender] = pause
	}
	return g
}

// check says what holds the lane at now or, if nothing does, when mail claimed now may start at the latest.
func (g *gates) check(lane LaneKey, now time.Time) (hold Hold, closes time.Time) {
	if _, known := g.Senders[lane.Sender]; !known {
		return g.hold(HeldBySettings, now.Add(indefinitely), "sender %s is not in haru.yaml", lane.Sender), closes
	}
	if pause, paused := g.pauses[lane.Sender]; paused && (lane.Class != Transactional || pause.TransactionalToo) {
		return g.hold(HeldByPause, now.Add(indefinitely), "sender %s is paused", lane.Sender), closes
	}
	calendar, err := g.Calendars.Lookup(lane.Calendar)
	if err != nil {
		return g.hold(HeldBySettings, now.Add(indefinitely), "calendar %s is not in haru.yaml", lane.Calendar), closes
	}
	window := domain.DecideSendWindow(now, calendar)
	if !window.Open {
		return g.hold(HeldByWindow, window.Until, "calendar %s is closed: %s", lane.Calendar, window.Reason), closes
	}
	// A claim is charged to today, so it must also leave today.
	return Hold{}, earliest(window.Until, g.tomorrow(now))
}

// extend moves the end of a daily limit's hold out of a closed window, so that it tells when mail really leaves.
func (g *gates) extend(hold Hold, lane LaneKey) Hold {
	if hold.Kind != HeldByDailyLimit {
		return hold
	}
	if then, _ := g.check(lane, hold.Until); then.Kind == HeldByWindow {
		hold.Until = then.Until
	}
	return hold
}

func (g *gates) hold(kind HoldKind, until time.Time, format string, args ...any) Hold {
	return Hold{Kind: kind, Until: until, Reason: fmt.Sprintf(format, args...), Stamp: g.stamp}
}

// tomorrow is when daily limits start afresh.
func (s Settings) tomorrow(now time.Time) time.Time {
	return domain.DateOf(now, s.Zone).AddDays(1).Start(s.Zone)
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// gatekeeper keeps the gates of the latest epoch that the record has mentioned.
type gatekeeper struct {
	settings Settings
	source   RuleSource

	mu      sync.Mutex
	current *gates
}

func (k *gatekeeper) at(ctx context.Context, epoch int64) (*gates, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// Not "older than": a restored database counts its epochs again.
	if k.current == nil || k.current.epoch != epoch {
		ctx, cancel := context.WithTimeout(ctx, claimLife)
		defer cancel()
		rules, err := k.source.Rules(ctx)
		if err != nil {
			return nil, fmt.Errorf("read calendar changes and pauses: %w", err)
		}
		k.current = newGates(k.settings, rules)
	}
	return k.current, nil
}
