package smtp_test

import (
	"strings"
	"testing"

	"github.com/haru/haru/adapters/smtp"
	"github.com/haru/haru/internal/testfeed"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

type repeatFeed struct {
	mail *email.Outgoing
	left int
}

func (*repeatFeed) Wanted(*email.Outgoing) bool { return true }

func (f *repeatFeed) Next() *email.Outgoing {
	if f.left--; f.left < 0 {
		return nil
	}
	return f.mail
}

func (*repeatFeed) Done(*email.Outgoing, email.Outcome) {}

// BenchmarkSend includes the relay's work, as it runs in this process.
func BenchmarkSend(b *testing.B) {
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		b.Run(name, func(b *testing.B) {
			relay := startRelay(b, testrelay.Options{StartTLS: secure, OnMail: func(testrelay.Mail) {}})
			options := smtp.Options{URL: relay.URL()}
			if secure {
				options.CAFile = writeFile(b, relay.CA())
			}
			conn, err := newTransport(b, options).Connect(b.Context())
			if err != nil {
				b.Fatal(err)
			}
			defer conn.Close()
			mail := testfeed.Mail("kim@example.com")
			mail.HTML = strings.Repeat("<p>주문하신 상품의 배송이 시작되었습니다.</p>\n", 39)
			b.ReportAllocs()
			b.ResetTimer()
			if err := conn.Send(b.Context(), &repeatFeed{mail: mail, left: b.N}); err != nil || relay.Count() != b.N {
				b.Fatal(relay.Count(), err)
			}
		})
	}
}
