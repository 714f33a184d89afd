package domain_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/haru/haru/domain"
)

var missingMailboxTexts = []string{
	"5.1.1 <kim@example.com>: Recipient address rejected: User unknown in relay recipient table",
	"5.1.1 <spam.sender@example.com> is not here; see https://example.com/policy",
	"5.1.1 The email account that you tried to reach does not exist.\n550 5.1.1 Please try again.",
	"5.1.1", "5.1.2 Bad domain", "5.1.3 Bad address", "5.1.6 Moved", "5.1.10 RecipientNotFound",
	"No such user here", "5.0.0 Unknown user", "[4.2.2.1] mailbox does not exist", "존재하지 않는 사용자입니다",
}

func TestMailboxMissing(t *testing.T) {
	for _, text := range missingMailboxTexts {
		if !domain.MailboxMissing("550 " + text) {
			t.Errorf("550 %s: want missing", text)
		}
	}
	for _, reply := range []string{
		"", "550", "User unknown", "250 2.1.5 Ok", "550 5.0.0 Rejected", "550 Mailbox unavailable", "550 Invalid recipient",
		"550 5.1.1 <us@example.com>: Sender address rejected: User unknown",
		"550 5.1.1 MAIL FROM address unknown", "553 5.1.7 No such user", "553 5.1.8 Address does not exist",
		"550 5.7.1 User unknown", "550 5.2.2 Mailbox full", "552 5.1.1 Over its limit", "550 5.1.1 Mailbox is full",
		"550 4.1.1 User unknown", "535 User unknown", "530 5.1.1 Log in first", "550 5.1.100 Odd",
		"550 5.1.1 Blocked for spam", "550 5.1.1 Relaying denied", "550 5.4.1 Recipient address rejected: Access denied",
		"550 <no.such.user.unknown@example.com> refused", "550 Refused by [5.1.1.7]",
	} {
		if domain.MailboxMissing(reply) {
			t.Errorf("%s: want not missing", reply)
		}
	}
}

func TestATemporaryReplyNeverMeansAMissingMailbox(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reply := fmt.Sprint(rapid.IntRange(400, 499).Draw(t, "code"), rapid.SampledFrom([]string{" ", "-"}).Draw(t, "gap"),
			rapid.SampledFrom([]string{"", "<kim@example.com> ", "kim@example.com ", "550 "}).Draw(t, "lead"),
			rapid.SampledFrom(missingMailboxTexts).Draw(t, "text"), rapid.String().Draw(t, "more"))
		if domain.MailboxMissing(reply) {
			t.Fatal(reply)
		}
	})
}
