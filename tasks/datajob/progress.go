package datajob

import "github.com/haru/haru/tasks/scheduling"

// Totals cover all attempts of a run.
type Totals struct {
	Change

	Batches int64
	// Capped is set when MaxRows left work for the next run.
	Capped bool
}

// progress is the checkpoint. A lap goes from Start to the table's end and, once Wrapped, from its beginning to Start.
type progress struct {
	Totals

	Table     string
	Start, At Place
	Wrapped   bool
	Finished  bool
	// RowsBefore is how many rows earlier laps changed.
	RowsBefore int64
}

// SavedTotals returns what the run's attempts have committed so far.
func SavedTotals(run *scheduling.Run) (Totals, error) {
	var saved progress
	_, err := run.Checkpoint(&saved)
	return saved.Totals, err
}

// with counts one more batch. It leaves p's tallies alone, as the batch may yet fail.
func (p progress) with(change Change) progress {
	next := p
	next.Change = Change{}
	next.Merge(p.Change)
	next.Merge(change)
	next.Batches++
	return next
}
