package dashboard_test

import (
	"crypto/md5"
	"fmt"
	"strings"
	"testing"
	"time"
)

// BenchmarkPages times each page over HTTP with a million mails, 1,000 senders and 100,000 runs stored:
//
//	go test ./adapters/dashboard -run '^$' -bench Pages -benchtime 10x
func BenchmarkPages(b *testing.B) {
	var senders strings.Builder
	for i := 1; i < 1000; i++ {
		fmt.Fprintf(&senders, "  shop%d: {from: shop%[1]d@example.com, transport: relay, rate: 10/s, daily_limit: 5000}\n", i)
	}
	s := newSite(b, senders.String())
	s.seedMail()
	s.seedRuns(100_000)
	s.exec(`VACUUM ANALYZE`)

	for _, path := range []string{
		"/", "/senders", "/senders?q=shop77", "/senders?page=20",
		"/mail", "/mail?before=1000", "/mail?q=member4242@example.com", "/mail?q=order-424242", "/mail?q=nobody@example.com",
		"/mail?status=queued", "/mail?status=sending", "/mail?status=sent", "/mail?status=failed", "/mail?status=unknown", "/mail?status=expired",
		"/mail?sender=default", "/mail?sender=shop500", "/mail?sender=shop999", "/mail?sender=nobody",
		"/mail?class=business", "/mail?class=bulk", "/mail?class=transactional", "/mail?class=marketing",
		"/mail?status=queued&sender=default&class=bulk", "/mail?status=queued&sender=shop500&class=business", "/mail?status=queued&class=business",
		"/mail?status=sent&sender=shop999", "/mail?status=sent&class=bulk", "/mail?status=failed&sender=shop999",
		"/mail/1", "/mail/699999", "/mail/699999/preview",
		"/suppressions", "/suppressions?page=1000", "/suppressions?q=gone7@example.com", "/calendars",
		"/schedules", "/schedules/purge", "/schedules/purge?page=2000", "/schedules/purge/edit",
		"/runs", "/runs?page=2000", fmt.Sprintf("/runs/%x", md5.Sum([]byte("0"))), "/audit", "/queues/",
	} {
		b.Run(strings.ReplaceAll(path, "/", "|"), func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				s.get(path)
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
		})
	}
}

// seedMail is awkward on purpose. A campaign of 200,000 waits behind 300,000 newer mails, every sender
// has a backlog, and shop999 and the transactional lane have little else than a few of the oldest mails.
func (s *site) seedMail() {
	s.exec(`INSERT INTO haru.lanes (id, sender, class, calendar, rank, transport) OVERRIDING SYSTEM VALUE
		SELECT i, 'shop' || i, 'business', 'KR', 1, 'relay' FROM generate_series(1, 999) i
		UNION ALL VALUES (1000, 'default', 'business', 'office', 1, 'relay'), (1001, 'default', 'bulk', 'office', 2, 'relay'),
			(1002, 'default', 'transactional', 'none', 0, 'relay')`)
	s.exec(`INSERT INTO haru.deliveries (id, due_at, finished_at, lane_id, attempts, status, reason)
		SELECT i, at, CASE WHEN status <> 'queued' THEN at END, lane, 1, status,
			CASE status WHEN 'queued' THEN '' WHEN 'sent' THEN '250 2.0.0 Ok: queued' ELSE '550 5.1.1 User unknown' END
		FROM generate_series(1, 1000000) i, LATERAL (SELECT now() - (1000000 - i) * interval '2 seconds' AS at,
			CASE WHEN i <= 10 THEN 1002 WHEN i <= 20 THEN 999 WHEN i BETWEEN 500001 AND 700000 THEN 1001
				WHEN i BETWEEN 490000 AND 500000 THEN 1 + i % 999 WHEN i % 2 = 0 THEN 1000 ELSE 1 + i / 2 % 998 END AS lane,
			CASE WHEN i BETWEEN 490000 AND 700000 THEN 'queued' WHEN i % 50000 = 7 THEN 'unknown'
				WHEN i % 33 = 0 THEN 'failed' ELSE 'sent' END AS status) mail`)
	s.exec(`INSERT INTO haru.mail (id, created_at, fingerprint, lane_id, resend_unknown, sender, key, recipient,
			display_name, guard_schedule, guard_subject, content)
		SELECT d.id, due_at, d.id, lane_id, false, sender, 'order-' || d.id, 'member' || d.id % 200000 || '@example.com',
			'', '', '', '{"subject": "배송이 시작되었습니다", "html": "<p>주문하신 상품이 출발했습니다.</p>"}'
		FROM haru.deliveries d JOIN haru.lanes l ON l.id = lane_id`)
	s.exec(`UPDATE haru.lanes l SET waiting = q.waiting, head_due = q.due
		FROM (SELECT lane_id, count(*) AS waiting, min(due_at) AS due FROM haru.deliveries WHERE status = 'queued' GROUP BY 1) q WHERE l.id = lane_id`)
	s.exec(`INSERT INTO haru.suppressions SELECT haru.address_digest(address), 'hard_bounce', address, '550 5.1.1 User unknown', now() - i * interval '1 minute'
		FROM generate_series(1, 50000) i, LATERAL (SELECT 'gone' || i || '@example.com' AS address) a`)
}
