package runstore

import (
	"context"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

// RunHistories returns up to limit IDs past after, of schedules that have runs. Deleted schedules are among them.
func (s *Store) RunHistories(ctx context.Context, after string, limit int) ([]string, error) {
	// One index probe for each schedule, where DISTINCT would read every run.
	const query = `WITH RECURSIVE found (id) AS (
			SELECT min(schedule_id) FROM haru.runs WHERE schedule_id > $1
			UNION ALL
			SELECT (SELECT min(schedule_id) FROM haru.runs WHERE schedule_id > found.id) FROM found WHERE id IS NOT NULL
		) SELECT id FROM found WHERE id IS NOT NULL LIMIT $2`
	return scheduling.CallDatabase(ctx, scheduling.LeaseTime, func(ctx context.Context) ([]string, error) {
		return queryAll(ctx, s.db, scanID, query, after, limit)
	})
}

// PruneRuns deletes up to limit of a schedule's finished runs that ended before
// cutoff or are not among its newest keep. A live schedule's last success stays, for metrics.
func (s *Store) PruneRuns(ctx context.Context, tx scheduling.Querier, scheduleID string, cutoff time.Time, keep, limit int) (int64, error) {
	return affected(ctx, tx, `DELETE FROM haru.runs WHERE id = ANY (ARRAY(
		SELECT id FROM haru.runs WHERE schedule_id = $1 AND NOT `+active+`
			AND (finished_at < $2 OR seq <= (SELECT seq FROM haru.runs WHERE schedule_id = $1 ORDER BY seq DESC OFFSET $3 LIMIT 1))
			AND seq IS DISTINCT FROM (SELECT max(seq) FROM haru.runs WHERE schedule_id = $1 AND status = 'ok' AND NOT dry_run
				AND EXISTS (SELECT FROM haru.schedules WHERE id = $1))
		ORDER BY seq LIMIT $4))`, scheduleID, cutoff, keep, limit)
}

// PruneAudit deletes up to limit audit records from before cutoff.
func (s *Store) PruneAudit(ctx context.Context, tx scheduling.Querier, cutoff time.Time, limit int) (int64, error) {
	return affected(ctx, tx, `DELETE FROM haru.schedule_audit WHERE seq = ANY (ARRAY(
		SELECT seq FROM haru.schedule_audit WHERE at < $1 ORDER BY seq LIMIT $2))`, cutoff, limit)
}
