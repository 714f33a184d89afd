package main

import (
	"slices"
	"time"
)

const (
	mailMovesWithin = 20 * time.Second
	runsMoveWithin  = 30 * time.Second
)

// checkMailRecovery takes each stream that no gate holds, so that one lane cannot hide another that is stuck.
func (v *verdict) checkMailRecovery(e *evidence, book ledger) {
	type lane struct{ sender, class string }
	for _, i := range e.incidents {
		waiting, next := map[lane]bool{}, map[lane]time.Time{}
		for _, a := range book {
			if len(a.mails) != 1 || len(a.arrivals) == 0 {
				continue
			}
			m, at := a.mails[0], a.arrivals[0].began
			if m.Sender != shop && m.Sender != news || at.Before(i.ended) {
				continue
			}
			l := lane{m.Sender, m.Class}
			// Mail that had a failed attempt waits for its retry, not for the recovery.
			waiting[l] = waiting[l] || m.Created.Before(i.ended) && m.Attempts <= 1
			if first, found := next[l]; !found || at.Before(first) {
				next[l] = at
			}
		}
		for l, at := range next {
			if !waiting[l] {
				continue
			}
			took := at.Sub(i.ended)
			v.slowestMail.note(took, i.name)
			if took > mailMovesWithin {
				v.breach(mailMoves, "%s mail of %s moved %.1fs after %s ended at %s", l.class, l.sender, took.Seconds(), i.name, clock(i.ended))
			}
		}
	}
}

// checkRunRecovery times the purge's next batch after each fault, and the start of each run.
func (v *verdict) checkRunRecovery(e *evidence) {
	note := func(took time.Duration, what, after string) {
		v.slowestRun.note(took, after)
		if took > runsMoveWithin {
			v.breach(runsMove, "%s %.1fs after %s", what, took.Seconds(), after)
		}
	}
	for _, i := range e.incidents {
		if n := slices.IndexFunc(e.deletions, func(d deletion) bool { return d.Table == "products" && d.At.After(i.ended) }); n >= 0 {
			note(e.deletions[n].At.Sub(i.ended), "the purge went on", i.name)
		}
	}
	for _, r := range e.runs {
		if r.Started == nil {
			continue
		}
		from, after := r.Due, "its tick"
		for _, i := range e.incidents {
			if i.began.Before(r.Due.Add(faultSlot)) && i.began.Before(*r.Started) && i.ended.After(from) {
				from, after = i.ended, i.name
			}
		}
		note(r.Started.Sub(from), "the run of "+r.Schedule+" for "+clock(r.Due)+" started", after)
	}
}
