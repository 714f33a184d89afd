// Package datajob is what the jobs on the application's own tables share:
// their settings, and a walk over a table in paced, resumable batches.
package datajob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var (
	// ErrSettings marks settings that do not fit the database.
	ErrSettings = errors.New("the settings do not fit the database")
	// ErrTimeout means that a batch took too long, and a smaller one may not.
	ErrTimeout = errors.New("the batch timed out")
)

// Busy is the reason for a row that was left because another transaction holds it or one of its children.
const Busy = "locked by the application"

// Place is where a row was seen. The row may have changed or moved since,
// so whatever acts on a place checks its condition again.
type Place struct {
	Block uint32 `json:"block"`
	Item  uint16 `json:"item"`
	// Part tells the partitions apart, whose blocks are all numbered from zero.
	Part uint32 `json:"part"`
}

// Compare orders places as a scan meets them.
func (p Place) Compare(q Place) int {
	return cmp.Or(cmp.Compare(p.Block, q.Block), cmp.Compare(p.Item, q.Item), cmp.Compare(p.Part, q.Part))
}

// Stretch is a bounded piece of a scan.
type Stretch struct {
	// Places are those of the matching rows, in order.
	Places []Place
	// Next is where the scan goes on, unless End is set.
	Next Place
	End  bool
}

// before cuts the stretch off at end.
func (s Stretch) before(end Place) Stretch {
	for len(s.Places) > 0 && s.Places[len(s.Places)-1].Compare(end) >= 0 {
		s.Places = s.Places[:len(s.Places)-1]
	}
	s.End = s.End || s.Next.Compare(end) >= 0
	return s
}

// Rows is the part of a table that a job has work on.
type Rows interface {
	// Name is the table's qualified name.
	Name() string
	// Scan finds matching rows at from and after it. It locks no row.
	Scan(ctx context.Context, from Place) (Stretch, error)
	// Notes describe what a change sets off, and missing indexes.
	Notes() []Note
	// Bookmark returns where the schedule's last run stopped, or the zero Place if it finished.
	Bookmark(ctx context.Context, schedule string) (Place, error)
	SetBookmark(ctx context.Context, schedule string, at Place) error
}

// Note is something about a table that an operator should know.
type Note struct {
	Text string
	// Remedy is the statement to run, if the note is a warning.
	Remedy string
}

// Tally counts rows by a name, such as a table or a reason.
type Tally map[string]int64

// Add counts n more rows under name.
func (t *Tally) Add(name string, n int64) {
	if n == 0 {
		return
	}
	if *t == nil {
		*t = Tally{}
	}
	(*t)[name] += n
}

// Merge adds all of other.
func (t *Tally) Merge(other Tally) {
	for name, n := range other {
		t.Add(name, n)
	}
}

// Total is the sum over all names.
func (t *Tally) Total() (total int64) {
	for _, n := range *t {
		total += n
	}
	return total
}

// String lists the counts by name.
func (t *Tally) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(*t)) {
		parts = append(parts, fmt.Sprintf("%s: %d", name, (*t)[name]))
	}
	return strings.Join(parts, ", ")
}

// Change is what one batch did to a table, or in a dry run would do.
type Change struct {
	Rows int64
	// Children counts the rows deleted along with them, by table.
	Children Tally
	// Detached counts, in a dry run only, the rows whose foreign key would be set to NULL or its default.
	Detached Tally
	// Held counts the rows that were due but had to stay, by reason.
	Held Tally
	// Unsettled is set when a row moved or is held by another row of its own table: another pass may get it.
	Unsettled bool
}

// Merge adds other to c.
func (c *Change) Merge(other Change) {
	c.Rows += other.Rows
	c.Children.Merge(other.Children)
	c.Detached.Merge(other.Detached)
	c.Held.Merge(other.Held)
	c.Unsettled = c.Unsettled || other.Unsettled
}
