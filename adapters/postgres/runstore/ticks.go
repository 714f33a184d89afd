package runstore

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/lib/pq"

	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/scheduling"
)

const (
	lapsed       = ` FROM haru.runs WHERE status = 'running' AND lease_until < now()`
	undispatched = ` FROM haru.runs WHERE status = 'pending' AND dispatch_at <= $1`
)

// Outlook reads only index entries and unfinished runs, however long the history is.
func (s *Store) Outlook(ctx context.Context, now time.Time) (o scheduling.Outlook, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT (SELECT min(look_at) FROM haru.schedules),
		EXISTS (SELECT`+lapsed+`), EXISTS (SELECT`+undispatched+`), EXISTS (SELECT FROM haru.owed_alerts)`, now,
	).Scan(timeColumn{&o.LookAt}, &o.Lapsed, &o.Undispatched, &o.AlertsDue)
	return o, err
}

// Advance decides for schedules whose look has come. Callers at the same moment share the work.
func (s *Store) Advance(ctx context.Context, now time.Time, limit int, decide func(scheduling.Schedule) scheduling.Step) ([]scheduling.Step, error) {
	var steps []scheduling.Step
	err := s.transact(ctx, func(tx *sql.Tx) error {
		due, err := queryAll(ctx, tx, scanSchedule, `SELECT `+scheduleColumns+` FROM haru.schedules s
			WHERE look_at <= $1 ORDER BY look_at LIMIT $2 FOR UPDATE SKIP LOCKED`, now, limit)
		if err != nil {
			return err
		}
		// After long downtime deciding takes a while, and the transaction must not look frozen.
		for began := time.Now(); len(steps) < len(due) && time.Since(began) < time.Second; {
			steps = append(steps, decide(due[len(steps)]))
		}
		if len(steps) == 0 {
			return nil
		}
		overlapped, err := insertStepRuns(ctx, tx, steps)
		if err != nil {
			return err
		}
		return saveSteps(ctx, tx, steps, overlapped)
	})
	if err != nil {
		return nil, err
	}
	return steps, nil
}

// insertStepRuns marks the steps whose run could not be made, and returns their schedules.
func insertStepRuns(ctx context.Context, tx *sql.Tx, steps []scheduling.Step) (overlapped []string, err error) {
	runs := []scheduling.RunRecord{}
	for _, step := range steps {
		if step.Run != nil {
			runs = append(runs, *step.Run)
		}
	}
	made, err := insertRuns(ctx, tx, runs)
	for i, step := range steps {
		if step.Run != nil && !slices.Contains(made, step.Run.ID) {
			steps[i].Overlapped = true
			overlapped = append(overlapped, step.ScheduleID)
		}
	}
	return overlapped, err
}

func saveSteps(ctx context.Context, tx *sql.Tx, steps []scheduling.Step, overlapped []string) error {
	var (
		ids              []string
		throughs, lookAt []sql.NullTime
		owed             []*alerts.Alert
	)
	for _, step := range steps {
		ids, owed = append(ids, step.ScheduleID), append(owed, step.Alert)
		throughs = append(throughs, sql.NullTime{Time: step.SettledThrough, Valid: true})
		lookAt = append(lookAt, sql.NullTime{Time: step.LookAt, Valid: !step.LookAt.IsZero()})
	}
	encoded, err := encodeAlerts(owed...)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `WITH owed AS (`+oweAlerts("$4")+`), counted AS (
			UPDATE haru.runs SET overlapped_ticks = overlapped_ticks + 1 WHERE schedule_id = ANY ($5) AND `+active+`)
		UPDATE haru.schedules s SET settled_through = step.through, look_at = step.look_at
		FROM unnest($1::text[], $2::timestamptz[], $3::timestamptz[]) step (id, through, look_at) WHERE s.id = step.id`,
		pq.Array(ids), pq.Array(throughs), pq.Array(lookAt), encoded, pq.Array(overlapped))
	return err
}

// Lapsed returns running runs whose lease has run out.
func (s *Store) Lapsed(ctx context.Context, limit int) ([]scheduling.RunRecord, error) {
	return queryAll(ctx, s.db, scanRun, `SELECT `+runColumns+lapsed+` LIMIT $1`, limit)
}

// Undispatched returns pending runs that are due for a dispatch, and puts off their next.
func (s *Store) Undispatched(ctx context.Context, now time.Time, limit int) ([]scheduling.RunRecord, error) {
	return queryAll(ctx, s.db, scanRun, `UPDATE haru.runs SET dispatch_at = $3
		WHERE id = ANY (ARRAY(SELECT id`+undispatched+` ORDER BY dispatch_at LIMIT $2 FOR UPDATE SKIP LOCKED))
		RETURNING `+runColumns, now, limit, now.Add(scheduling.RedispatchAfter))
}
