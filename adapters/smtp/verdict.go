package smtp

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/haru/haru/adapters/mime"
	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/email"
)

// judge decides who is to blame for a 4xx or 5xx: this mail, this connection or the relay.
// Blaming the mail for an outage fails good mail; blaming the relay for one mail holds up all the others.
func (c *connection) judge(mail *email.Outgoing, at stage, r reply) email.Outcome {
	outcome := email.Outcome{Verdict: c.verdict(mail, at, r), Reason: r.String()}
	outcome.BadAddress = outcome.Verdict == email.Rejected && at == atRcpt && domain.MailboxMissing(outcome.Reason)
	outcome.Refused = outcome.Verdict == email.Unavailable && r.code >= 500
	if outcome.Verdict == email.Interrupted || outcome.Verdict == email.Unavailable {
		c.spent = fmt.Errorf("the relay answered %s", r.codes())
	}
	return outcome
}

func (c *connection) verdict(mail *email.Outgoing, at stage, r reply) email.Verdict {
	temporary := r.code < 500
	switch {
	case r.code == 421:
		return email.Interrupted
	case blamesAccount(r):
		return email.Unavailable
	case at == atMail && r.code == 503:
		return c.relayTrouble()
	case at == atMail && !blamesSender(mail, r), at == atRcpt && temporary && !blamesAddress(r):
		return c.verdictByControl(mail, at, r)
	case at >= atData && temporary && !blamesAddress(r) && c.transport.history.defersEverything(mail.MessageID):
		return email.Unavailable
	}
	return mailTrouble(r)
}

func mailTrouble(r reply) email.Verdict {
	if r.code < 500 {
		return email.Deferred
	}
	return email.Rejected
}

// relayTrouble lets a fresh connection try first, since relays also limit the mails of one session.
func (c *connection) relayTrouble() email.Verdict {
	if c.used {
		return email.Interrupted
	}
	return email.Unavailable
}

// verdictByControl settles a refusal that names no culprit by repeating the
// command with a harmless address. If that is refused alike, any mail would be.
func (c *connection) verdictByControl(mail *email.Outgoing, at stage, r reply) email.Verdict {
	var control reply
	if c.spent == nil {
		control, c.spent = c.askControl(mail, at)
	}
	switch {
	case c.spent == nil && control.codes() != r.codes():
		return mailTrouble(r)
	case c.spent == nil || c.used || (at == atMail && r.code < 500):
		return c.relayTrouble()
	}
	// The relay hung up instead of telling: neither fail the mail nor stop the transport.
	return email.Deferred
}

// askControl opens a transaction that is never completed: from another sender that
// has worked or else the null sender, and to postmaster, which every relay must take.
func (c *connection) askControl(mail *email.Outgoing, at stage) (reply, error) {
	if err := c.reset(); err != nil {
		return reply{}, err
	}
	c.needsReset = true
	sender := c.transport.history.lastSender()
	switch {
	case at == atMail && sender == mail.From.Address:
		sender = ""
	case at == atRcpt && sender == "":
		sender = mail.From.Address
	}
	sender, _ = mime.Address(sender) // empty, the null sender, if there is none
	r, err := c.ask("MAIL FROM:<" + sender + ">")
	if err != nil || at == atMail || !r.ok() {
		return r, err
	}
	return c.ask("RCPT TO:<postmaster>")
}

// blamesAccount is true of replies about our login, our host or our quota, at any stage.
func blamesAccount(r reply) bool {
	switch r.code {
	case 530, 534, 535, 538:
		return true
	}
	return r.detail() == "4.5" || strings.Contains(strings.ToLower(r.String()), "client host rejected")
}

// blamesAddress is true of the statuses for addresses (x.1.x) and mailboxes (x.2.x).
func blamesAddress(r reply) bool {
	detail := r.detail()
	return strings.HasPrefix(detail, "1.") || strings.HasPrefix(detail, "2.")
}

var senderWords = regexp.MustCompile(`(?i)\bsender\b|\bfrom.address\b`)

// blamesSender is true of answers to MAIL that are about its address or size.
func blamesSender(mail *email.Outgoing, r reply) bool {
	switch r.code {
	case 501, 552, 553:
		return true
	}
	// Relays quote the sender in temporary errors of their own too.
	return blamesAddress(r) || senderWords.Match(r.raw) || (r.code >= 500 && strings.Contains(r.String(), mail.From.Address))
}
