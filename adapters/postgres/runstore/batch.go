package runstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lib/pq"

	"github.com/haru/haru/adapters/postgres/jobtx"
	"github.com/haru/haru/tasks/scheduling"
)

// claimVoidCode is what haru.record_progress raises.
const claimVoidCode = "HARU1"

// SaveProgress adds to a run's row while the claim holds.
func (s *Store) SaveProgress(ctx context.Context, claim scheduling.Claim, progress scheduling.Progress) error {
	record, err := recordProgress(claim, false, progress)
	if err != nil {
		return err
	}
	// The next renewal, or the run's end, takes this to disk.
	_, err = s.db.ExecContext(ctx, "SET LOCAL synchronous_commit = off; "+record)
	return fenceError(err)
}

// Batch commits work and its progress together, while the claim holds.
//
// BEGIN travels with the settings, and COMMIT with the fence. Besides saving round
// trips, that means the run's row is never locked while PostgreSQL waits for this
// process, so not even a frozen worker delays a renewal, a stop or a takeover.
func (s *Store) Batch(ctx context.Context, claim scheduling.Claim, options scheduling.BatchOptions, discard bool, work scheduling.BatchWork) error {
	return fenceError(jobtx.Run(ctx, s.db, options, func(ctx context.Context, tx scheduling.Querier) (string, error) {
		progress, err := work(ctx, tx)
		if err != nil {
			return "", err
		}
		record, err := recordProgress(claim, true, progress)
		if discard {
			return "ROLLBACK; " + record, err
		}
		// The job's timeouts are for its own statements.
		return "SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; " + record + "; COMMIT", err
	}))
}

// recordProgress quotes its values, since statements that travel together cannot have parameters.
func recordProgress(claim scheduling.Claim, isBatch bool, p scheduling.Progress) (string, error) {
	encoded, err := encode(struct {
		Counters    map[string]int64           `json:"counters,omitempty"`
		Checkpoints map[string]json.RawMessage `json:"checkpoints,omitempty"`
		Settings    map[string]json.RawMessage `json:"settings,omitempty"`
		Events      []scheduling.Event         `json:"events,omitempty"`
		Report      []string                   `json:"report,omitempty"`
	}(p))
	return fmt.Sprintf("SELECT haru.record_progress(%s, %d, %t, %s)",
		pq.QuoteLiteral(claim.RunID), claim.Number, isBatch, pq.QuoteLiteral(encoded)), err
}

func fenceError(err error) error {
	if cause, ok := errors.AsType[*pq.Error](err); ok && cause.Code == claimVoidCode {
		return errClaimVoid
	}
	return err
}
