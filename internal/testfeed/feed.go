// Package testfeed hands a fixed list of mails to a transport under test.
package testfeed

import (
	"context"
	"encoding/hex"
	"net/mail"
	"strconv"
	"testing"
	"time"

	"github.com/haru/haru/tasks/email"
)

// Mail is a small Korean mail whose reference is made from its recipient.
func Mail(to string) *email.Outgoing {
	reference := hex.EncodeToString([]byte(to))
	return &email.Outgoing{
		Rendered:  email.Rendered{Subject: "배송이 시작되었습니다", HTML: "<p>안녕하세요</p>"},
		Reference: reference, MessageID: reference + "@example.com", Date: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC),
		From: mail.Address{Name: "하루", Address: "no-reply@example.com"}, To: mail.Address{Address: to},
	}
}

// Mails are n mails, to 0@example.com and so on.
func Mails(n int) []*email.Outgoing {
	mails := make([]*email.Outgoing, n)
	for i := range mails {
		mails[i] = Mail(strconv.Itoa(i) + "@example.com")
	}
	return mails
}

// Send offers the mails to one fresh connection and returns the outcomes of
// those it took. It fails the test if the connection breaks its contract.
func Send(ctx context.Context, t testing.TB, transport email.Transport, mails ...*email.Outgoing) ([]email.Outcome, error) {
	t.Helper()
	conn, err := transport.Connect(ctx)
	if err != nil {
		t.Fatalf("connect: %v", err)
	}
	defer conn.Close()
	return SendOn(ctx, t, conn, mails...)
}

// SendOn is Send on a connection that is open already.
func SendOn(ctx context.Context, t testing.TB, conn email.Connection, mails ...*email.Outgoing) ([]email.Outcome, error) {
	t.Helper()
	f := &feed{t: t, mails: mails}
	err := conn.Send(ctx, f)
	if len(f.outcomes) != f.taken || (err == nil && f.taken != len(mails)) {
		t.Fatalf("of %d mails %d were taken and %d reported; error: %v", len(mails), f.taken, len(f.outcomes), err)
	}
	return f.outcomes, err
}

// Verdicts spells outcomes with a letter each: Accepted, Rejected, Deferred,
// Interrupted, Unavailable, and ? for in doubt. A bad address makes R into B,
// and a refusal makes U into X.
func Verdicts(outcomes []email.Outcome) string {
	letters := make([]byte, len(outcomes))
	for i, outcome := range outcomes {
		switch {
		case outcome.BadAddress:
			letters[i] = 'B'
		case outcome.Refused:
			letters[i] = 'X'
		default:
			letters[i] = "-ARDIU?"[outcome.Verdict]
		}
	}
	return string(letters)
}

type feed struct {
	t        testing.TB
	mails    []*email.Outgoing
	taken    int
	outcomes []email.Outcome
}

func (*feed) Wanted(*email.Outgoing) bool { return true }

func (f *feed) Next() *email.Outgoing {
	if f.taken == len(f.mails) {
		return nil
	}
	if f.taken++; f.taken-len(f.outcomes) > 2 {
		f.t.Error("the connection holds more than two unreported mails")
	}
	return f.mails[f.taken-1]
}

func (f *feed) Done(mail *email.Outgoing, outcome email.Outcome) {
	if mail != f.mails[len(f.outcomes)] {
		f.t.Errorf("outcome %d is for another mail", len(f.outcomes))
	}
	f.outcomes = append(f.outcomes, outcome)
}
