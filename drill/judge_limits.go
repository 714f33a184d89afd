package main

import (
	"slices"
	"time"
)

const (
	throttleSpan = 5 * time.Second
	// windowTolerance is the way from a worker's last look at the clock to the relay, on a busy machine.
	windowTolerance = 2 * time.Second
)

// checkLimits counts at the relay. A sender's limits do not apply to transactional mail.
func (v *verdict) checkLimits(e *evidence, book ledger) {
	starts := map[string][]time.Time{}
	for _, a := range e.arrivals {
		if book[a.recipient].offer.Class != transactional {
			starts[a.sender] = append(starts[a.sender], a.began)
		}
	}
	for sender, limit := range e.limits.perDay {
		if len(starts[sender]) > limit {
			v.breach(dailyLimit, "%s sent %d mails under a limit of %d", sender, len(starts[sender]), limit)
		}
	}
	for sender, rate := range e.limits.perSecond {
		// A burst is a second's worth at most, besides what a stalled connection held back.
		allowed := rate*(int(throttleSpan.Seconds())+1) + workers*connections
		if most := mostWithin(starts[sender], throttleSpan); most > allowed {
			v.breach(throttle, "%s sent %d mails within %v at %d/s", sender, most, throttleSpan, rate)
		}
	}
}

// checkWindow excuses one mail a connection, and only if a fault was holding up the wire as the window closed.
func (v *verdict) checkWindow(e *evidence) {
	closes, excused := e.limits.windowCloses, 0
	for _, a := range e.arrivals {
		if a.sender != office || a.began.Sub(closes) < windowTolerance {
			continue
		}
		if excused < workers*connections && slices.ContainsFunc(e.incidents, func(i incident) bool {
			return i.delaysWire && i.began.Before(closes) && a.began.Sub(i.ended) < windowTolerance
		}) {
			excused++
			continue
		}
		v.breach(window, "mail to %s started %v after the window closed", a.recipient, a.began.Sub(closes).Round(time.Millisecond))
	}
}
