package email

import "time"

const (
	maxPause = 10 * time.Second
	// alertAfter spares operators the outages that end by themselves.
	alertAfter = time.Minute
	// forgetAfter is the quiet after which a failure starts a new outage.
	forgetAfter = 5 * time.Minute
)

// relayHealth is one worker's view of a transport. In an outage the transport pauses and
// then tries a single mail, so that the backlog spends no attempts and does not turn unknown.
type relayHealth struct {
	lastAnswer time.Time
	// silences counts mails without an answer since the last one that had one.
	silences int
	outage   outage
}

// outage is zero while the transport works.
type outage struct {
	since, until time.Time
	pause        time.Duration
	reason       string
	refused      bool
}

func (o outage) active() bool { return !o.since.IsZero() }

// worthAnAlert needs a recent failure, because the mail may since have left through another worker.
func (o outage) worthAnAlert(now time.Time) bool {
	return now.Before(o.until.Add(2*renewEvery)) && (o.refused || o.until.Sub(o.since) >= alertAfter)
}

// observe takes in an outcome, and reports whether it starts a pause. Connections
// that the relay closed while they were idle can explain up to tolerance silences.
func (h *relayHealth) observe(outcome Outcome, tolerance int, now time.Time) bool {
	switch outcome.Verdict {
	case Unavailable:
		return h.fail(outcome.Reason, outcome.Refused, outcome.RetryAfter, now)
	case Interrupted, InDoubt:
		h.silences++
		return (h.silences > tolerance || h.outage.active()) && h.fail(outcome.Reason, false, 0, now)
	default:
		h.lastAnswer, h.silences = now, 0
		// Mail that was on the wire when a pause began does not end it.
		if now.After(h.outage.until) {
			h.outage = outage{}
		}
		return false
	}
}

func (h *relayHealth) fail(reason string, refused bool, retryAfter time.Duration, now time.Time) bool {
	o := &h.outage
	if now.Before(o.until) {
		return false
	}
	if !o.active() || now.Sub(o.until) > forgetAfter {
		*o = outage{since: now}
	}
	o.pause = min(max(2*o.pause, time.Second), maxPause)
	o.until, o.reason, o.refused = now.Add(max(o.pause, min(retryAfter, time.Hour))), reason, refused
	return true
}

func (h *relayHealth) works(now time.Time) bool {
	return now.Sub(h.lastAnswer) < time.Minute
}
