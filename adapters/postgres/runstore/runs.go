package runstore

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

const runColumns = `id, schedule_id, spec, status, started_by, dry_run, scheduled_at, created_at, started_at, finished_at,
	late, missed_ticks, overlapped_ticks, overdue, attempts, failures, claims, crashes, worker, stop_requested,
	result, error, counters, worked_ms`

const detailColumns = `events, report, settings, checkpoints`

func scanRunInto(row scanner, r *scheduling.RunRecord, more ...any) error {
	var workedMS int64
	err := row.Scan(append([]any{
		&r.ID, &r.ScheduleID, jsonColumn{&r.Spec}, &r.Status, &r.StartedBy, &r.DryRun,
		&r.ScheduledAt, &r.CreatedAt, timeColumn{&r.StartedAt}, timeColumn{&r.FinishedAt},
		&r.Late, &r.MissedTicks, &r.OverlappedTicks, &r.Overdue, &r.Attempts, &r.Failures, &r.Claims, &r.Crashes,
		&r.Worker, &r.StopRequested, &r.Result, &r.Error, jsonColumn{&r.Counters}, &workedMS,
	}, more...)...)
	r.Worked = scheduling.Duration(time.Duration(workedMS) * time.Millisecond)
	return err
}

func scanRun(row scanner) (r scheduling.RunRecord, err error) {
	err = scanRunInto(row, &r)
	return r, err
}

func scanRunWithDetail(row scanner) (r scheduling.RunRecord, err error) {
	d := &r.Detail
	err = scanRunInto(row, &r, jsonColumn{&d.Events}, jsonColumn{&d.Report}, jsonColumn{&d.Settings}, jsonColumn{&d.Checkpoints})
	return r, err
}

// Runs returns a page, newest first, and how many runs match.
func (s *Store) Runs(ctx context.Context, filter scheduling.RunFilter, page scheduling.Page) ([]scheduling.RunRecord, int, error) {
	if !askable(filter.ScheduleID) {
		return nil, 0, nil
	}
	// Both the count and a deep page are found in an index alone.
	const matching = ` FROM haru.runs WHERE ($1 = '' OR schedule_id = $1) AND (logged OR NOT $2)`
	var total int
	if err := s.db.QueryRowContext(ctx, `SELECT count(*)`+matching, filter.ScheduleID, filter.LoggedOnly).Scan(&total); err != nil {
		return nil, 0, err
	}
	limit, offset := page.Bounds()
	runs, err := queryAll(ctx, s.db, scanRun, `SELECT `+runColumns+` FROM haru.runs
		WHERE seq = ANY (ARRAY(SELECT seq`+matching+` ORDER BY seq DESC LIMIT $3 OFFSET $4)) ORDER BY seq DESC`,
		filter.ScheduleID, filter.LoggedOnly, limit, offset)
	return runs, total, err
}

// Run returns one run with its detail.
func (s *Store) Run(ctx context.Context, id string) (scheduling.RunRecord, error) {
	return queryByID(ctx, s.db, scanRunWithDetail, `SELECT `+runColumns+`, `+detailColumns+` FROM haru.runs WHERE id = $1`, "run", id)
}

// DeleteRun removes a finished run.
func (s *Store) DeleteRun(ctx context.Context, id string, audit scheduling.AuditRecord) error {
	return s.audited(ctx, audit, notFound("run", id), func(tx *sql.Tx) (bool, error) {
		return changes(ctx, tx, `DELETE FROM haru.runs WHERE id = $1 AND NOT `+active, id)
	})
}

// StartRun records a manual run, unless the schedule has one that has not finished.
func (s *Store) StartRun(ctx context.Context, run scheduling.RunRecord, audit scheduling.AuditRecord) error {
	busy := fmt.Errorf("schedule %s is %w; wait for the run to end, or stop it", run.ScheduleID, scheduling.ErrRunning)
	return s.audited(ctx, audit, busy, func(tx *sql.Tx) (bool, error) {
		made, err := insertRuns(ctx, tx, []scheduling.RunRecord{run})
		return len(made) > 0, err
	})
}

// insertRuns returns the IDs of those that neither overlap nor repeat a tick.
// The caller dispatches them, so the ticker leaves them alone for a while.
func insertRuns(ctx context.Context, tx *sql.Tx, runs []scheduling.RunRecord) ([]string, error) {
	encoded, err := encode(runs)
	if err != nil {
		return nil, err
	}
	return queryAll(ctx, tx, scanID, `INSERT INTO haru.runs (id, schedule_id, spec, logged, started_by, dry_run, scheduled_at, created_at, late, missed_ticks, dispatch_at)
		SELECT id, schedule_id, spec, (spec->>'job_logging')::boolean, coalesce(started_by, ''), dry_run,
			scheduled_at, created_at, late, missed_ticks, created_at + make_interval(secs => $2)
		FROM jsonb_populate_recordset(NULL::haru.runs, $1)
		ON CONFLICT DO NOTHING RETURNING id`, encoded, scheduling.RedispatchAfter.Seconds())
}

// StopRun stops the run of the audit record's schedule, if it has one.
func (s *Store) StopRun(ctx context.Context, audit scheduling.AuditRecord) error {
	return s.audited(ctx, audit, nil, func(tx *sql.Tx) (bool, error) { return requestStop(ctx, tx, audit) })
}

// requestStop ends a pending run at once. A running one is ended by its worker, or by whoever takes it over.
func requestStop(ctx context.Context, tx *sql.Tx, audit scheduling.AuditRecord) (bool, error) {
	return changes(ctx, tx, `UPDATE haru.runs SET stop_requested = true,
			finished_at = CASE status WHEN 'pending' THEN $2::timestamptz END,
			error = CASE status WHEN 'pending' THEN $3 ELSE error END,
			status = CASE status WHEN 'pending' THEN 'stopped' ELSE status END
		WHERE schedule_id = $1 AND `+active, audit.ScheduleID, audit.At, scheduling.ErrStopped.Error())
}
