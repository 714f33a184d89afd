package runstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

var errClaimVoid = fmt.Errorf("%w: the run was taken from this worker", scheduling.ErrInterrupted)

// Claim takes a pending run, unless the dispatch is void.
func (s *Store) Claim(ctx context.Context, dispatch scheduling.Dispatch, worker string, now time.Time) (scheduling.RunRecord, bool, error) {
	run, err := scanRunWithDetail(s.db.QueryRowContext(ctx, `UPDATE haru.runs SET status = 'running', claims = claims + 1,
			attempts = attempts + (NOT interrupted)::integer, worker = $3, started_at = coalesce(started_at, $4),
			lease_until = clock_timestamp() + make_interval(secs => $5),
			counters = CASE WHEN dry_run THEN '{}' ELSE counters END,
			checkpoints = CASE WHEN dry_run THEN '{}' ELSE checkpoints END,
			events = CASE WHEN dry_run THEN '[]' ELSE events END,
			report = CASE WHEN dry_run THEN '[]' ELSE report END
		WHERE id = $1 AND claims = $2 AND `+statusIs("pending")+`
		RETURNING `+runColumns+`, `+detailColumns, dispatch.RunID, dispatch.Claims, worker, now, scheduling.LeaseTime.Seconds()))
	if errors.Is(err, sql.ErrNoRows) {
		return run, false, nil
	}
	return run, err == nil, err
}

// statusIs is for finding one run by its ID. Plain equality would let the planner
// scan runs_never_overlap instead, which it believes empty until a thousand runs start at once.
func statusIs(status scheduling.RunStatus) string {
	return "status IS NOT DISTINCT FROM '" + string(status) + "'"
}

// Renew extends the lease and says whether an operator wants the run stopped.
func (s *Store) Renew(ctx context.Context, claim scheduling.Claim, worked time.Duration) (stopRequested bool, err error) {
	err = s.db.QueryRowContext(ctx, `UPDATE haru.runs SET lease_until = clock_timestamp() + make_interval(secs => $3), worked_ms = $4
		WHERE id = $1 AND claims = $2 AND `+statusIs("running")+` RETURNING stop_requested`,
		claim.RunID, claim.Number, scheduling.LeaseTime.Seconds(), worked.Milliseconds()).Scan(&stopRequested)
	if errors.Is(err, sql.ErrNoRows) {
		return false, errClaimVoid
	}
	return stopRequested, err
}

// Settle ends a claim. It is one statement, so an outcome is never without its alert.
func (s *Store) Settle(ctx context.Context, claim scheduling.Claim, o scheduling.Outcome) (status scheduling.RunStatus, err error) {
	alert, err := encodeAlerts(o.Alert)
	if err != nil {
		return "", err
	}
	const stopWins = `(stop_requested AND $3 <> 'ok')`
	err = s.db.QueryRowContext(ctx, `WITH settled AS (
			UPDATE haru.runs SET
				status = CASE WHEN `+stopWins+` THEN 'stopped' ELSE $3 END,
				error = CASE WHEN `+stopWins+` THEN $10 ELSE $6 END,
				finished_at = CASE WHEN `+stopWins+` OR $3 <> 'pending' THEN $7::timestamptz END,
				failures = failures + ($4 = 'failed')::integer,
				crashes = CASE $4 WHEN 'crashed' THEN crashes + 1 ELSE 0 END,
				interrupted = $4 = 'interrupted',
				result = $5, dispatch_at = $8, worked_ms = $9, lease_until = NULL
			WHERE id = $1 AND claims = $2 AND `+statusIs("running")+` AND ($4 <> 'crashed' OR lease_until < clock_timestamp())
			RETURNING status
		), owed AS (`+oweAlerts("$11", `EXISTS (SELECT FROM settled WHERE status <> 'stopped')`)+`)
		SELECT status FROM settled`,
		claim.RunID, claim.Number, o.Status, o.Ending, o.Result, o.Error, o.At, o.RetryAt, o.Worked.Milliseconds(),
		scheduling.ErrStopped.Error(), alert).Scan(&status)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return status, err
}
