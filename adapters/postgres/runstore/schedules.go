package runstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/lib/pq"

	"github.com/haru/haru/tasks/scheduling"
)

const scheduleColumns = `s.id, s.version, s.spec, s.job, s.copied, s.settled_through, s.look_at,
	s.created_at, s.created_by, s.updated_at, s.updated_by`

const activeRunID = `coalesce((SELECT id FROM haru.runs WHERE schedule_id = s.id AND ` + active + `), '')`

// lastRunID finds the latest finished run of schedule s. With plain equality the planner
// may walk runs_in_order instead, and so read every run for a schedule that has none.
const lastRunID = `(SELECT id FROM haru.runs WHERE schedule_id BETWEEN s.id AND s.id AND NOT dry_run AND NOT ` + active + `
	ORDER BY schedule_id DESC, seq DESC LIMIT 1)`

func scheduleFields(s *scheduling.Schedule) []any {
	return []any{
		&s.ID, &s.Version, jsonColumn{&s.Spec}, &s.Job, jsonColumn{&s.Copied}, &s.SettledThrough, timeColumn{&s.LookAt},
		&s.CreatedAt, &s.CreatedBy, &s.UpdatedAt, &s.UpdatedBy,
	}
}

func scanSchedule(row scanner) (s scheduling.Schedule, err error) {
	err = row.Scan(scheduleFields(&s)...)
	return s, err
}

func scanScheduleWithState(row scanner) (s scheduling.Schedule, err error) {
	err = row.Scan(append(scheduleFields(&s), &s.ActiveRunID)...)
	return s, err
}

// Schedules returns a page, by sort_order and then name, and the number of schedules.
func (s *Store) Schedules(ctx context.Context, page scheduling.Page) ([]scheduling.Schedule, int, error) {
	var total int
	if err := s.db.QueryRowContext(ctx, `SELECT count(*) FROM haru.schedules`).Scan(&total); err != nil {
		return nil, 0, err
	}
	limit, offset := page.Bounds()
	schedules, err := queryAll(ctx, s.db, scanScheduleWithState, `SELECT `+scheduleColumns+`, `+activeRunID+`
		FROM haru.schedules s ORDER BY sort_order, name, id LIMIT $1 OFFSET $2`, limit, offset)
	if err != nil {
		return nil, 0, err
	}
	return schedules, total, s.fillLastRuns(ctx, schedules)
}

// Schedule returns one schedule.
func (s *Store) Schedule(ctx context.Context, id string) (scheduling.Schedule, error) {
	schedule, err := queryByID(ctx, s.db, scanScheduleWithState,
		`SELECT `+scheduleColumns+`, `+activeRunID+` FROM haru.schedules s WHERE id = $1`, "schedule", id)
	if err != nil {
		return schedule, err
	}
	one := []scheduling.Schedule{schedule}
	err = s.fillLastRuns(ctx, one)
	return one[0], err
}

func (s *Store) fillLastRuns(ctx context.Context, schedules []scheduling.Schedule) error {
	ids := make([]string, len(schedules))
	position := map[string]int{}
	for i, schedule := range schedules {
		ids[i], position[schedule.ID] = schedule.ID, i
	}
	runs, err := queryAll(ctx, s.db, scanRun, `SELECT `+runColumns+` FROM haru.runs
		WHERE id = ANY (ARRAY(SELECT `+lastRunID+` FROM unnest($1::text[]) s (id)))`, pq.Array(ids))
	for _, run := range runs {
		schedules[position[run.ScheduleID]].LastRun = &run
	}
	return err
}

// Configured returns the schedules that came from a file.
func (s *Store) Configured(ctx context.Context) ([]scheduling.Schedule, error) {
	return queryAll(ctx, s.db, scanSchedule, `SELECT `+scheduleColumns+` FROM haru.schedules s WHERE job <> ''`)
}

// CronEntry is an enabled schedule as the periodic scheduler needs it.
type CronEntry struct {
	ID, Cron, Timezone string
}

// CronEntries returns the enabled schedules that have a cron expression.
func (s *Store) CronEntries(ctx context.Context) ([]CronEntry, error) {
	return queryAll(ctx, s.db, func(row scanner) (e CronEntry, err error) {
		err = row.Scan(&e.ID, &e.Cron, &e.Timezone)
		return e, err
	}, `SELECT id, cron, timezone FROM haru.schedules WHERE enabled AND cron <> ''`)
}

// SaveSchedule inserts version 1, or replaces the version before the schedule's.
func (s *Store) SaveSchedule(ctx context.Context, schedule scheduling.Schedule, audit scheduling.AuditRecord) error {
	spec, specErr := encode(schedule.Spec)
	copied, copiedErr := encode(schedule.Copied)
	if err := errors.Join(specErr, copiedErr); err != nil {
		return err
	}
	query := `UPDATE haru.schedules SET version = $2, spec = $3, job = $4, copied = nullif($5::jsonb, 'null'),
			settled_through = greatest(settled_through, $6), look_at = $7, updated_at = $8, updated_by = $9
		WHERE id = $1 AND version = $2 - 1`
	if schedule.Version == 1 {
		query = `INSERT INTO haru.schedules (id, version, spec, job, copied, settled_through, look_at, updated_at, updated_by, created_at, created_by)
			VALUES ($1, $2, $3, $4, nullif($5::jsonb, 'null'), $6, $7, $8, $9, $8, $9) ON CONFLICT DO NOTHING`
	}
	stale := fmt.Errorf("schedule %s was %w; read it again", schedule.ID, scheduling.ErrStale)
	return s.audited(ctx, audit, stale, func(tx *sql.Tx) (bool, error) {
		return changes(ctx, tx, query, schedule.ID, schedule.Version, spec, schedule.Job, copied,
			schedule.SettledThrough, schedule.LookAt, schedule.UpdatedAt, schedule.UpdatedBy)
	})
}

// DeleteSchedule removes the audit record's schedule and stops its run.
func (s *Store) DeleteSchedule(ctx context.Context, audit scheduling.AuditRecord) error {
	return s.audited(ctx, audit, notFound("schedule", audit.ScheduleID), func(tx *sql.Tx) (bool, error) {
		deleted, err := changes(ctx, tx, `DELETE FROM haru.schedules WHERE id = $1`, audit.ScheduleID)
		if deleted {
			_, err = requestStop(ctx, tx, audit)
		}
		return deleted, err
	})
}

// Stats returns each schedule's last success and duration.
func (s *Store) Stats(ctx context.Context) ([]scheduling.Stats, error) {
	return queryAll(ctx, s.db, func(row scanner) (stats scheduling.Stats, err error) {
		var workedMS int64
		err = row.Scan(&stats.ScheduleID, &stats.Enabled, &stats.LastStatus, &workedMS, timeColumn{&stats.LastSuccess})
		stats.LastDuration = time.Duration(workedMS) * time.Millisecond
		return stats, err
	}, `SELECT s.id, s.enabled, coalesce(last.status, ''), coalesce(last.worked_ms, 0),
			(SELECT finished_at FROM haru.runs WHERE schedule_id BETWEEN s.id AND s.id AND status = 'ok' AND NOT dry_run
				ORDER BY schedule_id DESC, seq DESC LIMIT 1)
		FROM haru.schedules s
		LEFT JOIN LATERAL (SELECT status, worked_ms FROM haru.runs WHERE id = `+lastRunID+` LIMIT 1) last ON true
		ORDER BY s.id`)
}
