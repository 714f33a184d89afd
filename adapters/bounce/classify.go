// Package bounce tells bounces and spam complaints from any other mail that comes back.
// In doubt it finds less: a wrong suppression is worse than a missed one.
package bounce

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/email"
)

// What lies past a limit is ignored. A report and the returned headers come before the returned body,
// so the bounce of a large mail is still understood.
const (
	// MaxBytes is how much of a message is read.
	MaxBytes = 1 << 20

	maxParts       = 50
	maxDepth       = 5
	maxReports     = 100
	maxNoticeBytes = 32 << 10
	maxDetailRunes = 300
	maxNameBytes   = 320
)

// Classify reads a raw message and returns a report for each recipient that it says was not reached, or
// that complained. Anything else gives none: replies, auto-replies, delay notices, and what is not mail at all.
// It fails only when raw does. The reports are not trusted yet: the caller checks their References.
func Classify(raw io.Reader) ([]email.Report, error) {
	data, err := io.ReadAll(io.LimitReader(raw, MaxBytes))
	if err != nil {
		return nil, fmt.Errorf("read the message: %w", err)
	}
	m, ok := parseMessage(data)
	if !ok {
		return nil, nil
	}
	// A person who forwards a report sends its parts too, but not as a report.
	automatic := m.isReport || m.fromMailSystem()
	var reports []email.Report
	switch {
	case automatic && m.feedback != "":
		reports = m.abuseReport()
	case automatic && m.deliveryStatus != "":
		reports = m.statusReports()
	case m.fromMailSystem():
		reports = m.plainReports()
	default:
		reports = m.outlookComplaint()
	}
	references := m.references()
	for i := range reports {
		reports[i].References = references
		reports[i].Detail = oneLine(reports[i].Detail)
	}
	return reports, nil
}

// wrongStage matches how Postfix, Exim and Sendmail say that the refusal came before RCPT.
var wrongStage = lazyPattern(`(?i)(?:in\s+reply\s+to|after(?:\s+pipelined)?|>>>)\s+(?:MAIL\s+FROM|HELO|EHLO|AUTH|STARTTLS|initial\s+connection)` +
	`|refused\s+to\s+talk`)

// failure judges one failed recipient by the server's reply.
func (m *message) failure(address, reply string) email.Report {
	report := email.Report{Kind: email.Undelivered, Address: address, Detail: reply}
	if address == "" || !domain.MailboxMissing(reply) || wrongStage().MatchString(m.notice) {
		return report
	}
	// Behind an alias or a forward, the mailbox that is missing is not the one that we wrote to.
	if to := addressesIn(m.original.get("to")); len(to) > 0 && !slices.Contains(to, strings.ToLower(address)) {
		return report
	}
	// "User unknown" can be about the sender.
	named := addressesIn(reply)
	if len(named) > 0 && !slices.Contains(named, strings.ToLower(address)) {
		for _, sender := range addressesIn(m.original.get("from") + " " + m.original.get("return-path") + " " + m.header.get("to")) {
			if slices.Contains(named, sender) {
				return report
			}
		}
	}
	report.Kind = email.HardBounce
	return report
}

// references names the returned mail. Some systems return nothing of it but answer it like a reply.
func (m *message) references() []string {
	ids := m.original["message-id"]
	if len(ids) == 0 {
		ids = m.header["in-reply-to"]
	}
	var references []string
	for _, id := range ids[:min(len(ids), 5)] {
		left, _, ok := strings.Cut(id[strings.IndexByte(id, '<')+1:], "@")
		left = strings.TrimSpace(left)
		odd := strings.ContainsFunc(left, func(r rune) bool { return r <= ' ' || r > '~' })
		if ok && !odd && left != "" && len(left) <= maxNameBytes && !slices.Contains(references, left) {
			references = append(references, left)
		}
	}
	return references
}

var addressPattern = lazyPattern(`[\pL\pN_][\pL\pN.!#$%&'*+/=?^_{|}~-]*@[\pL\pN-]+(?:\.[\pL\pN-]+)*`)

// addressesIn finds the addresses in text, in lower case. Reports are too often malformed for a strict parser.
func addressesIn(text string) []string {
	found := addressPattern().FindAllString(strings.ToLower(text[:min(len(text), maxNoticeBytes)]), maxReports)
	return slices.DeleteFunc(found, func(address string) bool { return len(address) > maxNameBytes })
}

func firstAddress(text string) string {
	if found := addressesIn(text); len(found) > 0 {
		return found[0]
	}
	return ""
}

// oneLine makes a stranger's text fit to be stored and shown.
func oneLine(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.*s", maxDetailRunes, strings.Join(words, " "))
}

// lazyPattern keeps compiling out of the start of every command.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
