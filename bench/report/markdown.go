package report

import (
	"slices"
	"strings"
)

// Tables writes a scenario's main table with medians and ranges, its targets, and its other tables with medians.
func Tables(rows []Row, targets []Target) string {
	var captions []string
	columns := map[string][]Metric{}
	for _, row := range rows {
		for _, figure := range slices.Concat(row.Samples...) {
			caption := figure.Metric.Table
			if caption != "" && !slices.Contains(captions, caption) {
				captions = append(captions, caption)
			}
			if !slices.Contains(columns[caption], figure.Metric) {
				columns[caption] = append(columns[caption], figure.Metric)
			}
		}
	}
	text := figureTable("", columns[""], rows, spread) + targetTable(rows, targets)
	for _, caption := range captions {
		text += figureTable(caption, columns[caption], rows, func(values []float64) string { return Number(Median(values)) })
	}
	return text
}

func figureTable(caption string, metrics []Metric, rows []Row, summary func([]float64) string) string {
	head := []string{caption}
	for _, metric := range metrics {
		head = append(head, metric.Name)
	}
	var body [][]string
	for _, row := range rows {
		cells := []string{row.Name}
		for _, metric := range metrics {
			cell := "–"
			if values := row.values(metric); len(values) > 0 {
				cell = summary(values)
			}
			cells = append(cells, cell)
		}
		body = append(body, cells)
	}
	return table(head, body)
}

func targetTable(rows []Row, targets []Target) string {
	var body [][]string
	for _, target := range targets {
		if values := target.values(rows); len(values) > 0 {
			body = append(body, target.cells(values))
		}
	}
	return table([]string{"Target", "Measured", "Bound", "Verdict"}, body)
}

func table(head []string, body [][]string) string {
	if len(body) == 0 {
		return ""
	}
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := line(head) + "|---|" + strings.Repeat("--:|", len(head)-1) + "\n"
	for _, cells := range body {
		text += line(cells)
	}
	return text + "\n"
}
