package domain

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxReplyBytes is more than any server says about one recipient.
const maxReplyBytes = 4096

// replyPatterns are compiled on first use, to keep them out of every command's start.
var replyPatterns = sync.OnceValue(func() (p struct{ noise, basic, enhanced, missing, otherCause *regexp.Regexp }) {
	// Addresses, links and IP numbers hold words and digits that mean nothing here.
	p.noise = regexp.MustCompile(`<[^<>\s]*@[^<>\s]*>|[^\s<>]+@[^\s<>]+|https?://\S+|\d+(?:\.\d+){3}`)
	p.basic = regexp.MustCompile(`(?:^|[\s;:])([245]\d\d)(?:[\s:-]|$)`)
	p.enhanced = regexp.MustCompile(`\b[245]\.\d{1,3}\.\d{1,3}\b`)
	const who = `(?:user|recipient|mailbox|address|account|addressee)`
	p.missing = regexp.MustCompile(`\b(?:no such|unknown|non-?existent) (?:local |e-?mail |virtual )?` + who + `\b` +
		`|\b` + who + `(?: name)? (?:is |was )?(?:unknown|not found|not known|does ?n[o']t exist|not exist|no longer exists)` +
		`|account that you tried to reach does not exist|no mailbox here by that name|user doesn't have a \S+ account` +
		`|(?:존재하지 않는|없는) (?:사용자|계정|메일 ?주소)`)
	p.otherCause = regexp.MustCompile(`\bsender|\bfrom:? address|mail from|return.path|reverse.path|\bhelo\b|\behlo\b` +
		`|\bspam|\bblocked|(?:block|black|deny) ?list|\bpolicy|reputation|\bspf\b|\bdkim\b|\bdmarc\b|authenticat` +
		`|\brelay(?:ing)? (?:access )?(?:denied|not |prohibited)|(?:to|not) relay|access denied|client host` +
		`|quota|\bfull\b|temporar|try again later|gr[ae]ylist|rate limit|too many|보내는|발신`)
	return p
})

// MailboxMissing reports whether an SMTP reply to RCPT, or the one quoted in a bounce, says that the address
// does not exist. reply is the whole reply, as in "550 5.1.1 User unknown". In doubt the answer is no,
// because a yes stops all later mail to that address.
func MailboxMissing(reply string) bool {
	if len(reply) > maxReplyBytes || strings.HasPrefix(reply, "4") {
		return false
	}
	patterns := replyPatterns()
	text := strings.Join(strings.Fields(patterns.noise.ReplaceAllString(strings.ToLower(reply), " ")), " ")
	if patterns.otherCause.MatchString(text) {
		return false
	}
	permanent := false
	if code := patterns.basic.FindStringSubmatch(text); code != nil {
		// The other 5xx codes are about syntax, login, storage or the sender's parameters.
		if !slices.Contains([]string{"501", "550", "551", "553", "554", "556"}, code[1]) {
			return false
		}
		permanent = true
	}
	certain := false
	for _, code := range patterns.enhanced.FindAllString(text, -1) {
		switch code {
		case "5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10":
			certain = true
		case "5.0.0", "5.1.0", "5.3.0", "5.5.0":
			// Servers use these for "other", so the text decides.
			permanent = true
		default:
			return false
		}
	}
	return certain || permanent && patterns.missing.MatchString(text)
}
