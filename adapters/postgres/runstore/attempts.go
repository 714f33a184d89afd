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

var errClaimVoid = fmt.Errorf("%w: the run was taken from this worker", scheduling.ErrInterrupted)

// Claim takes a pending run, unless the dispatch is void.
func (s *Store) Claim(ctx context.Context, dispatch scheduling.Dispatch, worker string, now time.Time) (scheduling.RunRecord, bool, error) {
	run, err := scanRunWithDetail(s.db.QueryRowContext(ctx, `SELECT `+runColumns+`, `+detailColumns+` FROM haru.claim_run($1, $2, $3, $4, $5)`,
		dispatch.RunID, dispatch.Claims, worker, now, scheduling.LeaseTime.Seconds()))
	if errors.Is(err, sql.ErrNoRows) {
		return run, false, nil
	}
	return run, err == nil, err
}

// Renew extends the lease and says whether an operator wants the run stopped.
func (s *Store) Renew(ctx context.Context, claim scheduling.Claim, worked time.Duration) (stopRequested bool, err error) {
	// Plain equality on status would let the planner scan runs_never_overlap.
	err = s.db.QueryRowContext(ctx, `UPDATE haru.runs SET lease_until = clock_timestamp() + make_interval(secs => $3), worked_ms = $4
		WHERE id = $1 AND claims = $2 AND status IS NOT DISTINCT FROM 'running' RETURNING stop_requested`,
		claim.RunID, claim.Number, scheduling.LeaseTime.Seconds(), worked.Milliseconds()).Scan(&stopRequested)
	if errors.Is(err, sql.ErrNoRows) {
		return false, errClaimVoid
	}
	return stopRequested, err
}

// NoteLock implements scheduling.AttemptStore.
func (s *Store) NoteLock(ctx context.Context, claim scheduling.Claim, name string) (noted bool, err error) {
	err = s.db.QueryRowContext(ctx, `UPDATE haru.runs SET job_lock = nullif($3, '')
		WHERE id = $1 AND claims = $2 AND status IS NOT DISTINCT FROM 'running' RETURNING true`,
		claim.RunID, claim.Number, name).Scan(&noted)
	if cause, ok := errors.AsType[*pq.Error](err); ok && cause.Code.Name() == "unique_violation" {
		return false, nil
	} else if errors.Is(err, sql.ErrNoRows) {
		return false, errClaimVoid
	}
	return noted, err
}

// Settle ends a claim. It is one statement, so an outcome is never without its alert.
func (s *Store) Settle(ctx context.Context, claim scheduling.Claim, o scheduling.Outcome) (status scheduling.RunStatus, err error) {
	alert, err := encodeAlerts(o.Alert)
	if err != nil {
		return "", err
	}
	err = s.db.QueryRowContext(ctx, `SELECT haru.settle_run($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		claim.RunID, claim.Number, o.Status, o.Ending, o.Result, o.Error, o.At, o.RetryAt, o.Worked.Milliseconds(),
		scheduling.ErrStopped.Error(), alert).Scan(&status)
	return status, err
}
