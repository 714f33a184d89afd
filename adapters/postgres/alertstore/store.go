// Package alertstore keeps alerts in PostgreSQL. Each method is one statement,
// so a frozen process never holds a lock.
package alertstore

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/haru/haru/tasks/alerts"
)

// Store implements alerts.Store.
type Store struct {
	db *sqlx.DB
}

// New returns a store on a migrated database.
func New(db *sqlx.DB) *Store {
	return &Store{db: db}
}

// Insert records the alert as undelivered on each channel, unless its key is known.
func (s *Store) Insert(ctx context.Context, alert alerts.Alert, channels []string, now time.Time) (fresh bool, err error) {
	err = s.db.GetContext(ctx, &fresh, `
		WITH alert AS (
			INSERT INTO haru.alerts (key, level, title, text, raised_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (key) DO NOTHING
			RETURNING id
		), owed AS (
			INSERT INTO haru.undelivered_alerts (alert_id, channel)
			SELECT id, channel FROM alert, unnest($6::text[]) AS channel
			RETURNING channel
		), known AS (
			INSERT INTO haru.alert_channels (name) SELECT channel FROM owed ON CONFLICT DO NOTHING
		)
		SELECT EXISTS (SELECT FROM alert)`,
		alert.Key, alert.Level, alert.Title, alert.Text, now, pq.Array(channels))
	return fresh, err
}

// Lease takes those of the channels that are due and have alerts waiting.
func (s *Store) Lease(ctx context.Context, channels []string, now, until time.Time) ([]alerts.Lease, error) {
	var leases []alerts.Lease
	err := s.db.SelectContext(ctx, &leases, `
		WITH due AS MATERIALIZED (
			SELECT name, due_at FROM haru.alert_channels
			WHERE name = ANY ($1) AND due_at <= $2
			  AND EXISTS (SELECT FROM haru.undelivered_alerts WHERE channel = name)
			FOR UPDATE SKIP LOCKED
		)
		UPDATE haru.alert_channels c SET due_at = $3, turn = turn + 1
		FROM due WHERE c.name = due.name
		RETURNING c.name AS channel, c.turn, due.due_at AS "pace.dueat", c.streak AS "pace.streak"`,
		pq.Array(channels), now, until)
	return leases, err
}

// Waiting returns a channel's undelivered alerts, most urgent first, then oldest.
func (s *Store) Waiting(ctx context.Context, channel string, limit, inFull int) (alerts.Backlog, error) {
	waiting, err := s.list(ctx, `
		SELECT id, key, level, raised_at, NULL::text[],
		       CASE WHEN row_number() OVER urgency <= $3 THEN title ELSE '' END,
		       CASE WHEN row_number() OVER urgency <= $3 THEN text ELSE '' END
		FROM haru.alerts JOIN haru.undelivered_alerts ON alert_id = id
		WHERE channel = $1
		WINDOW urgency AS (ORDER BY array_position('{failure,warning,info}', level), id)
		ORDER BY row_number() OVER urgency
		LIMIT $2`, channel, limit, inFull)
	backlog := alerts.Backlog{Head: waiting[:min(inFull, len(waiting))]}
	for _, alert := range waiting {
		backlog.IDs = append(backlog.IDs, alert.ID)
	}
	return backlog, err
}

// Release strikes the delivered alerts off and, if the lease still holds, sets the channel's pace.
func (s *Store) Release(ctx context.Context, lease alerts.Lease, delivered []int64, next alerts.Pace) error {
	_, err := s.db.ExecContext(ctx, `
		WITH struck AS (
			DELETE FROM haru.undelivered_alerts WHERE channel = $1 AND alert_id = ANY ($2)
		)
		UPDATE haru.alert_channels SET due_at = $4, streak = $5 WHERE name = $1 AND turn = $3`,
		lease.Channel, pq.Array(delivered), lease.Turn, next.DueAt, next.Streak)
	return err
}

// Recent returns the latest alerts, newest first.
func (s *Store) Recent(ctx context.Context, limit int) ([]alerts.Recorded, error) {
	return s.list(ctx, `
		SELECT id, key, level, raised_at,
		       ARRAY (SELECT channel FROM haru.undelivered_alerts WHERE alert_id = id ORDER BY channel),
		       title, text
		FROM haru.alerts ORDER BY id DESC LIMIT $1`, limit)
}

// Prune forgets alerts raised before cutoff, delivered or not.
func (s *Store) Prune(ctx context.Context, cutoff time.Time) error {
	_, err := s.db.ExecContext(ctx, `
		DELETE FROM haru.alerts
		WHERE id IN (SELECT id FROM haru.alerts WHERE raised_at < $1 FOR UPDATE SKIP LOCKED)`, cutoff)
	return err
}

func (s *Store) list(ctx context.Context, query string, args ...any) ([]alerts.Recorded, error) {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []alerts.Recorded
	for rows.Next() {
		var a alerts.Recorded
		if err := rows.Scan(&a.ID, &a.Key, &a.Level, &a.RaisedAt, pq.Array(&a.Undelivered), &a.Title, &a.Text); err != nil {
			return nil, err
		}
		found = append(found, a)
	}
	return found, rows.Err()
}
