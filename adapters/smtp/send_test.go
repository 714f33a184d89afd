package smtp_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/haru/haru/adapters/mime"
	"github.com/haru/haru/adapters/smtp"
	"github.com/haru/haru/internal/testfeed"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

type action = testrelay.Action

func startRelay(t testing.TB, options testrelay.Options) *testrelay.Relay {
	t.Helper()
	relay, err := testrelay.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(relay.Stop)
	return relay
}

func newTransport(t testing.TB, options smtp.Options) *smtp.Transport {
	t.Helper()
	transport, err := smtp.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return transport
}

// send delivers over one connection and spells the verdicts.
func send(t *testing.T, relay *testrelay.Relay, mails ...*email.Outgoing) string {
	t.Helper()
	outcomes, _ := testfeed.Send(t.Context(), t, newTransport(t, smtp.Options{URL: relay.URL()}), mails...)
	return testfeed.Verdicts(outcomes)
}

func largeMail(to string) *email.Outgoing {
	mail := testfeed.Mail(to)
	mail.Attachments = []email.Attachment{{Filename: "large.bin", Content: make([]byte, 12<<20)}}
	return mail
}

func TestPipeliningTakesOneRoundTripAMail(t *testing.T) {
	t.Parallel()
	relay := startRelay(t, testrelay.Options{})
	if got := send(t, relay, testfeed.Mails(200)...); got != strings.Repeat("A", 200) {
		t.Fatal(got)
	}
	// The greeting, EHLO, the first envelope and QUIT are the other four.
	if relay.RoundTrips() != 204 || relay.Count() != 200 || relay.MaxInFlight() != 1 {
		t.Errorf("%d round trips, %d mails, %d at once", relay.RoundTrips(), relay.Count(), relay.MaxInFlight())
	}
}

func TestContentArrivesUnchanged(t *testing.T) {
	t.Parallel()
	dots := testfeed.Mail(`odd "name"@example.com`)
	dots.Text = ".\n..\n.\r\nMAIL FROM:<x@example.com>\n."
	mails := []*email.Outgoing{dots, largeMail("a@example.com"), testfeed.Mail("b@example.com")}
	relay := startRelay(t, testrelay.Options{KeepData: true})
	if got := send(t, relay, mails...); got != "AAA" {
		t.Fatal(got)
	}
	for i, got := range relay.Mails() {
		if want, _ := mime.Append(nil, mails[i]); !bytes.Equal(got.Data, want) {
			t.Errorf("mail %d arrived as %.2000s", i, got.Data)
		}
	}
	if to := relay.Mails()[0].To; to != `"odd \"name\""@example.com` {
		t.Error(to)
	}
}

// The second of three mails meets the trouble. A mail that was taken ahead adds an I when the connection ends.
func TestVerdictOfOneTroubledMail(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		stage  testrelay.Stage
		action action
		want   string
	}{
		"unknown user":              {testrelay.AtRcpt, action{Reply: "550 5.1.1 no such user"}, "ABA"},
		"policy":                    {testrelay.AtRcpt, action{Reply: "554 5.7.1 Relay access denied"}, "ARA"},
		"recipient deferred":        {testrelay.AtRcpt, action{Reply: "451 4.3.0 try again"}, "ADA"},
		"mailbox full":              {testrelay.AtRcpt, action{Reply: "452 4.2.2 over quota"}, "ADA"},
		"our host is barred":        {testrelay.AtRcpt, action{Reply: "554 5.7.1 Client host rejected: Access denied"}, "AX"},
		"login wanted":              {testrelay.AtRcpt, action{Reply: "530 5.7.0 log in first"}, "AX"},
		"shutting down":             {testrelay.AtRcpt, action{Reply: "421 4.3.2 bye", HangUp: true}, "AI"},
		"nonsense at RCPT":          {testrelay.AtRcpt, action{Reply: "\x00\xff what"}, "AI"},
		"a reply too many":          {testrelay.AtRcpt, action{Reply: "250 ok\r\n250 ok"}, "AI"},
		"hang-up at DATA":           {testrelay.AtData, action{HangUp: true}, "AI"},
		"DATA refused":              {testrelay.AtData, action{Reply: "554 5.7.1 no"}, "ARA"},
		"250 to DATA":               {testrelay.AtData, action{Reply: "250 ok"}, "AI"},
		"an answer before the dot":  {testrelay.AtData, action{Reply: "354 go\r\n250 ok"}, "AI"},
		"content refused":           {testrelay.AtDot, action{Reply: "550 5.1.1 no such user"}, "ARA"},
		"content deferred":          {testrelay.AtDot, action{Reply: "451 4.3.0 try again"}, "ADA"},
		"quota spent":               {testrelay.AtDot, action{Reply: "550 5.4.5 daily limit"}, "AXI"},
		"421 at the dot":            {testrelay.AtDot, action{Reply: "421 bye", HangUp: true}, "AII"},
		"hang-up at the dot":        {testrelay.AtDot, action{HangUp: true}, "A?I"},
		"taken, then hang-up":       {testrelay.AfterAccept, action{HangUp: true}, "A?I"},
		"taken, then nonsense":      {testrelay.AfterAccept, action{Reply: "hello"}, "A?I"},
		"taken, then 354":           {testrelay.AfterAccept, action{Reply: "354 more"}, "A?I"},
		"taken, then endless lines": {testrelay.AfterAccept, action{Reply: strings.Repeat("250-x\r\n", 500)}, "A?I"},
		"250 and hang-up":           {testrelay.AfterReply, action{HangUp: true}, "AAI"},
	} {
		for _, lockStep := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				relay := startRelay(t, testrelay.Options{NoPipelining: lockStep, Hook: func(e testrelay.Event) action {
					if e.Stage == tc.stage && e.To == "1@example.com" {
						return tc.action
					}
					return action{}
				}})
				got := send(t, relay, testfeed.Mails(3)...)
				if got != tc.want && (!lockStep || got+"I" != tc.want) {
					t.Errorf("lock-step %v: got %s, want %s", lockStep, got, tc.want)
				}
			})
		}
	}
}

func TestOneSendersBadFromHoldsUpNobody(t *testing.T) {
	t.Parallel()
	for reply, want := range map[string]string{
		"550 not allowed": "RARA", "553 5.7.1 not yours": "RARA", "550 5.1.1 no such user": "RARA",
		"450 later": "DADA", "450 4.1.8 domain not found": "DADA",
	} {
		relay := startRelay(t, testrelay.Options{Hook: func(e testrelay.Event) action {
			if e.Stage == testrelay.AtMail && e.From == "bad@example.com" {
				return action{Reply: reply}
			}
			return action{}
		}})
		mails := testfeed.Mails(4)
		mails[0].From.Address, mails[2].From.Address = "bad@example.com", "bad@example.com"
		if got := send(t, relay, mails...); got != want {
			t.Errorf("%s: got %s, want %s", reply, got, want)
		}
	}
}

func TestAnOutageIsNotTheMailsFault(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		stage  testrelay.Stage
		action action
		want   string
	}{
		{testrelay.AtMail, action{Reply: "452 4.3.1 insufficient storage"}, "U"},
		{testrelay.AtMail, action{Reply: "451 trouble", HangUp: true}, "U"},
		{testrelay.AtMail, action{Reply: "554 5.7.1 account suspended"}, "X"},
		{testrelay.AtMail, action{Reply: "503 log in first"}, "X"},
		{testrelay.AtRcpt, action{Reply: "451 4.3.0 lookup failure"}, "U"},
		{testrelay.AtDot, action{Reply: "451 4.3.0 queue file write error"}, "DDUI"},
		{testrelay.AtDot, action{Reply: "452 4.2.2 mailbox full"}, "DDDDD"},
	} {
		relay := startRelay(t, testrelay.Options{Hook: testrelay.Always(tc.stage, tc.action)})
		if got := send(t, relay, testfeed.Mails(5)...); got != tc.want {
			t.Errorf("%s at %s: got %s, want %s", tc.action.Reply, tc.stage, got, tc.want)
		}
	}
}

func TestASessionLimitOnlyInterrupts(t *testing.T) {
	t.Parallel()
	relay := startRelay(t, testrelay.Options{Hook: func(e testrelay.Event) action {
		if e.Stage == testrelay.AtMail && e.Accepted == 2 {
			return action{Reply: "550 too many messages in this session"}
		}
		return action{}
	}})
	if got := send(t, relay, testfeed.Mails(4)...); got != "AAI" {
		t.Error(got)
	}
}

// Closing with our next envelope unread makes the relay's kernel reset the connection right behind the 250.
func TestAResetBehindThe250IsStillAccepted(t *testing.T) {
	t.Parallel()
	url := scriptedRelay(t, "220 hi", "EHLO", "250-hi\r\n250 PIPELINING", "DATA\r\n", "250 a\r\n250 b\r\n354 c", "\r\n.\r\n", "250 queued")
	for range 20 {
		outcomes, _ := testfeed.Send(t.Context(), t, newTransport(t, smtp.Options{URL: url}), testfeed.Mails(2)...)
		if got := testfeed.Verdicts(outcomes); got != "AI" {
			t.Fatal(outcomes)
		}
	}
}

func TestALoneDotEndsDataThatNobodyWillGet(t *testing.T) {
	t.Parallel()
	url := scriptedRelay(t, "220 hi", "EHLO", "250-hi\r\n250 PIPELINING", "DATA\r\n", "250 a\r\n550 5.1.1 who\r\n354 c",
		".\r\n", "554 no recipients", "RSET\r\n", "250 ok", "DATA\r\n", "250 a\r\n250 b\r\n354 c", "\r\n.\r\n", "250 queued")
	outcomes, _ := testfeed.Send(t.Context(), t, newTransport(t, smtp.Options{URL: url}), testfeed.Mails(2)...)
	if got := testfeed.Verdicts(outcomes); got != "BA" {
		t.Error(outcomes)
	}
}

func TestAConnectionThatDiedWhileIdleLeavesNoDoubt(t *testing.T) {
	t.Parallel()
	relay := startRelay(t, testrelay.Options{})
	conn, err := newTransport(t, smtp.Options{URL: relay.URL()}).Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	first, _ := testfeed.SendOn(t.Context(), t, conn, testfeed.Mails(1)...)
	relay.Stop()
	if err := relay.Restart(); err != nil {
		t.Fatal(err)
	}
	second, err := testfeed.SendOn(t.Context(), t, conn, testfeed.Mails(1)...)
	if got := testfeed.Verdicts(append(first, second...)) + send(t, relay, testfeed.Mails(1)...); got != "AIA" || err == nil {
		t.Error(got, err)
	}
}

func TestStallsAndBrokenBodies(t *testing.T) {
	t.Parallel()
	stall := action{Stall: testrelay.Forever}
	for name, tc := range map[string]struct {
		stage  testrelay.Stage
		action action
		mail   func(string) *email.Outgoing
		want   string
	}{
		"stall at RCPT":           {testrelay.AtRcpt, stall, testfeed.Mail, "I"},
		"stall after the dot":     {testrelay.AtDot, stall, testfeed.Mail, "?"},
		"stall in a large body":   {testrelay.BeforeBody, stall, largeMail, "I"},
		"hang-up in a large body": {testrelay.BeforeBody, action{Stall: time.Millisecond, HangUp: true}, largeMail, "I"},
		"refusal in a large body": {testrelay.BeforeBody, action{Stall: time.Second, Reply: "552 too big", HangUp: true}, largeMail, "R"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			relay := startRelay(t, testrelay.Options{Hook: testrelay.Always(tc.stage, tc.action)})
			transport := newTransport(t, smtp.Options{URL: relay.URL(), Timeout: 2 * time.Second})
			outcomes, err := testfeed.Send(t.Context(), t, transport, tc.mail("a@example.com"))
			if testfeed.Verdicts(outcomes) != tc.want || err == nil {
				t.Error(outcomes, err)
			}
		})
	}
}

func TestCancellingBreaksOff(t *testing.T) {
	t.Parallel()
	for stage, want := range map[testrelay.Stage]string{testrelay.AtRcpt: "I", testrelay.AtDot: "?I"} {
		ctx, cancel := context.WithCancel(t.Context())
		relay := startRelay(t, testrelay.Options{Hook: func(e testrelay.Event) action {
			if e.Stage != stage {
				return action{}
			}
			cancel()
			return action{Stall: testrelay.Forever}
		}})
		outcomes, err := testfeed.Send(ctx, t, newTransport(t, smtp.Options{URL: relay.URL()}), testfeed.Mails(3)...)
		if testfeed.Verdicts(outcomes) != want || !errors.Is(err, context.Canceled) {
			t.Error(stage, outcomes, err)
		}
		cancel()
	}
}

func TestMailThatTheRelayCannotTakeIsRejectedAlone(t *testing.T) {
	t.Parallel()
	mails := []*email.Outgoing{
		testfeed.Mail("a@example.com"), testfeed.Mail("하나@example.com"), testfeed.Mail("b@example.com"),
		testfeed.Mail("c@example.com>\r\nRCPT TO:<d@example.com"), testfeed.Mail("e@example.com"),
	}
	mails[2].Text = strings.Repeat("long ", 1000)
	if got := send(t, startRelay(t, testrelay.Options{Extensions: []string{"SIZE 2000"}}), mails...); got != "ARRRA" {
		t.Error(got)
	}
	relay := startRelay(t, testrelay.Options{Extensions: []string{"SIZE", "SMTPUTF8"}})
	if got := send(t, relay, mails...); got != "AAARA" {
		t.Fatal(got)
	}
	ascii, korean := relay.Mails()[0].Params, relay.Mails()[1].Params
	if !strings.HasPrefix(ascii, "SIZE=") || strings.Contains(ascii, "SMTPUTF8") || !strings.HasSuffix(korean, " SMTPUTF8") {
		t.Error(ascii, korean)
	}
}

// Whatever the relay does, its record must agree with the verdicts.
func TestVerdictsAgreeWithTheRelaysRecord(t *testing.T) {
	t.Parallel()
	stages := []testrelay.Stage{testrelay.AtMail, testrelay.AtRcpt, testrelay.AtData, testrelay.BeforeBody, testrelay.AtDot, testrelay.AfterAccept, testrelay.AfterReply}
	rapid.Check(t, func(rt *rapid.T) {
		faults := map[testrelay.Event]action{}
		for range 3 {
			at := testrelay.Event{Stage: rapid.SampledFrom(stages).Draw(rt, "stage"), Accepted: rapid.IntRange(0, 4).Draw(rt, "after")}
			fault := action{Reply: rapid.SampledFrom([]string{"", "nonsense", "421 bye", "451 later", "550 no"}).Draw(rt, "reply")}
			if at.Stage == testrelay.AfterAccept || at.Stage == testrelay.AfterReply || at.Stage == testrelay.BeforeBody {
				fault.Reply = "" // a relay that disowns a mail it has is beyond any client
			}
			fault.HangUp = fault.Reply == "" || rapid.Bool().Draw(rt, "hang up")
			faults[at] = fault
		}
		relay := startRelay(t, testrelay.Options{
			NoPipelining: rapid.Bool().Draw(rt, "lock-step"),
			Hook:         func(e testrelay.Event) action { return faults[testrelay.Event{Stage: e.Stage, Accepted: e.Accepted}] },
		})
		mails := testfeed.Mails(6)
		verdicts := send(t, relay, mails...)
		relay.Stop()
		arrived := map[string]int{}
		for _, mail := range relay.Mails() {
			arrived[mail.To]++
		}
		for i, verdict := range verdicts {
			if n := arrived[mails[i].To.Address]; n > 1 || (verdict != '?' && (verdict == 'A') != (n == 1)) {
				rt.Fatalf("verdicts %s, arrived %v", verdicts, arrived)
			}
		}
		if strings.Count(verdicts, "?") > 1 {
			rt.Fatalf("more than one mail in doubt: %s", verdicts)
		}
	})
}

func TestARefusalCountsThoughTheRelayHangsUp(t *testing.T) {
	t.Parallel()
	relay := startRelay(t, testrelay.Options{Hook: testrelay.Always(testrelay.AtRcpt, action{Reply: "550 5.1.1 no such user", HangUp: true})})
	if got := send(t, relay, testfeed.Mails(2)...); got != "B" {
		t.Error(got)
	}
}
