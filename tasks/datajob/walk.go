package datajob

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

const (
	// gatherTime bounds the search for a full batch, so that progress through a sparse table is saved too.
	gatherTime = 5 * time.Second
	tooSlow    = "too slow for statement_timeout, even alone"
)

// Walk goes once round a table, beginning where the schedule's last run stopped.
type Walk struct {
	Rows   Rows
	Source Source
	// Counter names the run's counter of changed rows.
	Counter string
	// MaxRows ends the run once so many rows are changed; zero is no limit.
	MaxRows int64
	// Step does a batch's work. If it fails with ErrTimeout, it is called again with fewer places.
	Step func(ctx context.Context, batch *scheduling.Batch, places []Place) (Change, error)
	// After is called when a batch has committed.
	After func(ctx context.Context, change Change, totals Totals) error
	// Independent promises that two Steps can run at once and never need the same row.
	Independent bool
}

type walker struct {
	Walk

	run   *scheduling.Run
	saved progress
	size  int
	// ahead holds the places that were found and not yet dealt with.
	ahead  Stretch
	reader reader
}

// Run walks until the table is done, MaxRows is reached or ctx ends, and reports what was skipped.
func (w Walk) Run(ctx context.Context, run *scheduling.Run) error {
	walker := &walker{Walk: w, run: run, size: w.Source.BatchSize, reader: reader{rows: w.Rows}}
	if err := walker.resume(ctx); err != nil {
		return err
	}
	if run.DryRun {
		reportNotes(run, w.Rows.Notes())
	}
	err := walker.walk(ctx)
	walker.reader.stop()
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	if !errors.Is(err, scheduling.ErrInterrupted) {
		reportChange(run, walker.saved.Change)
	}
	if run.DryRun {
		return err
	}
	// Any place is a valid start, so the bookmark needs no fence.
	if failed := w.Rows.SetBookmark(context.WithoutCancel(ctx), run.Schedule, walker.saved.At); failed != nil && err == nil {
		return fmt.Errorf("save where the run stopped: %w", failed)
	}
	return err
}

func (w *walker) resume(ctx context.Context) error {
	if _, err := w.run.Checkpoint(&w.saved); err != nil {
		return err
	}
	if w.saved.Table != w.Rows.Name() {
		start, err := w.Rows.Bookmark(ctx, w.run.Schedule)
		if err != nil {
			return fmt.Errorf("read where the last run stopped: %w", err)
		}
		w.saved = progress{Totals: w.saved.Totals, Table: w.Rows.Name(), Start: start, At: start}
	}
	w.ahead = Stretch{Next: w.saved.At}
	return nil
}

func (w *walker) walk(ctx context.Context) error {
	if w.Independent && w.Source.Pause == 0 && w.MaxRows == 0 && !w.run.DryRun && !w.saved.Finished {
		if err := w.overlap(ctx); err != nil {
			return err
		}
	}
	for !w.saved.Finished && !w.saved.Capped {
		limit := w.size
		if w.MaxRows > 0 && !w.run.DryRun {
			limit = int(max(0, min(int64(limit), w.MaxRows-w.saved.Rows)))
		}
		if err := w.gather(ctx, w.saved, limit); err != nil {
			return err
		}
		count, began := min(limit, len(w.ahead.Places)), w.run.Now()
		change, err := w.commit(ctx, count, w.Step)
		switch {
		case errors.Is(err, ErrTimeout) && count > 1:
			w.size = max(1, count/4)
			w.run.Log.Warn("a batch timed out; going on with smaller ones", "batch_size", w.size)
			continue
		case errors.Is(err, ErrTimeout):
			_, err = w.commit(ctx, count, skipSlowRow)
			count = 0
		case w.run.Now().Sub(began) < time.Duration(w.Source.StatementTimeout)/4:
			w.size = min(2*w.size, w.Source.BatchSize)
		}
		if err == nil && count > 0 {
			err = w.between(ctx, change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func skipSlowRow(context.Context, *scheduling.Batch, []Place) (Change, error) {
	return Change{Held: Tally{tooSlow: 1}}, nil
}

func (w *walker) between(ctx context.Context, change Change) error {
	if w.After != nil {
		if err := w.After(ctx, change, w.saved.Totals); err != nil {
			return err
		}
	}
	if w.run.DryRun || w.saved.Finished || w.saved.Capped {
		return nil
	}
	return scheduling.Pause(ctx, time.Duration(w.Source.Pause))
}

// gather scans until it has more than limit places, which shows whether this batch is the last.
func (w *walker) gather(ctx context.Context, lap progress, limit int) error {
	deadline := w.run.Now().Add(gatherTime)
	for len(w.ahead.Places) <= limit && !w.ahead.End && w.run.Now().Before(deadline) {
		more, err := w.reader.scan(ctx, w.ahead.Next)
		if err != nil {
			return err
		}
		if lap.Wrapped {
			more = more.before(lap.Start)
		}
		more.Places = append(w.ahead.Places, more.Places...)
		w.ahead = more
	}
	return nil
}

// commit runs step on the first count places, in one transaction with the progress that results.
func (w *walker) commit(
	ctx context.Context, count int, step func(context.Context, *scheduling.Batch, []Place) (Change, error),
) (change Change, err error) {
	var next progress
	err = w.run.Batch(ctx, w.Source.BatchOptions(), func(ctx context.Context, batch *scheduling.Batch) (err error) {
		if count > 0 {
			if change, err = step(ctx, batch, w.ahead.Places[:count]); err != nil {
				return err
			}
		}
		next = w.advanced(count, change)
		w.record(batch, change, next)
		return nil
	})
	if err != nil {
		return change, err
	}
	w.saved, w.ahead.Places = next, w.ahead.Places[count:]
	if len(w.ahead.Places) == 0 && w.ahead.End {
		w.ahead = Stretch{}
	}
	return change, nil
}

func (w *walker) record(batch *scheduling.Batch, change Change, next progress) {
	batch.Add(w.Counter, change.Rows)
	batch.Add("batches", next.Batches-w.saved.Batches)
	batch.Add("skipped", next.Held.Total()-w.saved.Held.Total())
	batch.Add("related_deleted", change.Children.Total())
	batch.SetCheckpoint(next)
}

func (w *walker) advanced(count int, change Change) progress {
	next := w.saved
	if count > 0 {
		next = next.with(change)
	}
	switch {
	case count < len(w.ahead.Places):
		next.At = w.ahead.Places[count]
	case !w.ahead.End:
		next.At = w.ahead.Next
	case !next.Wrapped && next.Start != Place{}:
		next.At, next.Wrapped = Place{}, true
	case next.Unsettled && next.Rows > next.RowsBefore && !w.run.DryRun && !w.full(next):
		// What held some rows may be gone now. The new lap counts the others again.
		next = progress{Totals: next.Totals, Table: next.Table, RowsBefore: next.Rows}
		next.Held, next.Unsettled = nil, false
	default:
		next.At, next.Finished = Place{}, true
	}
	next.Capped = !next.Finished && w.full(next)
	return next
}

func (w *walker) full(p progress) bool { return w.MaxRows > 0 && p.Rows >= w.MaxRows && !w.run.DryRun }
