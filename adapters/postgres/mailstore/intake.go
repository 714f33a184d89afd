package mailstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/haru/haru/tasks/email"
)

// inlineBytes is the largest content that is stored in the mail's own row, where it is claimed with it.
const inlineBytes = 6000

// Insert implements email.Intake.
func (s *Store) Insert(ctx context.Context, mails []email.Mail, now time.Time, allOrNothing bool) (email.Inserted, error) {
	for attempt := 1; ; attempt++ {
		inserted, err := s.insertOnce(ctx, mails, now, allOrNothing)
		failure, fromServer := errors.AsType[*pq.Error](err)
		switch {
		case !fromServer:
			return inserted, err
		// Two batches can hold the same keys in opposite order.
		case failure.Code.Name() == "deadlock_detected" && attempt < 5:
		case failure.Code.Class() == "22", failure.Code.Class() == "54":
			return inserted, fmt.Errorf("%w: %s", email.ErrUnstorable, failure.Code.Name())
		default:
			return inserted, err
		}
	}
}

func (s *Store) insertOnce(ctx context.Context, mails []email.Mail, now time.Time, allOrNothing bool) (email.Inserted, error) {
	args := acceptArgs(mails, now)
	// Without keys there can be no conflict to undo.
	if !allOrNothing || !slices.ContainsFunc(mails, func(m email.Mail) bool { return m.Key != "" }) {
		return insert(ctx, s.db, mails, args)
	}
	tx, err := s.begin(ctx)
	if err != nil {
		return email.Inserted{}, err
	}
	defer func() { _ = tx.Rollback() }()
	inserted, err := insert(ctx, tx, mails, args)
	if err != nil {
		return inserted, err
	}
	for _, row := range inserted.Rows {
		if row.Conflict {
			return email.Inserted{Rows: inserted.Rows}, nil
		}
	}
	return inserted, tx.Commit()
}

// begin starts a transaction that a frozen process cannot hold open, with a lane's row locked.
func (s *Store) begin(ctx context.Context) (*sqlx.Tx, error) {
	tx, err := s.db.BeginTxx(ctx, nil)
	if err != nil {
		return nil, err
	}
	if _, err := tx.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '5s'`); err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	return tx, nil
}

// numbering gives each distinct value a number from 1, in order of first appearance.
type numbering[T comparable] struct {
	values  []T
	numbers map[T]int
}

func (n *numbering[T]) of(value T) int {
	if last := len(n.values); last > 0 && n.values[last-1] == value {
		return last
	}
	if n.numbers == nil {
		n.numbers = map[T]int{}
	}
	if n.numbers[value] == 0 {
		n.values = append(n.values, value)
		n.numbers[value] = len(n.values)
	}
	return n.numbers[value]
}

// acceptArgs are those of haru.accept.
func acceptArgs(mails []email.Mail, now time.Time) []any {
	var lanes numbering[email.LaneKey]
	var bodies numbering[string]
	laneNumbers := int4Array(mails, func(m *email.Mail) int { return lanes.of(m.Lane) })
	bodyNumbers := int4Array(mails, func(m *email.Mail) int {
		if len(m.Content) <= inlineBytes {
			return 0
		}
		return bodies.of(m.Content)
	})
	return []any{
		now, lanesJSON(lanes.values), textArray(bodies.values, itself), laneNumbers,
		textArray(mails, func(m *email.Mail) string { return m.Key }),
		textArray(mails, func(m *email.Mail) string { return m.To.Address }),
		textArray(mails, func(m *email.Mail) string { return m.To.Name }),
		textArray(mails, func(m *email.Mail) string {
			if len(m.Content) > inlineBytes {
				return ""
			}
			return m.Content
		}),
		bodyNumbers,
		int8Array(mails, func(m *email.Mail) int64 { return m.Fingerprint }),
		int8Array(mails, func(m *email.Mail) int64 { return micros(m.SendAt) }),
		int8Array(mails, func(m *email.Mail) int64 { return micros(m.ExpiresAt) }),
		boolArray(mails, func(m *email.Mail) bool { return m.ResendUnknown }),
		textArray(mails, func(m *email.Mail) string { return m.Guard.Schedule }),
		textArray(mails, func(m *email.Mail) string { return m.Guard.Subject }),
	}
}

func insert(ctx context.Context, db sqlx.QueryerContext, mails []email.Mail, args []any) (email.Inserted, error) {
	var ids pq.Int64Array
	var fresh int
	var wakes []byte
	err := db.QueryRowxContext(ctx, `SELECT * FROM haru.accept($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		args...).Scan(&ids, &fresh, &wakes)
	if err != nil {
		return email.Inserted{}, err
	}
	inserted := email.Inserted{Rows: make([]email.InsertedRow, len(mails))}
	for i, id := range ids {
		inserted.Rows[i] = email.InsertedRow{ID: id, Status: email.Queued}
	}
	if fresh < len(mails) {
		if err := findRepeats(ctx, db, mails, inserted.Rows); err != nil {
			return email.Inserted{}, err
		}
	}
	return inserted, json.Unmarshal(wakes, &inserted.Wakes)
}

func lanesJSON(keys []email.LaneKey) string {
	type lane struct {
		email.LaneKey
		Transport string `json:"transport"`
		Rank      int    `json:"rank"`
	}
	lanes := make([]lane, len(keys))
	for i, key := range keys {
		lanes[i] = lane{key, key.Transport, key.Class.Rank()}
	}
	return toJSON(lanes)
}

// findRepeats points the rows whose key was taken at the mail that took it.
func findRepeats(ctx context.Context, db sqlx.QueryerContext, mails []email.Mail, inserted []email.InsertedRow) error {
	rows, err := db.QueryContext(ctx, `
		SELECT i.n - 1, m.id, m.fingerprint, m.created_at,
		       (SELECT status FROM haru.messages WHERE id = m.id)
		FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[]) WITH ORDINALITY AS i (id, key, recipient, sender, n),
		LATERAL (SELECT id, fingerprint, created_at FROM haru.mail
		         WHERE key = i.key AND lower(recipient) = lower(i.recipient COLLATE "C") AND sender = i.sender LIMIT 1) m
		WHERE m.id <> i.id`,
		int8Array(inserted, func(r *email.InsertedRow) int64 { return r.ID }),
		textArray(mails, func(m *email.Mail) string { return m.Key }),
		textArray(mails, func(m *email.Mail) string { return m.To.Address }),
		textArray(mails, func(m *email.Mail) string { return m.Lane.Sender }))
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var i int
		var fingerprint int64
		first := email.InsertedRow{Repeat: true}
		if err := rows.Scan(&i, &first.ID, &fingerprint, &first.CreatedAt, &first.Status); err != nil {
			return err
		}
		first.Conflict = fingerprint != mails[i].Fingerprint
		inserted[i] = first
	}
	return rows.Err()
}

// FreeKeys implements email.Intake.
func (s *Store) FreeKeys(ctx context.Context, ids []int64) error {
	_, err := s.db.ExecContext(ctx, `UPDATE haru.mail SET key = NULL WHERE id = ANY ($1::bigint[])`, idArray(ids))
	return err
}
