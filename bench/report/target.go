package report

import (
	"slices"
	"strings"
)

// Target is a bound on one system's metric, or on its ratio to other systems'.
type Target struct {
	Of     string
	Metric Metric
	// Against makes it a ratio, taken within each round, to the highest of these.
	Against []string
	// One of AtLeast and AtMost is set.
	AtLeast, AtMost float64
}

// values is empty if a system that the target needs did not run.
func (t Target) values(rows []Row) []float64 {
	of := func(name string) []float64 {
		if i := slices.IndexFunc(rows, func(r Row) bool { return r.Name == name }); i >= 0 {
			return rows[i].values(t.Metric)
		}
		return nil
	}
	values := of(t.Of)
	if len(t.Against) == 0 {
		return values
	}
	highest := make([]float64, len(values))
	for _, name := range t.Against {
		theirs := of(name)
		if len(theirs) != len(values) {
			return nil
		}
		for round, value := range theirs {
			highest[round] = max(highest[round], value)
		}
	}
	for round := range values {
		values[round] /= highest[round]
	}
	return values
}

func (t Target) cells(values []float64) []string {
	what := t.Of + ", " + t.Metric.Name
	if len(t.Against) == 1 {
		what += " ÷ " + t.Against[0]
	} else if len(t.Against) > 1 {
		what += " ÷ best of " + strings.Join(t.Against, ", ")
	}
	bound, met := "≥ "+Number(t.AtLeast), Median(values) >= t.AtLeast
	if t.AtMost > 0 {
		bound, met = "≤ "+Number(t.AtMost), Median(values) <= t.AtMost
	}
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	return []string{what, spread(values), bound, verdict}
}
