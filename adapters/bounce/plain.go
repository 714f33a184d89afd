package bounce

import (
	"slices"
	"strings"

	"github.com/haru/haru/tasks/email"
)

var (
	personsSubject = lazyPattern(`(?i)^(?:re|fwd?|aw|auto(?:matic)?[ -]?reply|out of office)\b`)
	delayed        = lazyPattern(`(?i)\bdelay|\bwarning\b|will\s+(?:be\s+retried|retry|keep\s+trying|continue)|not\s+yet\s+been\s+delivered|still\s+(?:trying|undelivered)`)
	gaveUp         = lazyPattern(`(?i)permanent\s+(?:fatal\s+)?error|failed\s+permanently|could\s+not\s+be\s+delivered|address\(es\)\s+failed` +
		`|(?:wasn't\s+able|unable)\s+to\s+deliver|error\s+has\s+occurred\s+while\s+attempting\s+to\s+deliver`)
	// recipientLine is how Exim, qmail, Postfix, Sendmail, OpenSMTPD and Gmail head what they say about a recipient.
	recipientLine = lazyPattern(`(?m)^[ \t]*<?([^\s<>@]+@[^\s<>@:]+)>?(?::|[ \t]*\r?$)`)
	// copyBanner is the line that announces the copy of the original.
	copyBanner = lazyPattern(`(?im)^\W*(?:this is a copy|below this line|below is a copy|original message|enclosed (?:is|are))`)
)

// fromMailSystem reports whether a mail server wrote the message. An empty return path does not show that,
// as auto-replies have one too; and a postmaster may be a person.
func (m *message) fromMailSystem() bool {
	if personsSubject().MatchString(m.header.get("subject")) {
		return false
	}
	from := strings.ToLower(m.header.get("from"))
	if at := strings.LastIndexByte(from, '<'); at >= 0 {
		from = from[at+1:]
	}
	switch mailbox, _, _ := strings.Cut(strings.TrimSuffix(keyword(from), ">"), "@"); mailbox {
	case "mailer-daemon":
		return true
	case "postmaster":
		return m.header.get("return-path") == "<>"
	default:
		return false
	}
}

// plainReports reads a bounce that is only prose. It must say that the server gave up, and on whom.
func (m *message) plainReports() []email.Report {
	notice := m.notice
	if at := copyBanner().FindStringIndex(notice); at != nil {
		notice = notice[:at[0]]
	}
	if !gaveUp().MatchString(notice) || delayed().MatchString(notice) {
		return nil
	}
	var reports []email.Report
	listed := addressesIn(m.header.get("x-failed-recipients"))
	for _, s := range splitByRecipient(notice) {
		if len(listed) == 0 || slices.Contains(listed, s.address) {
			reports = append(reports, m.failure(s.address, notice[s.from:s.to]))
		}
	}
	if len(reports) == 0 && len(listed) == 1 {
		return []email.Report{{Kind: email.Undelivered, Address: listed[0], Detail: notice}}
	}
	return reports
}

// section is the stretch of a notice that is about one recipient.
type section struct {
	address  string
	from, to int
}

func splitByRecipient(notice string) []section {
	var sections []section
	for _, head := range recipientLine().FindAllStringSubmatchIndex(notice, maxReports) {
		address := firstAddress(notice[head[2]:head[3]])
		// A wrapped reply can repeat the address at the start of a line.
		if address == "" || slices.ContainsFunc(sections, func(s section) bool { return s.address == address }) {
			continue
		}
		if len(sections) > 0 {
			sections[len(sections)-1].to = head[0]
		}
		sections = append(sections, section{address: address, from: head[1], to: len(notice)})
	}
	return sections
}
