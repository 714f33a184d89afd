package smtp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/haru/haru/tasks/email"
)

var errWithdrawn = errors.New("the mail was withdrawn before its body was written")

// stage is the command that a reply answers.
type stage int

const (
	atMail stage = iota
	atRcpt
	atData
	atDot
)

// Send implements email.Connection.
//
// A body is written only after the relay has answered 354 and everything before
// it. So at most one mail is ever in doubt, a connection that died between mails
// is found out before a dot is written, and neither side can block on unread replies.
func (c *connection) Send(ctx context.Context, feed email.Feed) error {
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	current, next := &c.slots[0], &c.slots[1]
	// announced says that current's envelope went out with the body before it.
	announced := false
	for c.spent == nil && ctx.Err() == nil && (current.mail != nil || current.take(feed, &c.offers)) {
		if current.unfit != nil {
			current.report(feed, email.Outcome{Verdict: email.Rejected, Reason: current.unfit.Error()})
			continue
		}
		outcome, open := c.open(current, announced)
		announced = false
		if open && !feed.Wanted(current.mail) {
			// After a 354 the only way to send nothing is to hang up.
			outcome = c.interrupted(errWithdrawn)
		} else if open {
			var following []byte
			if c.offers.pipelining && next.take(feed, &c.offers) && next.unfit == nil {
				following, announced = next.envelope, true
			}
			outcome = c.finish(current, following)
		}
		current.report(feed, outcome)
		current, next = next, current
	}
	if !stop() || ctx.Err() != nil {
		c.spent = ctx.Err()
	}
	if current.mail != nil {
		current.report(feed, c.interrupted(c.spent))
	}
	if c.spent != nil {
		_ = c.socket.Close()
	}
	return c.spent
}

// open takes a mail as far as the 354. If it does not get there, the outcome says why.
func (c *connection) open(s *slot, announced bool) (email.Outcome, bool) {
	if err := c.reset(); err != nil {
		return c.interrupted(err), false
	}
	if c.offers.pipelining && !announced {
		if _, err := c.write(s.envelope); err != nil {
			return c.interrupted(err), false
		}
	}
	at := atMail
	for command := range bytes.Lines(s.envelope) {
		if !c.offers.pipelining {
			if _, err := c.write(command); err != nil {
				return c.interrupted(err), false
			}
		}
		r, err := c.read(c.transport.stepTimeout)
		switch {
		case err != nil:
			return c.interrupted(err), false
		case r.refused():
			return c.refusedEnvelope(s.mail, at, r), false
		case (at == atData && r.code != 354) || (at != atData && !r.ok()):
			return c.interrupted(errNonsense), false
		}
		at++
	}
	if c.in.Buffered() > 0 {
		// Whatever follows a 354 unasked would be taken for the answer to our dot.
		return c.interrupted(errNonsense), false
	}
	return email.Outcome{}, true
}

// refusedEnvelope brings the conversation back in step after a refusal, and judges it.
func (c *connection) refusedEnvelope(mail *email.Outgoing, at stage, r reply) email.Outcome {
	r.raw = bytes.Clone(r.raw)
	c.needsReset = true
	if c.offers.pipelining && r.code != 421 {
		c.spent = c.skipReplies(at)
	}
	return c.judge(mail, at, r)
}

// skipReplies reads the answers to the commands that followed a refused one.
func (c *connection) skipReplies(refusedAt stage) error {
	for at := refusedAt + 1; at <= atData; at++ {
		r, err := c.read(c.transport.stepTimeout)
		switch {
		case err != nil:
			return err
		case at == atData && r.code == 354:
			// DATA may be granted though nobody is to get the mail (RFC 2920, 3.1).
			_, err = c.ask(".")
			return err
		case !r.refused():
			// It took a recipient without a sender; a lone dot might deliver an empty mail.
			return errNonsense
		}
	}
	return nil
}

func (c *connection) reset() error {
	if !c.needsReset {
		return nil
	}
	c.needsReset = false
	r, err := c.ask("RSET")
	if err == nil && !r.ok() {
		return fmt.Errorf("the relay answered RSET with %s", r.codes())
	}
	return err
}

// finish writes the body, its dot and the following envelope at once, and reads the answer to the dot.
func (c *connection) finish(s *slot, following []byte) email.Outcome {
	dotAt := len(s.body) - len(finalDot)
	s.body = append(s.body, following...)
	written, writeErr := c.write(s.body)
	c.spent = writeErr
	if written <= dotAt {
		// A relay that refuses a mail halfway, for its size say, tells why before it closes.
		if r, err := c.read(briefWait); err == nil && r.refused() {
			return c.judge(s.mail, atDot, r)
		}
		return c.interrupted(writeErr)
	}
	// A write that failed after the dot does not settle it: the 250 may be waiting to be read.
	r, err := c.read(c.transport.dotTimeout)
	switch {
	case err == nil && r.ok():
		c.used = true
		c.transport.history.accepted(s.mail.From.Address)
		return email.Outcome{Verdict: email.Accepted, Reason: r.String()}
	case err == nil && r.refused():
		outcome := c.judge(s.mail, atDot, r)
		c.used = true
		return outcome
	}
	c.spent = cmp.Or(err, errNonsense)
	return email.Outcome{Verdict: email.InDoubt, Reason: "no answer to the end of the mail: " + c.spent.Error()}
}

func (c *connection) interrupted(cause error) email.Outcome {
	c.spent = cause
	return email.Outcome{Verdict: email.Interrupted, Reason: "not sent: " + cause.Error()}
}
