package main

import (
	"slices"
	"strings"
	"time"
)

const (
	// claimsPerWorker is the promise of at most four unknown mails for each connection.
	claimsPerWorker = 4 * connections
	// taskLife is the longest that a task can be in Redis without being recorded.
	taskLife = 2 * time.Minute
)

// ledger puts side by side, for each recipient, what was offered, recorded and received.
type ledger map[string]*account

type account struct {
	offer    message
	mails    []recordedMail
	arrivals []arrival
	unknowns int
}

func newLedger(e *evidence) ledger {
	book := ledger{}
	of := func(recipient string) *account {
		if book[recipient] == nil {
			book[recipient] = &account{}
		}
		return book[recipient]
	}
	for _, offer := range e.offers {
		of(offer.To).offer = offer
	}
	for _, m := range e.mails {
		of(m.Recipient).mails = append(of(m.Recipient).mails, m)
	}
	for _, a := range e.arrivals {
		of(a.recipient).arrivals = append(of(a.recipient).arrivals, a)
	}
	for _, u := range e.unknowns {
		of(u.Recipient).unknowns++
	}
	return book
}

func (a *account) count(status string) (n int) {
	for _, m := range a.mails {
		if m.Status == status {
			n++
		}
	}
	return n
}

// checkOffers wants each acknowledged mail recorded once, and finished unless a gate explains why not.
func (v *verdict) checkOffers(e *evidence, book ledger) {
	for _, offer := range e.offers {
		mails := book[offer.To].mails
		if len(mails) == 0 {
			v.breach(noneLost, "%s was acknowledged and is not recorded", offer.Key)
		} else if len(mails) > 1 {
			v.breach(recordIsTrue, "%s is recorded %d times", offer.Key, len(mails))
		}
	}
	// An unknown outcome keeps its charge, since the mail may have left.
	charged := 0
	for _, a := range book {
		if a.offer.Sender == capped {
			charged += a.count("sent") + a.unknowns
		}
	}
	for _, m := range e.mails {
		switch m.Status {
		case "sent", "unknown":
		case "queued", "sending":
			held := m.Sender == office || m.Sender == capped && charged >= e.limits.perDay[capped]
			if m.Created.Before(e.ended) && (!held || m.Status == "sending") {
				v.breach(noneStuck, "%s of %s is still %s: %s", m.Key, m.Sender, m.Status, m.Reason)
			}
		default:
			if offer := book[m.Recipient].offer; m.Recipient == tickRecipient || offer.To != "" && offer.deliverable() {
				v.breach(noneLost, "%s could have been sent but is %s: %s", m.Key, m.Status, m.Reason)
			}
		}
	}
}

func (v *verdict) checkVanished(e *evidence) {
	for _, task := range e.vanished {
		if !slices.ContainsFunc(e.incidents, func(i incident) bool {
			return i.losesTasks && task.enqueued.Before(i.ended) && i.began.Sub(task.enqueued) < taskLife
		}) {
			v.breach(noneLost, "the task enqueued at %s left Redis unrecorded, although Redis lost nothing then", clock(task.enqueued))
		}
	}
}

func (v *verdict) checkArrivals(_ *evidence, book ledger) {
	for recipient, a := range book {
		arrived, sent, allowed := len(a.arrivals), a.count("sent"), max(1, len(a.mails))
		if arrived > allowed {
			v.repeats++
		}
		if a.offer.OnUnknown == "resend" && a.unknowns > 0 {
			allowed++
		}
		switch {
		case arrived > allowed:
			v.breach(noneTwice, "%s got %d mails; on_unknown is %q and it was unknown %d time(s)", recipient, arrived, a.offer.OnUnknown, a.unknowns)
		case arrived > 1 && len(a.mails) == 1 && a.arrivals[0].messageID != a.arrivals[1].messageID:
			v.breach(noneTwice, "%s got its mail again under another Message-ID", recipient)
		case arrived < sent:
			v.breach(noneLost, "%s has %d mail(s) recorded as sent and got %d", recipient, sent, arrived)
		case arrived > sent+a.unknowns:
			v.breach(recordIsTrue, "%s got mail that is recorded as neither sent nor unknown", recipient)
		}
		if a.count("unknown") > a.unknowns {
			v.breach(fewUnknown, "mail to %s is unknown, and its history does not say why", recipient)
		}
	}
}

// checkUnknowns charges each unknown outcome to a fault that can cause it and has not used up its bound.
func (v *verdict) checkUnknowns(e *evidence, book ledger) {
	type cause struct{ incident, pid int }
	used := map[cause]int{}
	charge := func(c cause, bound int) bool {
		if used[c] >= bound {
			return false
		}
		used[c]++
		v.unknownBy[e.incidents[c.incident].name]++
		return true
	}
	explain := func(u unknownOutcome) bool {
		orphaned := strings.Contains(u.Reason, "stopped answering")
		if !orphaned && strings.HasPrefix(u.Recipient, poisonMark) {
			v.unknownBy["poison"]++
			return book[u.Recipient].unknowns <= 2
		}
		for n, i := range slices.Backward(e.incidents) {
			if u.At.Before(i.began) {
				continue
			}
			for _, pid := range i.silenced {
				if strings.Contains(u.Reason, pidMark(pid)) && charge(cause{n, pid}, claimsPerWorker) {
					return true
				}
			}
			if orphaned && i.partitions && u.At.Sub(i.ended) < runsMoveWithin && charge(cause{n, 0}, workers*claimsPerWorker) ||
				!orphaned && u.At.Sub(i.ended) < relayTimeout && charge(cause{n, 0}, i.cuts) {
				return true
			}
		}
		return false
	}
	for _, u := range e.unknowns {
		if !explain(u) {
			v.breach(fewUnknown, "%s at %s: no fault explains it, or too many: %s", u.Recipient, clock(u.At), u.Reason)
		}
	}
}
