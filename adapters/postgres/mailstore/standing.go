package mailstore

import (
	"context"
	"time"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/email"
)

// Standing implements email.Records.
func (s *Store) Standing(ctx context.Context, now time.Time, zone *time.Location) (email.Standing, error) {
	type answer struct {
		email.Standing
		Counts []struct {
			email.LimitKey
			email.DayCount
		}
	}
	got, _, err := getJSON[answer](ctx, s.db, `
		SELECT json_build_object(
			'lanes', (SELECT coalesce(json_agg(json_build_object(
				'sender', sender, 'class', class, 'calendar', calendar, 'waiting', waiting,
				'oldest', (SELECT due_at FROM haru.deliveries WHERE status = 'queued' AND lane_id = l.id
				           AND (due_at, id) >= (l.head_due, l.head_id) ORDER BY due_at, id LIMIT 1),
				'last_due', (SELECT due_at FROM haru.deliveries WHERE status = 'queued' AND lane_id = l.id ORDER BY due_at DESC LIMIT 1),
				'hold', json_build_object('kind', hold_kind, 'reason', hold_reason, 'until', hold_until)
				) ORDER BY rank, sender, class, calendar), '[]') FROM haru.lanes l WHERE waiting > 0),
			'hours', (SELECT coalesce(json_agg(h ORDER BY hour), '[]') FROM (
				SELECT hour, sum(sent) AS sent, sum(failed) AS failed FROM haru.hourly_counts
				WHERE hour > $1::timestamptz - interval '48 hours' GROUP BY hour) h),
			'counts', (SELECT json_agg(c) FROM haru.daily_counts c WHERE day = $2),
			'unknown', (SELECT count(*) FROM haru.deliveries WHERE status = 'unknown'),
			'inbox', (SELECT count(*) FROM haru.inbox),
			'last_sweep', (SELECT last_at FROM haru.sweeps))`, now, domain.DateOf(now, zone).String())
	got.Today = map[email.LimitKey]email.DayCount{}
	for _, count := range got.Counts {
		got.Today[count.LimitKey] = count.DayCount
	}
	return got.Standing, err
}
