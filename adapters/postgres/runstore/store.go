// Package runstore keeps schedules, their runs and the audit trail in PostgreSQL.
package runstore

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/haru/haru/tasks/scheduling"
)

// Store implements the stores of package scheduling.
type Store struct {
	db *sql.DB
}

// New returns a Store on a migrated database.
func New(db *sql.DB) *Store { return &Store{db: db} }

// active matches the runs in the index runs_never_overlap.
const active = `status IN ('pending', 'running')`

// transact frees its locks within seconds if this process is frozen.
func (s *Store) transact(ctx context.Context, work func(tx *sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '5s'`); err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

type scanner interface {
	Scan(into ...any) error
}

func scanID(row scanner) (id string, err error) {
	err = row.Scan(&id)
	return id, err
}

func queryAll[T any](ctx context.Context, db scheduling.Querier, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// askable is false for an ID that PostgreSQL would refuse as text, and so cannot hold.
func askable(id string) bool { return utf8.ValidString(id) && !strings.Contains(id, "\x00") }

func queryByID[T any](ctx context.Context, db *sql.DB, scan func(scanner) (T, error), query, kind, id string) (T, error) {
	var one T
	err := sql.ErrNoRows
	if askable(id) {
		one, err = scan(db.QueryRowContext(ctx, query, id))
	}
	if errors.Is(err, sql.ErrNoRows) {
		return one, notFound(kind, id)
	}
	return one, err
}

func notFound(kind, id string) error {
	return fmt.Errorf("%s %.100q was %w", kind, id, scheduling.ErrNotFound)
}

// changes runs a statement and says whether it touched a row.
func changes(ctx context.Context, db scheduling.Querier, query string, args ...any) (bool, error) {
	n, err := affected(ctx, db, query, args...)
	return n > 0, err
}

func affected(ctx context.Context, db scheduling.Querier, query string, args ...any) (int64, error) {
	result, err := db.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// encode gives text that jsonb takes, which cannot hold a NUL.
func encode(value any) (string, error) {
	data, err := json.Marshal(value)
	// An escaped backslash comes first, so that the text `\u0000` is left alone.
	if bytes.Contains(data, []byte(`\u0000`)) {
		return strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`).Replace(string(data)), err
	}
	return string(data), err
}

// jsonColumn scans jsonb into a value, and leaves it alone for NULL.
type jsonColumn struct{ into any }

func (c jsonColumn) Scan(source any) error {
	if data, ok := source.([]byte); ok {
		return json.Unmarshal(data, c.into)
	}
	return nil
}

// timeColumn scans NULL as the zero time.
type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(source any) error {
	*c.into, _ = source.(time.Time)
	return nil
}
