package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// at counts seconds from a full minute.
func at(second float64) time.Time {
	return time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC).Add(time.Duration(second * float64(time.Second)))
}

const (
	logLine  = `{"time":"2027-01-04T12:00:05Z","msg":"starting"}` + "\n"
	orphaned = "unknown: worker pod:41:abcd stopped answering while it held this mail"
	hungUp   = "unknown: no answer after the final dot"
)

// add offers and records a mail, which arrives at each of the seconds.
func (e *evidence) add(key, sender, onUnknown, status string, arrivals ...float64) {
	offer := newMessage(key, stream{sender: sender, class: "business"}, onUnknown)
	e.offers = append(e.offers, offer)
	e.mails = append(e.mails, recordedMail{Key: key, Recipient: offer.To, Sender: sender, Class: offer.Class, Status: status, Attempts: 1, Created: at(2)})
	for _, second := range arrivals {
		e.arrivals = append(e.arrivals, arrival{sender: sender, recipient: offer.To, messageID: key, began: at(second)})
	}
}

func (e *evidence) doubt(key, reason string, second float64) {
	e.unknowns = append(e.unknowns, unknownOutcome{Recipient: key + recipientDomain, Reason: reason, At: at(second)})
}

func (e *evidence) addUnknown(count int, reason string, second float64) {
	for range count {
		key := fmt.Sprint("u", len(e.mails))
		e.add(key, shop, "hold", "unknown")
		e.doubt(key, reason, second)
	}
}

func (e *evidence) runOf(schedule string) *run {
	return &e.runs[slices.IndexFunc(e.runs, func(r run) bool { return r.Schedule == schedule })]
}

// blameless has one of everything that looks bad and is allowed.
func blameless() *evidence {
	e := &evidence{
		began: at(1), ended: at(110), stayingRows: 5, stayingLeft: 5, expiredRows: 20, secrets: []string{"hunter2"},
		limits: limits{perSecond: map[string]int{shop: 1}, perDay: map[string]int{capped: 1}, windowCloses: at(60)},
		incidents: []incident{
			{name: "kill", began: at(10), ended: at(12), silenced: []int{41}},
			{name: "flush", began: at(30), ended: at(31), losesTasks: true, cpu: 0.1},
			{name: "hang-up", began: at(45), ended: at(50), cuts: 1},
		},
		vanished:  []vanishedTask{{enqueued: at(29), mails: 3}},
		deletions: []deletion{{"products", at(55), 10}, {"carts", at(61), 30}, {"carts", at(65), 30}},
		logs:      map[string]string{"worker": logLine},
		gauges:    map[gauge][]float64{{"worker", goroutines}: {10, 50, 90, 90, 95, 90, 300, 90, 90, 95, 300, 90}},
		mails:     []recordedMail{{Recipient: tickRecipient, Status: "sent", Created: at(61)}},
		arrivals:  []arrival{{sender: shop, recipient: tickRecipient, began: at(61)}},
	}
	e.deletions = slices.Insert(e.deletions, 0, deletion{"products", at(35), 10})
	e.add("plain", shop, "hold", "sent", 13)
	e.add("resent", shop, "resend", "sent", 9, 25)
	e.doubt("resent", orphaned, 20)
	e.addUnknown(1, hungUp, 46)
	e.add(goneMark+"1", shop, "hold", "failed")
	e.add("in-hours", office, "hold", "sent", 59)
	e.add("after-hours", office, "hold", "queued")
	e.add("in-limit", capped, "hold", "sent", 3)
	e.add("over-limit", capped, "hold", "queued")
	for schedule, deleted := range map[string]int{purge: 20, tickMail: 0, slowA: 30, slowB: 30, throws: 0} {
		e.runs = append(e.runs, run{Schedule: schedule, Status: "ok", Tick: true, Due: at(60), Started: new(at(60)), Finished: new(at(70)), Claims: 1, Deleted: deleted})
	}
	e.runOf(throws).Status, e.runOf(throws).Error = "failed", "Error: on purpose"
	p := e.runOf(purge)
	p.Tick, p.Due, p.Started, p.Overlapped = false, at(1), new(at(1)), 1
	return e
}

func TestJudgePassesWhatIsAllowed(t *testing.T) {
	e := blameless()
	e.addUnknown(claimsPerWorker-1, orphaned, 20)
	if v := judge(e); len(v.breaches) > 0 {
		t.Fatal(v.report(1, e))
	}
}

func TestEachCheckCanFail(t *testing.T) {
	for name, tc := range map[string]struct {
		broken promise
		spoil  func(e *evidence)
	}{
		"acknowledged, not recorded":    {noneLost, func(e *evidence) { e.offers = append(e.offers, newMessage("x", streams()[0], "hold")) }},
		"sent, never arrived":           {noneLost, func(e *evidence) { e.add("x", shop, "hold", "sent") }},
		"good mail failed":              {noneLost, func(e *evidence) { e.add("x", shop, "hold", "failed") }},
		"task gone with no Redis loss":  {noneLost, func(e *evidence) { e.vanished[0].enqueued = at(40) }},
		"queued behind no gate":         {noneStuck, func(e *evidence) { e.add("x", shop, "hold", "queued") }},
		"sending for ever":              {noneStuck, func(e *evidence) { e.add("x", office, "hold", "sending") }},
		"held by a limit that has room": {noneStuck, func(e *evidence) { e.limits.perDay[capped] = 2 }},
		"recorded twice":                {recordIsTrue, func(e *evidence) { e.mails = append(e.mails, e.mails[len(e.mails)-1]) }},
		"arrived, recorded as queued":   {recordIsTrue, func(e *evidence) { e.add("x", office, "hold", "queued", 5) }},
		"twice without unknown":         {noneTwice, func(e *evidence) { e.add("x", shop, "resend", "sent", 4, 5) }},
		"twice under hold": {noneTwice, func(e *evidence) {
			e.add("x", shop, "hold", "sent", 9, 25)
			e.doubt("x", orphaned, 20)
		}},
		"resent twice":                 {noneTwice, func(e *evidence) { e.arrivals = append(e.arrivals, e.arrivals[3]) }},
		"resent under a new ID":        {noneTwice, func(e *evidence) { e.arrivals[3].messageID = "other" }},
		"unknown without history":      {fewUnknown, func(e *evidence) { e.add("x", shop, "hold", "unknown") }},
		"too many from a crash":        {fewUnknown, func(e *evidence) { e.addUnknown(claimsPerWorker, orphaned, 20) }},
		"from a worker that lived":     {fewUnknown, func(e *evidence) { e.addUnknown(1, strings.Replace(orphaned, "41", "42", 1), 20) }},
		"more than the relay cut":      {fewUnknown, func(e *evidence) { e.addUnknown(1, hungUp, 47) }},
		"from a Redis loss":            {fewUnknown, func(e *evidence) { e.addUnknown(1, hungUp, 31) }},
		"one over the daily limit":     {dailyLimit, func(e *evidence) { e.add("x", capped, "hold", "sent", 4) }},
		"after the window":             {window, func(e *evidence) { e.add("x", office, "hold", "sent", 63) }},
		"two runs for a tick":          {oneRunATick, func(e *evidence) { e.runs = append(e.runs, *e.runOf(throws)) }},
		"no run for a tick":            {oneRunATick, func(e *evidence) { e.runOf(purge).Overlapped = 0 }},
		"a run never ends":             {runsEnd, func(e *evidence) { e.runOf(purge).Status = "running" }},
		"a throw counts as success":    {runsEnd, func(e *evidence) { e.runOf(throws).Status = "ok" }},
		"scripts take turns":           {noOverlap, func(e *evidence) { e.runOf(slowA).Claims, e.runOf(slowB).Claims = 0, 0 }},
		"a live row is gone":           {rightRows, func(e *evidence) { e.stayingLeft-- }},
		"an expired row is left":       {rightRows, func(e *evidence) { e.expiredLeft++ }},
		"a batch is counted twice":     {exactTotals, func(e *evidence) { e.runOf(purge).Deleted++ }},
		"max_rows is passed":           {exactTotals, func(e *evidence) { e.runOf(slowA).Deleted++; e.deletions[2].Rows++ }},
		"a tick made no mail":          {exactTotals, func(e *evidence) { e.mails, e.arrivals = e.mails[1:], e.arrivals[1:] }},
		"one lane is slow to move":     {mailMoves, func(e *evidence) { e.add("x", news, "hold", "sent", 33) }},
		"the purge is slow to go on":   {runsMove, func(e *evidence) { e.deletions[0].At = at(43) }},
		"a run is slow to start":       {runsMove, func(e *evidence) { e.runOf(slowA).Started = new(at(91)) }},
		"spinning in an outage":        {noBusyLoop, func(e *evidence) { e.incidents[1].cpu = 0.5 }},
		"a flood":                      {quietLogs, func(e *evidence) { e.logs["worker"] = strings.Repeat(logLine, floodLines+1) }},
		"an address in a log":          {cleanLogs, func(e *evidence) { e.logs["worker"] = strings.Replace(logLine, "starting", tickRecipient, 1) }},
		"a secret in a log":            {cleanLogs, func(e *evidence) { e.logs["worker"] = strings.Replace(logLine, "starting", "hunter2", 1) }},
		"a panic":                      {staysUp, func(e *evidence) { e.logs["worker"] += "panic: nil map\n" }},
		"an exit":                      {staysUp, func(e *evidence) { e.badExits = []string{"worker-1 ended unasked"} }},
		"a leak":                       {flat, func(e *evidence) { e.gauges[gauge{"worker", goroutines}][11] = 300 }},
		"a soak that measured nothing": {flat, func(e *evidence) { e.soak, e.gauges = true, nil }},
		"a burst": {throttle, func(e *evidence) {
			for n := range 40 {
				e.add(fmt.Sprint("x", n), shop, "hold", "sent", 3)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			e := blameless()
			tc.spoil(e)
			if v := judge(e); len(v.breaches) != 1 || v.breaches[tc.broken] == nil {
				t.Errorf("want only %q broken, got\n%s", tc.broken, v.report(1, e))
			}
		})
	}
}
