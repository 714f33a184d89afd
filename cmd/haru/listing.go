package main

import (
	"encoding/json"
	"strings"

	"github.com/rivo/uniseg"
)

// table aligns columns by their width on screen, in which a Korean letter takes two cells.
// It may be flushed page by page; columns then only ever grow.
type table struct {
	rows   [][]string
	widths []int
}

func (t *table) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = harmless(oneLine(cell))
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], uniseg.StringWidth(cells[i]))
	}
	t.rows = append(t.rows, cells)
}

func (t *table) flush(c *console) {
	lines := make([]string, len(t.rows))
	for n, row := range t.rows {
		for i := range row[:len(row)-1] {
			row[i] += strings.Repeat(" ", t.widths[i]-uniseg.StringWidth(row[i]))
		}
		lines[n] = strings.TrimRight(strings.Join(row, "  "), " ")
	}
	if t.rows = nil; len(lines) > 0 {
		c.printf("%s", strings.Join(lines, "\n"))
	}
}

// paging is the flags of a list that can be long.
type paging struct {
	format
	Limit uint `default:"50" help:"Show at most this many, newest first; 0 shows all."`
}

// listing prints any number of items, a page at a time, as a table or a JSON array.
type listing[T any] struct {
	paging
	header []string
	row    func(T) []string
	// page returns up to size items that follow the shown ones, of which last is the last.
	page func(shown int, last T, size int) ([]T, error)
	none string
}

const pageSize = 2000

// whole is a listing's page function for items that are all at hand.
func whole[T any](items []T) func(int, T, int) ([]T, error) {
	return func(shown int, _ T, size int) ([]T, error) { return items[shown:min(shown+size, len(items))], nil }
}

func (l listing[T]) print(c *console) error {
	var (
		t     table
		last  T
		shown int
	)
	t.add(l.header...)
	// JSON holds each line back until it is known what ends it.
	held := "["
	for more := true; more && c.writeErr == nil; {
		items, err := l.page(shown, last, pageSize)
		if err != nil {
			return err
		}
		more = len(items) == pageSize
		if room := int(l.Limit) - shown; l.Limit > 0 && len(items) > room {
			items, more = items[:room], false
			defer c.notef("These are the newest %d; --limit 0 shows all.", l.Limit)
		}
		for _, item := range items {
			if last, shown = item, shown+1; !l.JSON {
				t.add(l.row(item)...)
				continue
			}
			text, err := json.Marshal(item)
			if err != nil {
				return err
			}
			if shown > 1 {
				held += ","
			}
			c.printf("%s", held)
			held = string(text)
		}
		if !l.JSON && shown > 0 {
			t.flush(c)
		}
	}
	if l.JSON {
		c.printf("%s\n]", held)
	} else if shown == 0 {
		c.notef("%s", l.none)
	}
	return nil
}
