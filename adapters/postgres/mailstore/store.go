// Package mailstore is the record of mail in PostgreSQL.
package mailstore

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/semaphore"

	"github.com/haru/haru/tasks/email"
)

// Store serves every storage port of package email.
type Store struct {
	db *sqlx.DB
	// turning keeps a thousand lanes that wake at once from taking every connection from the claims.
	turning *semaphore.Weighted
}

// New returns a Store on a migrated database.
func New(db *sqlx.DB) *Store {
	return &Store{db: db, turning: semaphore.NewWeighted(3)}
}

// Signer reads the secret that all pods sign with.
func (s *Store) Signer(ctx context.Context) (email.Signer, error) {
	var secret string
	if err := s.db.GetContext(ctx, &secret, `SELECT secret FROM haru.mail_state`); err != nil {
		return nil, fmt.Errorf("read the signing secret: %w", err)
	}
	return email.Signer(secret), nil
}

// getJSON runs a query whose one value is JSON. For NULL it reports false.
func getJSON[T any](ctx context.Context, db sqlx.QueryerContext, query string, args ...any) (value T, found bool, err error) {
	var text []byte
	if err := db.QueryRowxContext(ctx, query, args...).Scan(&text); err != nil || text == nil {
		return value, false, err
	}
	return value, true, json.Unmarshal(text, &value)
}

// toJSON is for values whose types always encode.
func toJSON[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// micros is the inverse of haru.from_micros.
func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return max(1, t.UnixMicro())
}

func fromMicros(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.UnixMicro(n)
}

func nullTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

func interval(d time.Duration) string {
	return fmt.Sprintf("%d milliseconds", d.Milliseconds())
}
