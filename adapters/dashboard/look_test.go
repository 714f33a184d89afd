package dashboard_test

import (
	"crypto/md5"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/haru/haru/tasks/email"
)

// To see the pages: go test ./adapters/dashboard -run EveryPage -artifacts -outputdir DIR
func TestEveryPageFitsAPhoneAndADesktop(t *testing.T) {
	t.Parallel()
	s := newSite(t, `  orders: {from: orders@example.com, transport: relay, rate: 50/s, daily_limit: 5000}
  news: {from: news@example.com, transport: relay, rate: 10/s, daily_limit: 2000}
  partners: {from: partners@example.com, transport: relay, calendar: none, daily_limit: 300}`)
	story := s.send(email.Message{To: []string{"kim@example.com"}, Sender: "orders", Key: "order-1042-shipped", Content: email.Content{
		Subject: "배송이 시작되었습니다", HTML: `<h2>김하나님, 주문하신 상품이 출발했습니다</h2><p>운송장 번호는 1042입니다.</p>`,
	}})
	s.send(email.Message{To: addresses(214), Sender: "orders"})
	s.send(email.Message{To: addresses(4800), Sender: "news", Class: email.Marketing})
	s.send(email.Message{To: addresses(420), Sender: "partners", Class: email.Bulk})
	s.send(email.Message{To: []string{strings.Repeat("long", 15) + "@example.com"}, Key: strings.Repeat("key", 60), Sender: "orders"})
	s.post("/suppressions", url.Values{"address": {"gone@example.com"}, "cause": {"hard_bounce"}, "detail": {"550 5.1.1 User unknown"}})
	s.seedRuns(30)
	s.exec(`UPDATE haru.schedules SET spec = spec || '{"cron": "0 3 * * *"}' WHERE id = 'purge'`)
	s.exec(`INSERT INTO haru.hourly_counts
		SELECT hour, 'relay', sent, (sent / 90) * (i % 5 / 4) FROM generate_series(1, 47) i,
			LATERAL (SELECT date_trunc('hour', now(), 'UTC') - i * interval '1 hour' AS hour) h,
			LATERAL (SELECT 60 + i * 37 % 90 + (700 + i * 131 % 300) * exp((extract(hour FROM hour AT TIME ZONE 'Asia/Seoul') - 13) ^ 2 / -30) AS sent) s`)
	s.start("worker")
	b := signedIn(t, s)
	b.sees("daily limit")

	for name, path := range map[string]string{
		"overview": "/", "senders": "/senders", "mail": "/mail?sender=orders", "story": story, "suppressions": "/suppressions",
		"calendars": "/calendars?name=KR", "schedules": "/schedules", "schedule": "/schedules/purge", "edit": "/schedules/purge/edit",
		"runs": "/runs", "run": fmt.Sprintf("/runs/%x", md5.Sum([]byte("0"))), "audit": "/audit", "sign-in": "/sign-in",
	} {
		b.open(path)
		for _, look := range []struct {
			width  int64
			scheme string
		}{{1280, "light"}, {375, "dark"}} {
			b.resize(look.width, look.scheme)
			equal(t, fmt.Sprintf("what sticks out of %s at %d px", name, look.width), eval[string](b,
				`[...document.querySelectorAll("body *:not(svg *)")].filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.tagName).join()`), "")
			b.shoot(fmt.Sprint(name, "-", look.width))
		}
	}
	b.noErrors()
}
