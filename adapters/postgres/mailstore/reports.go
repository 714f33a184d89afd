package mailstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/haru/haru/tasks/email"
)

// confirmed is the event and the reason of mail whose provider says that it has it.
const confirmed = "the provider confirmed that it has the mail"

// Recipient implements email.Reports.
func (s *Store) Recipient(ctx context.Context, id int64) (string, error) {
	var address string
	err := s.db.GetContext(ctx, &address, `SELECT recipient FROM haru.mail WHERE id = $1 AND recipient <> ''`, id)
	if errors.Is(err, sql.ErrNoRows) {
		return "", email.ErrNotFound
	}
	return address, err
}

// HasMailTo implements email.Reports.
func (s *Store) HasMailTo(ctx context.Context, address string) (bool, error) {
	var has bool
	err := s.db.GetContext(ctx, &has, `SELECT EXISTS (SELECT FROM haru.mail WHERE lower(recipient) = lower($1 COLLATE "C"))`, address)
	return has, err
}

// ConfirmSent implements email.Reports. For mail that is still on the wire it leaves an event, which NewlyUnknown finds.
func (s *Store) ConfirmSent(ctx context.Context, ids []int64, now time.Time) error {
	_, err := s.db.ExecContext(ctx, `
		INSERT INTO haru.mail_events (mail_id, at, text)
		SELECT id, $2, $3 FROM haru.deliveries d
		WHERE id = ANY ($1::bigint[]) AND status = 'queued' AND claim <> 0
		  AND NOT EXISTS (SELECT FROM haru.mail_events WHERE mail_id = d.id AND text = $3)`, idArray(ids), now, confirmed)
	if err != nil {
		return err
	}
	// Queued mail with an attempt behind it is waiting to be resent by its policy.
	_, err = s.db.ExecContext(ctx, `
		SELECT haru.close_mail(ARRAY(
			SELECT id FROM haru.deliveries WHERE id = ANY ($1::bigint[]) AND (status = 'unknown' OR attempts > 0)), 'sent', $3, $2)`,
		idArray(ids), now, confirmed)
	return err
}

// NoteReport implements email.Reports.
func (s *Store) NoteReport(ctx context.Context, id int64, text string, failed bool, now time.Time) error {
	var sending bool
	err := s.db.GetContext(ctx, &sending, `SELECT EXISTS (SELECT FROM haru.messages WHERE id = $1 AND status = 'sending')`, id)
	if err != nil {
		return err
	}
	if sending && failed {
		return email.ErrStillSending
	}
	_, err = s.db.ExecContext(ctx, `
		WITH news AS (
			INSERT INTO haru.mail_events (mail_id, at, text)
			SELECT $1, $4, $2 WHERE NOT EXISTS (SELECT FROM haru.mail_events WHERE mail_id = $1 AND text = $2)
			RETURNING mail_id
		)
		UPDATE haru.deliveries SET status = 'failed', reason = $2, finished_at = $4, claim = 0
		WHERE id = (SELECT mail_id FROM news) AND $3 AND status IN ('sent', 'unknown')`, id, text, failed, now)
	return err
}
