// Package bymail carries alerts by email. It goes straight to a transport, past
// the record, calendars and limits, so an alert is never held and never causes another.
package bymail

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"time"

	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/email"
)

// Channels returns a channel for each recipient, so that a retry for one sends no copy to the others.
func Channels(transport email.Transport, from mail.Address, to []mail.Address, now func() time.Time) []alerts.Channel {
	channels := make([]alerts.Channel, len(to))
	for i, recipient := range to {
		name := fmt.Sprintf("email-%d", i+1)
		channels[i] = &channel{name: name, transport: transport, from: from, to: recipient, now: now}
	}
	return channels
}

type channel struct {
	name      string
	transport email.Transport
	from, to  mail.Address
	now       func() time.Time
}

func (c *channel) Name() string { return c.name }

// Send leaves the relay's reply out of its errors: they are logged, and replies quote addresses.
func (c *channel) Send(ctx context.Context, notice alerts.Notice) error {
	connection, err := c.transport.Connect(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()

	feed := &oneMail{mail: c.outgoing(notice)}
	err = connection.Send(ctx, feed)
	switch {
	case feed.outcome.Verdict == email.Accepted:
		return nil
	case feed.outcome.Verdict == email.Rejected:
		return fmt.Errorf("%w; check the address in alerts.email", alerts.ErrUndeliverable)
	case feed.outcome.RetryAfter > 0:
		return &alerts.BusyError{RetryAfter: feed.outcome.RetryAfter}
	case err != nil:
		return err
	default:
		return errors.New("the relay did not take the mail")
	}
}

// outgoing keeps the Message-ID on a retry, so that a mailbox can drop a copy of a mail that was in doubt.
func (c *channel) outgoing(notice alerts.Notice) *email.Outgoing {
	reference := fmt.Sprintf("alert-%.16x", sha256.Sum256([]byte(notice.ID+c.to.Address)))
	host := c.from.Address[strings.LastIndexByte(c.from.Address, '@')+1:]
	return &email.Outgoing{
		Rendered:  email.Rendered{Subject: notice.Subject, Text: notice.Body + "\n"},
		Reference: reference,
		MessageID: reference + "@" + host,
		Date:      c.now(),
		From:      c.from,
		To:        c.to,
		Headers:   map[string]string{"Auto-Submitted": "auto-generated"},
	}
}

// oneMail is an email.Feed of a single mail.
type oneMail struct {
	mail    *email.Outgoing
	outcome email.Outcome
}

func (*oneMail) Wanted(*email.Outgoing) bool { return true }

func (f *oneMail) Next() *email.Outgoing {
	next := f.mail
	f.mail = nil
	return next
}

func (f *oneMail) Done(_ *email.Outgoing, outcome email.Outcome) { f.outcome = outcome }
