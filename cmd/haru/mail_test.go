package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/haru/haru/tasks/email"
)

const sendHello = "send people.csv --template hello --subject Hi "

func people(n int) string {
	lines := []string{"email,name"}
	for i := range n {
		lines = append(lines, fmt.Sprintf("p%d@example.com,회원 %[1]d", i))
	}
	return strings.Join(lines, "\n")
}

func TestSendReportsEveryBadRowAndQueuesNothing(t *testing.T) {
	s := deployed(t)
	s.write("people.csv", people(batchRows)+"\nnobody,x\n,y\n")
	s.haru(1, sendHello).says("line 4002", "line 4003", "2 bad rows", "nothing was queued")
	s.write("people.csv", `{"to": "a@example.com", "name": "x"}`+"\n"+`{"to": "b@example.com"}`)
	s.haru(1, sendHello).says(`line 2: data has no variable "name"`)
	s.write("people.csv", people(1))
	s.haru(1, sendHello+"--sender nobody").says("--sender", "default")
	s.haru(0, sendHello+"--dry-run --send-at 2030-01-07").says("안녕, 회원 0", "2030-01-07 00:00:00 KST")
	s.expectRows(0, "haru.messages")
}

func TestSendingAgainQueuesOnlyTheRest(t *testing.T) {
	s := deployed(t)
	s.write("people.csv", people(10))
	s.haru(0, sendHello).says("Queued 10 mails; 0 repeats")
	s.write("people.csv", people(batchRows+10)+"\np0@example.com,회원 0")
	s.haru(0, sendHello).says("Queued 4,000 mails; 11 repeats")
	s.pipe(people(2), 0, strings.Fields("send - --template hello --subject Hi --reply-to r@example.com")...).says("0 mails; 2 repeats")
	s.pipe(people(2), 0, strings.Fields("send - --template hello --subject Hi --campaign again")...).says("2 mails; 0 repeats")

	var records []email.Record
	s.check(json.Unmarshal([]byte(s.haru(0, "mail list --json --limit 0 --class bulk").stdout), &records))
	if len(records) != 4012 || records[2].Recipient != "p4009@example.com" || records[4011].Recipient != "p0@example.com" {
		t.Errorf("got %d mails, or not in the file's order", len(records))
	}
	s.haru(0, "mail list --json --status sent").prints("[\n]\n")
}

func TestOperatorsChangeMailDaysAndSuppressions(t *testing.T) {
	s := deployed(t)
	s.write("people.csv", people(3))
	s.haru(0, "send people.csv --subject Hi --text \x1b[2J")
	s.haru(0, "mail show p1@example.com").says(`\u001b[2J`)
	s.haru(2, "mail cancel").says("name the mail")
	s.haru(2, "mail resend --to=").says("name the mail")
	s.haru(0, "mail cancel --to p0@example.com").says("Cancelled 1 mail.")
	s.haru(1, "mail cancel 1 2").says("Cancelled 1 mail.", "1 ID did not match")
	s.haru(0, "mail resend 1").says("Requeued 1 mail.")
	s.haru(1, "mail settle 1").says("only unknown mail")
	s.expectRows(2, "haru.messages WHERE status = 'queued'")

	s.haru(0, "mail pause").says("transactional mail goes on")
	s.haru(0, "mail status").says("has been paused")
	s.haru(0, "mail resume")
	s.haru(0, "mail status --json").says(`"waiting": 2`)

	s.haru(0, "calendar close KR 2027-01-11 --note 창립기념일")
	s.haru(0, "window --at 2027-01-09").says("2027-01-12T09:00:00+09:00\n")
	s.haru(0, "calendar holidays KR --year 2027").says("2027-01-11\t창립기념일")
	s.haru(0, "calendar reset KR 2027-01-11").says("is open")
	s.haru(0, "calendar open KR 2027-01-09").says("is open on Saturday")

	s.haru(0, "suppress add p0@example.com")
	s.haru(0, "suppress import people.csv").says("2 addresses; 1 already")
	s.haru(0, "suppress remove p1@example.com").says("gets mail again")
	s.haru(0, "suppress list p1@example.com").prints("")
	s.haru(0, "suppress list").says("p0@example.com", "p2@example.com")
}
