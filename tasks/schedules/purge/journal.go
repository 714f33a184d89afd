package purge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/scheduling"
)

// manyRows is the size of purge above which the operators are told.
const manyRows = 10000

// journal writes the log lines, events and alert of a purge. Other systems
// match on their names and fields, so a dry run writes none of them.
type journal struct {
	run      *scheduling.Run
	settings Settings
}

func (j journal) started() {
	if !j.run.DryRun {
		j.run.Event("batch_permanent_delete_started", "scheduled_time", j.run.ScheduledAt)
	}
}

func (j journal) batch(_ context.Context, change datajob.Change, totals datajob.Totals) error {
	if !j.run.DryRun {
		j.run.Log.Info("purge batch", "job", j.settings.LogName, "batch", totals.Batches,
			"deleted", change.Rows, "skipped", change.Held.Total(), "deletedSoFar", totals.Rows)
	}
	return nil
}

// ended closes an attempt and returns its error. The run's one summary line waits for the last attempt.
func (j journal) ended(ctx context.Context, totals datajob.Totals, err error) error {
	run := j.run
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if run.DryRun || errors.Is(err, scheduling.ErrInterrupted) {
		return err
	}
	// Raised by any attempt that sees the total, since a later one may never get this far.
	if failed := j.alert(ctx, totals.Rows); err == nil {
		if err = failed; errors.Is(err, scheduling.ErrInterrupted) {
			return err
		}
	}
	now := run.Now()
	duration := now.Sub(run.StartedAt).Round(time.Millisecond).String()
	status := "success"
	switch {
	case err == nil:
		run.Event("batch_permanent_delete_completed", "total_deleted", totals.Rows, "duration", duration)
	case errors.Is(err, scheduling.ErrStopped):
		status = "stopped"
	case errors.Is(err, scheduling.ErrTimedOut):
		status = "timed_out"
	default:
		status = "failed"
	}
	if err != nil {
		run.Event("batch_permanent_delete_failed", "error_message", err.Error(), "retry_count", run.Retries)
	}
	if status != "failed" || scheduling.IsPermanent(err) || run.Retries >= run.MaxRetries {
		run.Log.Info("purge finished", "job", j.settings.LogName, "startedAt", run.StartedAt, "completedAt", now.In(run.StartedAt.Location()),
			"status", status, "totalDeleted", totals.Rows, "batchCount", totals.Batches, "duration", duration)
	}
	return err
}

func (j journal) alert(ctx context.Context, deleted int64) error {
	if deleted <= manyRows {
		return nil
	}
	return j.run.Alert(context.WithoutCancel(ctx), alerts.Alert{
		Key:   j.run.Key + ":many-rows",
		Level: alerts.Info,
		Title: fmt.Sprintf("%s deleted more than 10,000 rows", j.run.Schedule),
		Text:  fmt.Sprintf("Run %s has deleted %d rows from %s.", j.run.ID, deleted, j.settings.Table),
	})
}
