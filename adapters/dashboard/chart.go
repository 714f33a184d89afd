package dashboard

import (
	"fmt"
	"math"
)

// A column is one bar of a chart: Good at the bottom and Bad on top of it.
type column struct {
	Good, Bad float64
	// Label goes under the axis; most columns have none.
	Label, Tooltip, Link string
}

// chart is a bar chart in percentages of its box, so that its text keeps its size at any width.
type chart struct {
	Name  string
	Bars  []bar
	Lines []gridLine
}

type bar struct {
	column
	X, Middle, Width, GoodY, GoodHeight, BadY, BadHeight percent
}

type gridLine struct {
	Y     percent
	Label string
}

type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

func newChart(name, unit string, columns []column) chart {
	highest := 0.0
	for _, c := range columns {
		highest = max(highest, c.Good+c.Bad)
	}
	top := roundTop(highest)
	height := func(value float64) percent {
		if value <= 0 {
			return 0
		}
		// One failure among thousands must still show.
		return percent(max(100*value/top, 1.5))
	}
	// A few columns stay bars and do not become slabs.
	slot := percent(100 / float64(max(len(columns), 12)))
	c := chart{Name: name, Lines: []gridLine{{0, short(top) + unit}, {50, short(top/2) + unit}, {100, "0"}}}
	for i, col := range columns {
		good, bad, left := height(col.Good), height(col.Bad), percent(i)*slot
		c.Bars = append(c.Bars, bar{
			column: col, X: left + slot*0.14, Middle: left + slot/2, Width: slot * 0.72,
			GoodY: 100 - good, GoodHeight: good, BadY: 100 - good - bad, BadHeight: bad,
		})
	}
	return c
}

// roundTop is the least round number, with a round half, that holds highest.
func roundTop(highest float64) float64 {
	if highest <= 0 {
		return 2
	}
	power := math.Pow(10, math.Floor(math.Log10(highest)))
	if highest > 2*power || power == 1 {
		power *= 10
	}
	step := power / 5
	return step * math.Ceil(highest/step)
}
