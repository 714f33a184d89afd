package report_test

import (
	"strings"
	"testing"

	"github.com/haru/haru/bench/report"
)

func TestTargetsCompareWithinARound(t *testing.T) {
	rate := report.Metric{Name: "mails/s"}
	row := func(name string, values ...float64) report.Row {
		r := report.Row{Name: name}
		for _, value := range values {
			r.Samples = append(r.Samples, report.Sample{{Metric: rate, Value: value}})
		}
		return r
	}
	got := report.Tables(
		[]report.Row{row("a", 6000, 9000, 4000), row("b", 3000, 1000, 1000), row("c", 1000, 3000, 4000)},
		[]report.Target{
			{Of: "a", Metric: rate, Against: []string{"b", "c"}, AtLeast: 2.5},
			{Of: "a", Metric: rate, Against: []string{"b"}, AtLeast: 4},
			{Of: "a", Metric: rate, AtMost: 5999},
			{Of: "a", Metric: rate, Against: []string{"b", "absent"}, AtLeast: 1},
		})
	for _, want := range []string{
		"| a | 6,000 (4,000–9,000) |",
		"| a, mails/s ÷ best of b, c | 2 (1–3) | ≥ 2.5 | **missed** |",
		"| a, mails/s ÷ b | 4 (2–9) | ≥ 4 | met |",
		"| a, mails/s | 6,000 (4,000–9,000) | ≤ 5,999 | **missed** |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no line %q in\n%s", want, got)
		}
	}
	if strings.Contains(got, "absent") {
		t.Errorf("a target was judged without one of its peers:\n%s", got)
	}
}
