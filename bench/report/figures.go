// Package report turns samples into Markdown.
package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Metric is a column of a table.
type Metric struct {
	// Table is the caption of the table, or empty for a scenario's main one.
	Table string
	Name  string
}

// Figure is one measured value.
type Figure struct {
	Metric Metric
	Value  float64
}

// Sample is what one trial measured.
type Sample []Figure

// Value finds a metric's figure.
func (s Sample) Value(metric Metric) (float64, bool) {
	i := slices.IndexFunc(s, func(f Figure) bool { return f.Metric == metric })
	if i < 0 {
		return 0, false
	}
	return s[i].Value, true
}

// Row is one system's samples, a round each.
type Row struct {
	Name    string
	Samples []Sample
}

func (r Row) values(metric Metric) (values []float64) {
	for _, sample := range r.Samples {
		if value, ok := sample.Value(metric); ok {
			values = append(values, value)
		}
	}
	return values
}

// Median is the middle value, or the mean of the two in the middle.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// P99 is by nearest rank, so of fewer than 100 values it is the largest.
func P99(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)*99+99)/100-1]
}

func spread(values []float64) string {
	if len(values) == 1 {
		return Number(values[0])
	}
	return fmt.Sprintf("%s (%s–%s)", Number(Median(values)), Number(slices.Min(values)), Number(slices.Max(values)))
}

// Number writes three digits of a small value, and a large one whole with its thousands apart.
func Number(value float64) string {
	if value < 100 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	digits := strconv.FormatFloat(math.Round(value), 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
