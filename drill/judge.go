package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// promise names a line of docs/guarantees.md.
type promise string

const (
	noneLost     promise = "no mail is lost"
	noneStuck    promise = "no mail is stuck"
	recordIsTrue promise = "the record is true"
	noneTwice    promise = "no mail arrives twice"
	fewUnknown   promise = "unknown has a cause and a bound"
	dailyLimit   promise = "daily limits hold"
	throttle     promise = "throttles hold"
	window       promise = "nothing starts outside its window"
	oneRunATick  promise = "each tick has one run"
	runsEnd      promise = "runs end as they should"
	noOverlap    promise = "a job never runs twice at once"
	rightRows    promise = "only expired rows are deleted, and all of them"
	exactTotals  promise = "totals are exact"
	mailMoves    promise = "mail moves again within 20 s"
	runsMove     promise = "runs move again within 30 s"
	noBusyLoop   promise = "no busy loop"
	quietLogs    promise = "no log flood"
	cleanLogs    promise = "no address or secret in a log"
	staysUp      promise = "processes end only when told, and cleanly"
	flat         promise = "use of resources is flat"
)

// verdict is the broken promises, and the measures that show how near the others came.
type verdict struct {
	breaches map[promise][]string

	unknownBy               map[string]int
	repeats                 int
	slowestMail, slowestRun peak
	busiest, loudest        float64
	trends                  []string
}

// peak is the longest of some times, with the fault that it followed.
type peak struct {
	took  time.Duration
	after string
}

func (p *peak) note(took time.Duration, after string) {
	if took > p.took {
		*p = peak{took, after}
	}
}

func (p peak) String() string { return fmt.Sprintf("%.1fs (%s)", p.took.Seconds(), p.after) }

func (v *verdict) breach(p promise, format string, args ...any) {
	v.breaches[p] = append(v.breaches[p], fmt.Sprintf(format, args...))
}

func judge(e *evidence) *verdict {
	v := &verdict{breaches: map[promise][]string{}, unknownBy: map[string]int{}}
	book := newLedger(e)
	for _, check := range []func(*evidence, ledger){v.checkOffers, v.checkArrivals, v.checkUnknowns, v.checkLimits, v.checkMailRecovery} {
		check(e, book)
	}
	for _, check := range []func(*evidence){
		v.checkVanished, v.checkWindow, v.checkTicks, v.checkRuns, v.checkLock, v.checkRows, v.checkRunRecovery,
		v.checkProcesses, v.checkLogs, v.checkGauges,
	} {
		check(e)
	}
	return v
}

func (v *verdict) report(seed int, e *evidence) string {
	var out strings.Builder
	word := "ok"
	if len(v.breaches) > 0 {
		word = "FAILED"
	}
	statuses, faults, vanished := map[string]int{}, map[string]int{}, 0
	for _, m := range e.mails {
		statuses[m.Status]++
	}
	for _, i := range e.incidents {
		faults[i.name]++
	}
	for _, task := range e.vanished {
		vanished += task.mails
	}
	fmt.Fprintf(&out, "seed %d: %s in %v; faults: %s\n", seed, word, e.ended.Sub(e.began).Round(time.Second), tally(faults))
	fmt.Fprintf(&out, "  mail: %s; %d arrived twice; %d unrecorded task(s) with %d mail(s) vanished and were enqueued again\n",
		tally(statuses), v.repeats, len(e.vanished), vanished)
	fmt.Fprintf(&out, "  ever unknown: %s\n", tally(v.unknownBy))
	fmt.Fprintf(&out, "  %d runs, %d rows purged; slowest recovery of mail %v, of runs %v; in outages %.0f%% CPU; %.1f log lines/s at most\n",
		len(e.runs), e.expiredRows-e.expiredLeft, v.slowestMail, v.slowestRun, 100*v.busiest, v.loudest)
	for _, trend := range v.trends {
		fmt.Fprintf(&out, "  %s\n", trend)
	}
	for _, p := range slices.Sorted(maps.Keys(v.breaches)) {
		const shown = 3
		cases := v.breaches[p]
		fmt.Fprintf(&out, "  BROKEN, %s (%d):\n    %s\n", p, len(cases), strings.Join(cases[:min(shown, len(cases))], "\n    "))
	}
	return out.String()
}

func tally(counts map[string]int) string {
	if len(counts) == 0 {
		return "none"
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[name], name))
	}
	return strings.Join(parts, ", ")
}

// mostWithin is the largest number of the times that lie within one span.
func mostWithin(times []time.Time, span time.Duration) (most int) {
	slices.SortFunc(times, time.Time.Compare)
	first := 0
	for i, t := range times {
		for t.Sub(times[first]) >= span {
			first++
		}
		most = max(most, i-first+1)
	}
	return most
}
