package smtp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/haru/haru/adapters/mime"
	"github.com/haru/haru/tasks/email"
)

const (
	finalDot = ".\r\n"
	// maxKeptBuffer stops one large attachment from pinning its memory to a connection.
	maxKeptBuffer = 256 << 10
)

// slot is one mail in the form that goes on the wire. Its buffers are reused.
type slot struct {
	mail *email.Outgoing
	// envelope is the MAIL, RCPT and DATA commands; body runs through the final dot.
	envelope, body []byte
	// unfit is why this relay cannot be given the mail at all.
	unfit error
}

// take fills the slot from the feed and says whether there was a mail.
func (s *slot) take(feed email.Feed, offers *offers) bool {
	if s.mail = feed.Next(); s.mail == nil {
		return false
	}
	s.unfit = s.compose(offers)
	return true
}

// report tells the feed and empties the slot.
func (s *slot) report(feed email.Feed, outcome email.Outcome) {
	feed.Done(s.mail, outcome)
	s.mail = nil
	if cap(s.body) > maxKeptBuffer {
		s.body = nil
	}
}

func (s *slot) compose(offers *offers) error {
	from, fromErr := mime.Address(s.mail.From.Address)
	to, toErr := mime.Address(s.mail.To.Address)
	body, bodyErr := mime.Append(s.body[:0], s.mail)
	if err := cmp.Or(fromErr, toErr, bodyErr); err != nil {
		return err
	}
	size := len(body)
	if offers.maxSize > 0 && size > offers.maxSize {
		return fmt.Errorf("the mail is %d bytes and the relay takes at most %d", size, offers.maxSize)
	}
	international := !isASCII(from) || !isASCII(to) || (s.mail.ReplyTo != nil && !isASCII(s.mail.ReplyTo.Address))
	if international && !offers.smtpUTF8 {
		return errors.New("an address is not ASCII and the relay does not offer SMTPUTF8; write a domain in its xn-- form")
	}
	if bytes.Contains(body, []byte("\n.")) {
		body = bytes.ReplaceAll(body, []byte("\n."), []byte("\n.."))
	}
	s.body = append(body, finalDot...)

	e := append(append(append(s.envelope[:0], "MAIL FROM:<"...), from...), '>')
	if offers.size {
		e = strconv.AppendInt(append(e, " SIZE="...), int64(size), 10)
	}
	if international {
		e = append(e, " SMTPUTF8"...)
	}
	s.envelope = append(append(append(e, "\r\nRCPT TO:<"...), to...), ">\r\nDATA\r\n"...)
	return nil
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}
