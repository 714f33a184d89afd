package mailstore

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/haru/haru/tasks/email"
)

// conditions is a WHERE clause over haru.deliveries d and haru.mail m, with its parameters.
type conditions struct {
	clauses []string
	args    []any
}

// add takes a clause in which each %[1]s stands for the value.
func (c *conditions) add(when bool, clause string, value any) {
	if when {
		c.clauses = append(c.clauses, fmt.Sprintf(clause, c.parameter(value)))
	}
}

func (c *conditions) parameter(value any) string {
	c.args = append(c.args, value)
	return fmt.Sprintf("$%d", len(c.args))
}

func (c *conditions) String() string {
	return strings.Join(append(c.clauses, "true"), " AND ")
}

func matching(f email.Filter) *conditions {
	// An array of IDs makes the planner use the index even when it expects many matches.
	const among = `d.id = ANY (ARRAY(SELECT id FROM haru.mail WHERE `
	const recipient, key = `lower(recipient) = lower(%[1]s::text COLLATE "C")`, `key = %[1]s`
	c := &conditions{}
	c.add(len(f.IDs) > 0, `d.id = ANY (%[1]s::bigint[])`, idArray(f.IDs))
	c.add(f.Recipient != "", among+recipient+`))`, f.Recipient)
	c.add(f.Key != "", among+key+`))`, f.Key)
	c.add(f.Search != "", among+recipient+` OR `+key+`))`, f.Search)
	c.add(f.Sender != "", `d.lane_id = ANY (ARRAY(SELECT id FROM haru.lanes WHERE sender = %[1]s))`, f.Sender)
	// A class may have thousands of lanes. IS TRUE makes them a hash table; an array would be searched for each row.
	c.add(f.Class != "", `(d.lane_id IN (SELECT id FROM haru.lanes WHERE class = %[1]s)) IS TRUE`, f.Class)
	c.add(!f.Since.IsZero(), `m.created_at >= %[1]s`, f.Since)
	c.add(!f.Until.IsZero(), `m.created_at < %[1]s`, f.Until)
	switch f.Status {
	case email.Queued:
		c.clauses = append(c.clauses, `d.status = 'queued' AND d.claim = 0`)
	case email.Sending:
		c.clauses = append(c.clauses, `d.id = ANY (ARRAY(SELECT id FROM haru.deliveries WHERE status = 'queued' AND claim <> 0))`)
	default:
		c.add(f.Status != "", `d.status = %[1]s`, f.Status)
	}
	return c
}

// List implements email.Records.
func (s *Store) List(ctx context.Context, filter email.Filter, before int64, limit int) ([]email.Record, error) {
	where := matching(filter)
	where.add(before > 0, `d.id < %[1]s`, before)
	order := `d.id`
	if filter.Status == email.Queued && filter.Sender != "" {
		// This keeps the planner on the lanes' own index; walking back by ID would pass all newer mail.
		order = `d.id + 0`
	}
	type row struct {
		email.Record
		Hold email.Hold
	}
	rows, _, err := getJSON[[]row](ctx, s.db, `
		SELECT json_agg(json_strip_nulls(json_build_object(
			'id', v.id::text, 'key', v.key, 'recipient', v.recipient, 'sender', v.sender, 'class', v.class, 'calendar', v.calendar,
			'status', v.status, 'reason', v.reason, 'attempts', v.attempts, 'created_at', v.created_at, 'due_at', v.due_at,
			'expires_at', v.expires_at, 'finished_at', v.finished_at,
			'hold', json_build_object('kind', l.hold_kind, 'reason', l.hold_reason, 'until', l.hold_until))) ORDER BY v.id DESC)
		FROM haru.messages v LEFT JOIN haru.lanes l USING (sender, class, calendar)
		WHERE v.id = ANY (ARRAY(
			SELECT d.id FROM haru.deliveries d LEFT JOIN haru.mail m ON m.id = d.id
			WHERE `+where.String()+` ORDER BY `+order+` DESC LIMIT `+where.parameter(limit)+`))`, where.args...)
	records := make([]email.Record, len(rows))
	for i, r := range rows {
		records[i], records[i].LaneHold = r.Record, r.Hold
	}
	return records, err
}

// Details implements email.Records. Far back in a long lane, Ahead is the whole backlog rather than a count.
func (s *Store) Details(ctx context.Context, id int64) (email.Details, error) {
	details, _, err := getJSON[email.Details](ctx, s.db, `
		SELECT json_build_object(
			'events', (SELECT coalesce(json_agg(json_build_object('at', at, 'text', text) ORDER BY id), '[]')
			           FROM haru.mail_events WHERE mail_id = $1),
			'ahead', (SELECT CASE WHEN ahead.mails < $2 THEN ahead.mails ELSE l.waiting - 1 END
			          FROM haru.deliveries me JOIN haru.lanes l ON l.id = me.lane_id,
			          LATERAL (SELECT count(*) AS mails FROM (
			              SELECT FROM haru.deliveries WHERE status = 'queued' AND lane_id = me.lane_id
			              AND (due_at, id) < (me.due_at, me.id) ORDER BY due_at, id LIMIT $2) counted) ahead
			          WHERE me.id = $1 AND me.status = 'queued'))`, id, 100_000)
	if err != nil {
		return details, err
	}
	details.Mail.ID = id
	return details, s.readMails(ctx, []*email.Claimed{&details.Mail})
}

// Cancel implements email.Records.
func (s *Store) Cancel(ctx context.Context, filter email.Filter, reason string, now time.Time) (int, error) {
	return s.change(ctx, filter, `d.status IN ('queued', 'unknown')`, `SELECT haru.close_mail($1, 'cancelled', $2, $3)`, reason, now)
}

// Settle implements email.Records.
func (s *Store) Settle(ctx context.Context, filter email.Filter, reason string, now time.Time) (int, error) {
	return s.change(ctx, filter, `d.status = 'unknown'`, `SELECT haru.close_mail($1, 'sent', $2, $3)`, reason, now)
}

// Resend implements email.Records.
func (s *Store) Resend(ctx context.Context, filter email.Filter, reason string, now time.Time) (int, error) {
	return s.change(ctx, filter, `d.status <> 'queued'`, `SELECT haru.resend_mail($1, $2, $3)`, reason, now)
}

// change runs a statement over the matches, oldest first, so that no lane is locked for long.
func (s *Store) change(ctx context.Context, filter email.Filter, eligible, statement, reason string, now time.Time) (int, error) {
	const batch = 5000
	changed := 0
	for after := int64(0); ; {
		where := matching(filter)
		where.add(true, eligible+` AND d.id > %[1]s`, after)
		var ids []int64
		err := s.db.SelectContext(ctx, &ids, `SELECT d.id FROM haru.deliveries d LEFT JOIN haru.mail m ON m.id = d.id
			WHERE `+where.String()+` ORDER BY d.id LIMIT `+where.parameter(batch), where.args...)
		if err != nil || len(ids) == 0 {
			return changed, err
		}
		var n int
		if err := s.db.GetContext(ctx, &n, statement, idArray(ids), reason, now); err != nil {
			return changed, err
		}
		changed, after = changed+n, ids[len(ids)-1]
		if len(ids) < batch {
			return changed, nil
		}
	}
}
