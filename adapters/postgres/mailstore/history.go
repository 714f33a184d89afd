package mailstore

import (
	"context"
	"time"

	"github.com/lib/pq"

	"github.com/haru/haru/tasks/scheduling"
)

// ClearContent clears the content of about limit mails that finished before the cutoff, going on
// from where the last call ended. It returns how many it cleared, and whether more may follow.
func (s *Store) ClearContent(ctx context.Context, tx scheduling.Querier, cutoff time.Time, limit int) (cleared int, more bool, err error) {
	var bodies pq.Int64Array
	var last *time.Time
	err = tx.QueryRowContext(ctx, `
		WITH batch AS (
			SELECT id, status, finished_at FROM haru.deliveries
			WHERE finished_at > (SELECT cleared_until FROM haru.mail_state) AND finished_at < $1
			ORDER BY finished_at FETCH FIRST ($2::integer) ROWS WITH TIES FOR SHARE
		), full_rows AS (
			SELECT id, body_id FROM haru.mail
			WHERE id = ANY (ARRAY(SELECT id FROM batch WHERE status <> 'unknown')) AND (content IS NOT NULL OR body_id IS NOT NULL)
		), emptied AS (
			UPDATE haru.mail SET content = NULL, body_id = NULL, display_name = '', guard_subject = ''
			WHERE id = ANY (ARRAY(SELECT id FROM full_rows))
		)
		SELECT count(*), array_agg(DISTINCT body_id) FILTER (WHERE body_id IS NOT NULL), (SELECT max(finished_at) FROM batch)
		FROM full_rows`, cutoff, limit).Scan(&cleared, &bodies, &last)
	if err != nil || last == nil {
		return 0, false, err
	}
	_, err = tx.ExecContext(ctx, `UPDATE haru.mail_state SET cleared_until = $1 FROM haru.drop_unused_bodies($2)`, last, bodies)
	return cleared, true, err
}

// DeleteFinished deletes up to limit mails that finished before the cutoff, which frees their keys.
func (s *Store) DeleteFinished(ctx context.Context, tx scheduling.Querier, cutoff time.Time, limit int) (deleted int, more bool, err error) {
	var bodies pq.Int64Array
	err = tx.QueryRowContext(ctx, `
		WITH batch AS (
			DELETE FROM haru.deliveries WHERE id = ANY (ARRAY(
				SELECT id FROM haru.deliveries WHERE finished_at < $1 AND status <> 'unknown'
				ORDER BY finished_at LIMIT $2 FOR UPDATE SKIP LOCKED))
			RETURNING id
		), events AS (
			DELETE FROM haru.mail_events WHERE mail_id = ANY (ARRAY(SELECT id FROM batch))
		), mails AS (
			DELETE FROM haru.mail WHERE id = ANY (ARRAY(SELECT id FROM batch)) RETURNING body_id
		), days AS (
			DELETE FROM haru.daily_counts WHERE day < $1::timestamptz::date - 1
		), hours AS (
			DELETE FROM haru.hourly_counts WHERE hour < $1::timestamptz - interval '48 hours'
		)
		SELECT count(*), array_agg(DISTINCT body_id) FILTER (WHERE body_id IS NOT NULL) FROM mails`, cutoff, limit).Scan(&deleted, &bodies)
	if err != nil {
		return 0, false, err
	}
	_, err = tx.ExecContext(ctx, `SELECT haru.drop_unused_bodies($1)`, bodies)
	return deleted, deleted == limit, err
}
