package mailstore

import (
	"context"
	"time"

	"github.com/haru/haru/tasks/email"
)

// TakeInbox implements email.Inbox.
func (s *Store) TakeInbox(ctx context.Context, maxBytes int) ([]email.InboxItem, error) {
	// The payloads are read after the commit, so that a slow reader holds no lock.
	var ids []int64
	err := s.db.SelectContext(ctx, &ids, `
		WITH oldest AS (
			SELECT id, octet_length(payload) AS size FROM haru.inbox
			WHERE taken_until < now() ORDER BY id LIMIT 2000 FOR NO KEY UPDATE SKIP LOCKED
		)
		UPDATE haru.inbox SET taken_until = now() + $2::interval
		WHERE id = ANY (ARRAY(
			SELECT id FROM (SELECT id, sum(size) OVER (ORDER BY id) - size AS bytes_before FROM oldest) sized WHERE bytes_before < $1))
		RETURNING id`, maxBytes, interval(email.LeaseTime))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	var items []email.InboxItem
	err = s.db.SelectContext(ctx, &items, `SELECT id, payload FROM haru.inbox WHERE id = ANY ($1::bigint[]) ORDER BY id`, idArray(ids))
	return items, err
}

// FinishInbox implements email.Inbox. Only the worker that deletes a payload records its refusals.
func (s *Store) FinishInbox(ctx context.Context, items []email.InboxItem, now time.Time) error {
	type refused struct {
		item int64
		email.Refusal
	}
	var refusals []refused
	for _, item := range items {
		for _, refusal := range item.Refusals {
			refusals = append(refusals, refused{item.ID, refusal})
		}
	}
	_, err := s.db.ExecContext(ctx, `
		WITH gone AS (
			DELETE FROM haru.inbox WHERE id = ANY ($1::bigint[]) RETURNING id
		), refused AS MATERIALIZED (
			SELECT nextval('haru.mail_ids') AS id, r.key, r.recipient, r.reason
			FROM unnest($3::bigint[], $4::text[], $5::text[], $6::text[]) AS r (item, key, recipient, reason)
			WHERE r.item IN (SELECT id FROM gone)
		), recorded AS (
			INSERT INTO haru.mail (id, created_at, key, recipient, fingerprint, resend_unknown, display_name, guard_schedule, guard_subject)
			SELECT id, $2, nullif(key, ''), recipient, 0, false, '', '', '' FROM refused
		)
		INSERT INTO haru.deliveries (id, due_at, finished_at, status, reason)
		SELECT id, $2, $2, 'failed', 'refused: ' || reason FROM refused`,
		int8Array(items, func(item *email.InboxItem) int64 { return item.ID }), now,
		int8Array(refusals, func(r *refused) int64 { return r.item }),
		textArray(refusals, func(r *refused) string { return r.Key }),
		textArray(refusals, func(r *refused) string { return r.Recipient }),
		textArray(refusals, func(r *refused) string { return r.String() }))
	return err
}
