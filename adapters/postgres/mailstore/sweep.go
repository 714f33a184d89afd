package mailstore

import (
	"context"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/email"
)

// SettleLeases implements email.Sweepings.
func (s *Store) SettleLeases(ctx context.Context, now time.Time) (int, error) {
	_, err := s.db.ExecContext(ctx, `
		UPDATE haru.sweeps SET last_at = clock_timestamp(),
			steady_since = CASE WHEN last_at < clock_timestamp() - $1::interval THEN clock_timestamp() ELSE steady_since END`,
		interval(email.LeaseTime/2))
	total := 0
	for err == nil {
		var mails *int
		if err = s.db.GetContext(ctx, &mails, `SELECT haru.settle_lease($1, $2)`, interval(email.LeaseTime), now); err != nil {
			break
		}
		if mails == nil {
			return total, nil
		}
		total += *mails
	}
	return total, fmt.Errorf("settle leases: %w", err)
}

// WakeLanes implements email.Sweepings.
func (s *Store) WakeLanes(ctx context.Context, now, overdue time.Time, fingerprint string) ([]email.Wake, error) {
	wakes, _, err := getJSON[[]email.Wake](ctx, s.db, `SELECT haru.wake_lanes($1, $2, $3)`, now, overdue, fingerprint)
	return wakes, err
}

// NewlyUnknown implements email.Sweepings.
func (s *Store) NewlyUnknown(ctx context.Context, now time.Time) ([]int64, error) {
	var found []struct {
		ID        int64
		Confirmed bool
	}
	err := s.db.SelectContext(ctx, &found, `
		SELECT id, EXISTS (SELECT FROM haru.mail_events WHERE mail_id = d.id AND text = $1) AS confirmed
		FROM haru.deliveries d WHERE status = 'unknown' AND NOT alerted ORDER BY id`, confirmed)
	var unknown, sent []int64
	for _, mail := range found {
		if mail.Confirmed {
			sent = append(sent, mail.ID)
		} else {
			unknown = append(unknown, mail.ID)
		}
	}
	if len(sent) > 0 {
		err = s.ConfirmSent(ctx, sent, now)
	}
	return unknown, err
}

// MarkAlerted implements email.Sweepings.
func (s *Store) MarkAlerted(ctx context.Context, ids []int64) error {
	_, err := s.db.ExecContext(ctx, `
		UPDATE haru.deliveries SET alerted = true
		WHERE id IN (SELECT id FROM haru.deliveries WHERE id = ANY ($1::bigint[]) AND status = 'unknown' FOR NO KEY UPDATE SKIP LOCKED)`,
		idArray(ids))
	return err
}
