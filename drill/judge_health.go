package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// idleCPU is the share of a core that a process may use in an outage.
	idleCPU = 0.25
	// floodLines within floodSpan, from one process, are a flood.
	floodLines = 200
	floodSpan  = 10 * time.Second
	// flatGrowth is allowed besides a resource's noise.
	flatGrowth = 1.15
)

func (v *verdict) checkProcesses(e *evidence) {
	for _, exit := range e.badExits {
		v.breach(staysUp, "%s", exit)
	}
	for _, i := range e.incidents {
		v.busiest = max(v.busiest, i.cpu)
		if i.cpu > idleCPU {
			v.breach(noBusyLoop, "a process used %.0f%% of a core during %s", 100*i.cpu, i.name)
		}
	}
}

func (v *verdict) checkLogs(e *evidence) {
	for name, log := range e.logs {
		var times []time.Time
		for line := range strings.Lines(log) {
			var entry struct{ Time time.Time }
			if json.Unmarshal([]byte(line), &entry) != nil {
				v.breach(staysUp, "%s wrote what is not a log line: %.200q", name, line)
				continue
			}
			times = append(times, entry.Time)
			if strings.Contains(line, recipientDomain) || slices.ContainsFunc(e.secrets, func(s string) bool { return strings.Contains(line, s) }) {
				v.breach(cleanLogs, "%s, at %s", name, clock(entry.Time))
			}
		}
		most := mostWithin(times, floodSpan)
		v.loudest = max(v.loudest, float64(most)/floodSpan.Seconds())
		if most > floodLines {
			v.breach(quietLogs, "%s wrote %d lines within %v", name, most, floodSpan)
		}
	}
}

// checkGauges compares the second quarter of a soak with the last. In the first, pools and caches fill.
func (v *verdict) checkGauges(e *evidence) {
	if e.soak && len(e.gauges) == 0 {
		v.breach(flat, "nothing was measured")
	}
	trends := map[string][]string{}
	for g, samples := range e.gauges {
		quarter := len(samples) / 4
		if quarter < 3 {
			v.breach(flat, "%s gave only %d samples of its %s", g.of, len(samples), g.resource.name)
			continue
		}
		early, late := median(samples[quarter:2*quarter]), median(samples[len(samples)-quarter:])
		trend := fmt.Sprintf("%.0f to %.0f %s", early, late, g.resource.name)
		trends[g.of] = append(trends[g.of], trend)
		if late > early*flatGrowth+g.resource.noise {
			v.breach(flat, "%s went from %s", g.of, trend)
		}
	}
	for of, parts := range trends {
		slices.SortFunc(parts, func(a, b string) int {
			return strings.Compare(a[strings.LastIndex(a, " "):], b[strings.LastIndex(b, " "):])
		})
		v.trends = append(v.trends, of+": "+strings.Join(parts, ", "))
	}
	slices.Sort(v.trends)
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
