package mailstore

import (
	"context"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/email"
)

// nextEpoch ends every statement that changes the rules.
const nextEpoch = ` UPDATE haru.mail_state SET epoch = epoch + 1`

// Rules implements email.RuleSource. One statement keeps the epoch and the rules in step.
func (s *Store) Rules(ctx context.Context) (email.Rules, error) {
	rules, _, err := getJSON[email.Rules](ctx, s.db, `
		SELECT json_build_object('epoch', epoch,
			'days', (SELECT json_agg(d ORDER BY date) FROM (SELECT calendar, day AS date, open, note FROM haru.calendar_days) d),
			'pauses', (SELECT json_agg(p) FROM haru.sender_pauses p))
		FROM haru.mail_state`)
	return rules, err
}

// SetDay implements email.Switches.
func (s *Store) SetDay(ctx context.Context, change domain.DayChange) error {
	_, err := s.db.ExecContext(ctx, `
		WITH changed AS (
			INSERT INTO haru.calendar_days (calendar, day, open, note) VALUES ($1, $2, $3, $4)
			ON CONFLICT (calendar, day) DO UPDATE SET open = excluded.open, note = excluded.note
		)`+nextEpoch, change.Calendar, change.Date.String(), change.Open, change.Note)
	return err
}

// ResetDay implements email.Switches.
func (s *Store) ResetDay(ctx context.Context, calendar string, day domain.Date) error {
	_, err := s.db.ExecContext(ctx, `WITH changed AS (DELETE FROM haru.calendar_days WHERE calendar = $1 AND day = $2)`+nextEpoch,
		calendar, day.String())
	return err
}

// Pause implements email.Switches.
func (s *Store) Pause(ctx context.Context, pause email.Pause) error {
	_, err := s.db.ExecContext(ctx, `
		WITH changed AS (
			INSERT INTO haru.sender_pauses (sender, transactional_too, since) VALUES ($1, $2, $3)
			ON CONFLICT (sender) DO UPDATE SET transactional_too = excluded.transactional_too
		)`+nextEpoch, pause.Sender, pause.TransactionalToo, pause.Since)
	return err
}

// Resume implements email.Switches.
func (s *Store) Resume(ctx context.Context, sender string) (bool, error) {
	var wasPaused bool
	err := s.db.GetContext(ctx, &wasPaused, `WITH changed AS (DELETE FROM haru.sender_pauses WHERE sender = $1 RETURNING sender)`+
		nextEpoch+` RETURNING EXISTS (SELECT FROM changed)`, sender)
	return wasPaused, err
}

// Suppress implements email.Switches.
func (s *Store) Suppress(ctx context.Context, entries []email.Suppression) (int, error) {
	return s.count(ctx, `
		INSERT INTO haru.suppressions (digest, cause, address, detail, created_at)
		SELECT haru.address_digest(address), cause, lower(address COLLATE "C"), detail, haru.from_micros(at)
		FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[]) AS e (address, cause, detail, at)
		ON CONFLICT DO NOTHING`,
		textArray(entries, func(e *email.Suppression) string { return e.Address }),
		textArray(entries, func(e *email.Suppression) string { return string(e.Cause) }),
		textArray(entries, func(e *email.Suppression) string { return e.Detail }),
		int8Array(entries, func(e *email.Suppression) int64 { return micros(e.CreatedAt) }))
}

// Unsuppress implements email.Switches.
func (s *Store) Unsuppress(ctx context.Context, address string) (int, error) {
	return s.count(ctx, `DELETE FROM haru.suppressions WHERE digest = haru.address_digest($1)`, address)
}

// Suppressions implements email.Switches.
func (s *Store) Suppressions(ctx context.Context, address string, offset, limit int) ([]email.Suppression, error) {
	entries := []email.Suppression{}
	err := s.db.SelectContext(ctx, &entries, `
		SELECT coalesce(address, '') AS address, cause, detail, created_at AS createdat FROM haru.suppressions
		WHERE $1 = '' OR digest = haru.address_digest($1) ORDER BY created_at DESC, digest DESC, cause OFFSET $2 LIMIT $3`,
		address, offset, limit)
	return entries, err
}

// count runs a statement and returns how many rows it changed.
func (s *Store) count(ctx context.Context, statement string, args ...any) (int, error) {
	result, err := s.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}
