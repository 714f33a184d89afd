package main

import (
	"slices"
	"strings"
	"time"
)

// checkTicks wants one run for every minute, unless the run before was still going and says that it was.
func (v *verdict) checkTicks(e *evidence) {
	for _, schedule := range scheduleNames() {
		for tick := e.began.Truncate(time.Minute).Add(time.Minute); tick.Before(e.ended); tick = tick.Add(time.Minute) {
			runs, overlapped := 0, false
			for _, r := range e.runs {
				if r.Schedule != schedule {
					continue
				}
				if r.Tick && r.Due.Truncate(time.Minute).Equal(tick) {
					runs++
				}
				overlapped = overlapped || r.Overlapped > 0 && r.Due.Before(tick) && (r.Finished == nil || r.Finished.After(tick))
			}
			if runs > 1 || runs == 0 && !overlapped {
				v.breach(oneRunATick, "%s has %d runs for %s", schedule, runs, clock(tick))
			}
		}
	}
}

func (v *verdict) checkRuns(e *evidence) {
	ticks, mails := 0, 0
	for _, r := range e.runs {
		if !r.Due.Before(e.ended) {
			continue
		}
		ended := r.Status == "ok"
		if r.Schedule == throws {
			ended = r.Status == "failed" && strings.Contains(r.Error, "on purpose")
		}
		if !ended {
			v.breach(runsEnd, "the run of %s for %s is %s: %s", r.Schedule, clock(r.Due), r.Status, r.Error)
		}
		if r.Schedule == tickMail {
			ticks++
		}
	}
	for _, m := range e.mails {
		if m.Recipient == tickRecipient && m.Created.Before(e.ended) {
			mails++
		}
	}
	if mails != ticks {
		v.breach(exactTotals, "%d runs of %s made %d mails", ticks, tickMail, mails)
	}
}

// checkLock reads from the table's trigger how often the slow scripts took turns.
// The lock can change hands only when a worker takes up a run.
func (v *verdict) checkLock(e *evidence) {
	claims, turns, last := 0, 0, 0
	for _, r := range e.runs {
		if r.Schedule == slowA || r.Schedule == slowB {
			claims += r.Claims
		}
	}
	for _, d := range e.deletions {
		if d.Table == "carts" && d.Rows != last {
			turns, last = turns+1, d.Rows
		}
	}
	if turns > claims {
		v.breach(noOverlap, "the batches of %s and %s alternate %d times in %d attempts", slowA, slowB, turns, claims)
	}
}

func (v *verdict) checkRows(e *evidence) {
	if e.stayingLeft != e.stayingRows {
		v.breach(rightRows, "%d of the %d rows that must stay are left", e.stayingLeft, e.stayingRows)
	}
	if e.expiredLeft > 0 {
		v.breach(rightRows, "%d expired rows are left", e.expiredLeft)
	}
	for table, schedules := range map[string][]string{"products": {purge}, "carts": {slowA, slowB}} {
		deleted, reported := 0, 0
		for _, d := range e.deletions {
			if d.Table == table {
				deleted += d.Rows
			}
		}
		for _, r := range e.runs {
			if slices.Contains(schedules, r.Schedule) {
				reported += r.Deleted
			}
		}
		if deleted != reported {
			v.breach(exactTotals, "%d rows were deleted from %s, and the runs report %d", deleted, table, reported)
		}
	}
	for _, r := range e.runs {
		if (r.Schedule == slowA || r.Schedule == slowB) && r.Status == "ok" && r.Deleted != slowRows {
			v.breach(exactTotals, "the run of %s for %s deleted %d rows under max_rows %d", r.Schedule, clock(r.Due), r.Deleted, slowRows)
		}
	}
}
