package runstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/haru/haru/tasks/scheduling"
)

const (
	// claimVoidCode is what haru.record_progress raises.
	claimVoidCode = "HARU1"
	// endWithin bounds a COMMIT or ROLLBACK, which the run's context does not cut short.
	endWithin = 30 * time.Second
)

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
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	workCtx, endWork := context.WithCancel(ctx)
	committed := false
	// This also runs when work panics. Ending its context closes any rows that it left open.
	defer func() {
		endWork()
		if !committed && end(ctx, conn, "ROLLBACK") != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		}
		_ = conn.Close()
	}()

	if _, err := conn.ExecContext(workCtx, begin(options)); err != nil {
		return fmt.Errorf("begin a batch: %w", err)
	}
	progress, err := work(workCtx, conn)
	if err != nil {
		return err
	}
	record, err := recordProgress(claim, true, progress)
	if err != nil {
		return err
	}
	// The job's timeouts are for its own statements.
	commit := "SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; " + record + "; COMMIT"
	if discard {
		commit = "ROLLBACK; " + record
	}
	err = end(ctx, conn, commit)
	committed = err == nil
	return fenceError(err)
}

// end outlasts ctx, so that a stopped job knows whether its last batch counted.
func end(ctx context.Context, conn *sql.Conn, statements string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endWithin)
	defer cancel()
	_, err := conn.ExecContext(ctx, statements)
	return err
}

func begin(options scheduling.BatchOptions) string {
	statements := []string{"BEGIN"}
	set := func(name, value string) {
		statements = append(statements, "SET LOCAL "+pq.QuoteIdentifier(name)+" = "+pq.QuoteLiteral(value))
	}
	for name, timeout := range map[string]time.Duration{
		"idle_in_transaction_session_timeout": scheduling.LeaseTime,
		"lock_timeout":                        options.LockTimeout,
		"statement_timeout":                   options.StatementTimeout,
	} {
		if timeout > 0 {
			set(name, fmt.Sprint(max(timeout.Milliseconds(), 1)))
		}
	}
	for name, value := range options.Settings {
		set(name, value)
	}
	return strings.Join(statements, "; ")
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
