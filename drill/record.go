package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jmoiron/sqlx"
)

// readRecord reads haru's tables and the user's, with none of haru's code.
func readRecord(ctx context.Context, conn *sql.DB, e *evidence) error {
	db := sqlx.NewDb(conn, "postgres")
	return errors.Join(
		db.SelectContext(ctx, &e.mails, `SELECT coalesce(key, '') AS key, recipient, coalesce(sender, '') AS sender,
			coalesce(class, '') AS class, status, reason, attempts, created_at AS created FROM haru.messages ORDER BY id`),
		db.SelectContext(ctx, &e.unknowns, `SELECT recipient, text AS reason, at
			FROM haru.mail_events e JOIN haru.mail m ON m.id = e.mail_id WHERE text LIKE 'unknown:%' ORDER BY at`),
		db.SelectContext(ctx, &e.runs, `SELECT CASE WHEN s.job = '' THEN s.name ELSE s.id END AS schedule, status, error,
			started_by = '' AS tick, scheduled_at AS due, started_at AS started, finished_at AS finished, claims,
			overlapped_ticks AS overlapped,
			(SELECT coalesce(sum(value::bigint), 0) FROM jsonb_each_text(counters) WHERE key LIKE '%deleted') AS deleted
			FROM haru.runs r JOIN haru.schedules s ON s.id = r.schedule_id ORDER BY seq`),
		db.SelectContext(ctx, &e.deletions, `SELECT from_table AS table, at, rows FROM deletions ORDER BY at`),
		db.QueryRowContext(ctx, `SELECT count(*) FILTER (WHERE must_stay), count(*) FILTER (WHERE NOT must_stay) FROM products`).
			Scan(&e.stayingLeft, &e.expiredLeft),
	)
}
