// Package jobtx runs a job's transactions so that none of them waits long on a
// connection that has fallen silent, and a lost connection is not blamed on the job.
package jobtx

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/haru/haru/tasks/scheduling"
)

// Work is the inside of a transaction. It returns the statements that end it, which travel together.
type Work func(ctx context.Context, tx scheduling.Querier) (end string, err error)

// Run rolls back if work fails or panics. The error wraps scheduling.ErrDisconnected if the connection was lost.
func Run(ctx context.Context, db *sql.DB, options scheduling.BatchOptions, work Work) (err error) {
	options.StatementTimeout = cmp.Or(options.StatementTimeout, scheduling.DefaultStatementTimeout)
	conn, err := begin(ctx, db, options)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	workCtx, endWork := context.WithCancel(ctx)
	// PostgreSQL ends a statement at its timeout, and the transaction a lease later, so a longer wait is for nothing.
	tx := watched{conn: conn, limit: options.StatementTimeout + scheduling.LeaseTime}
	tx.silence = time.AfterFunc(tx.limit, endWork)
	ended := false
	defer func() {
		silent := workCtx.Err() != nil
		tx.silence.Stop()
		endWork() // This closes any rows that work left open.
		if !ended && finish(ctx, conn, "ROLLBACK") != nil {
			discard(conn)
			// A network error of the job's own leaves the connection fit to roll back.
			if err != nil && ctx.Err() == nil && (silent || scheduling.IsConnectionError(err)) {
				err = scheduling.Disconnected(err)
			}
		}
		_ = conn.Close()
	}()

	end, err := work(workCtx, tx)
	if err != nil {
		return err
	}
	tx.silence.Stop()
	err = finish(ctx, conn, end)
	ended = err == nil
	return err
}

// begin passes over the pooled connections that a restart of the server has left dead.
func begin(ctx context.Context, db *sql.DB, options scheduling.BatchOptions) (*sql.Conn, error) {
	for pooled := db.Stats().Idle; ; pooled-- {
		// Waiting for a turn in the pool is no silence, and connecting has its own timeout.
		conn, err := db.Conn(ctx)
		if ctx.Err() == nil && scheduling.IsConnectionError(err) {
			return nil, scheduling.Disconnected(err)
		} else if err != nil {
			return nil, err
		}
		dead := false
		_, err = scheduling.CallDatabase(ctx, scheduling.LeaseTime, func(ctx context.Context) (sql.Result, error) {
			result, err := conn.ExecContext(ctx, beginStatements(options))
			dead = ctx.Err() == nil && scheduling.IsConnectionError(err)
			return result, err
		})
		if err == nil {
			return conn, nil
		}
		discard(conn)
		if !dead || pooled == 0 {
			return nil, err
		}
	}
}

func beginStatements(options scheduling.BatchOptions) string {
	statements := []string{"BEGIN"}
	set := func(name, value string) {
		statements = append(statements, "SET LOCAL "+pq.QuoteIdentifier(name)+" = "+pq.QuoteLiteral(value))
	}
	setTimeout := func(name string, timeout time.Duration) {
		if timeout > 0 {
			set(name, fmt.Sprint(max(timeout.Milliseconds(), 1)))
		}
	}
	// A frozen process would otherwise keep its locks.
	setTimeout("idle_in_transaction_session_timeout", scheduling.LeaseTime)
	setTimeout("lock_timeout", options.LockTimeout)
	for name, value := range options.Settings {
		set(name, value)
	}
	setTimeout("statement_timeout", options.StatementTimeout)
	return strings.Join(statements, "; ")
}

// finish outlasts ctx, so that a stopped job knows whether its last batch counted.
func finish(ctx context.Context, conn *sql.Conn, statements string) error {
	_, err := scheduling.CallDatabase(context.WithoutCancel(ctx), scheduling.LeaseTime, func(ctx context.Context) (sql.Result, error) {
		return conn.ExecContext(ctx, statements)
	})
	return err
}

// discard closes a connection that may be inside a transaction, rather than give it back to the pool.
func discard(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// watched gives each statement the whole limit before silence fires.
type watched struct {
	conn    *sql.Conn
	limit   time.Duration
	silence *time.Timer
}

func (w watched) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	w.silence.Reset(w.limit)
	return w.conn.ExecContext(ctx, query, args...)
}

func (w watched) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	w.silence.Reset(w.limit)
	return w.conn.QueryContext(ctx, query, args...)
}

func (w watched) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	w.silence.Reset(w.limit)
	return w.conn.QueryRowContext(ctx, query, args...)
}
