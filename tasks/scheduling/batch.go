package scheduling

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
)

// Querier runs SQL. *sql.DB, *sql.Tx and *Batch all are one.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// DefaultStatementTimeout applies to a batch that names none.
const DefaultStatementTimeout = 10 * time.Second

// BatchOptions are sent with BEGIN, at no cost of a round trip.
type BatchOptions struct {
	// LockTimeout is the server's if it is zero.
	LockTimeout time.Duration
	// StatementTimeout also tells a slow statement from a connection that has fallen silent.
	StatementTimeout time.Duration
	// Settings are further PostgreSQL settings for the transaction, as by SET LOCAL.
	Settings map[string]string
}

// Batch is one transaction of a run. Savepoints may be used; COMMIT and ROLLBACK may not.
type Batch struct {
	Querier

	counters   map[string]int64
	checkpoint any
	scope      string
}

// Add raises a counter if, and only if, the batch commits.
func (b *Batch) Add(counter string, n int64) { b.counters[b.scope+counter] += n }

// SetCheckpoint saves value as JSON with the batch, for [Run.Checkpoint] to resume from.
func (b *Batch) SetCheckpoint(value any) { b.checkpoint = value }

// Batch runs work in a transaction. Its statements, counters and checkpoint
// commit together, and only while this attempt owns the run: else the error wraps
// ErrInterrupted. An error from work rolls everything back and is returned as it
// is, unless the connection was lost: see ErrDisconnected. In a dry run the statements
// are rolled back and the rest is kept.
//
// It costs two round trips beside work's own. PostgreSQL ends a batch that sends
// no statement for ten seconds, so that a frozen worker frees the rows it holds.
func (r *Run) Batch(ctx context.Context, options BatchOptions, work func(ctx context.Context, batch *Batch) error) error {
	return r.journal.batch(ctx, options, r.DryRun, func(ctx context.Context, tx Querier) (Progress, error) {
		batch := &Batch{Querier: tx, counters: map[string]int64{}, scope: r.scope}
		if err := work(ctx, batch); err != nil {
			return Progress{}, err
		}
		progress := Progress{Counters: batch.counters}
		if batch.checkpoint != nil {
			encoded, err := json.Marshal(batch.checkpoint)
			if err != nil {
				return Progress{}, Permanent(fmt.Errorf("encode the checkpoint: %w", err))
			}
			progress.Checkpoints = map[string]json.RawMessage{r.scope: encoded}
		}
		return progress, nil
	})
}
