package bounce_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"

	"github.com/haru/haru/adapters/bounce"
	"github.com/haru/haru/tasks/email"
)

const (
	reference = "12345.abcdefghijklmnop"
	original  = "From: no-reply@shop.example\nTo: Kim <kim@example.com>\nMessage-ID:\n <" + reference + "@shop.example>\n\n" +
		"lee@example.com: 550 5.1.1 User unknown\nMessage-ID: <in.the.body@shop.example>\n"
	daemon  = "From: Mail Delivery System <MAILER-DAEMON@relay.example>\nAuto-Submitted: auto-replied\nSubject: Undelivered\n"
	person  = "From: Kim <kim@example.com>\nIn-Reply-To: <" + reference + "@shop.example>\n"
	unknown = "Diagnostic-Code: smtp; 550 5.1.1 <kim@example.com>:\n User unknown\n"
	gaveUp  = "Your message could not be delivered.\n\n"

	hard        = "hard_bounce kim@example.com"
	undelivered = "undelivered kim@example.com"
)

func part(contentType, body string) string { return "Content-Type: " + contentType + "\n\n" + body }

func multipart(kind string, parts ...string) string {
	boundary := fmt.Sprint("b", len(strings.Join(parts, "")), "x")
	return part("multipart/"+kind+"; boundary="+boundary, "--"+boundary+"\n"+strings.Join(parts, "\n--"+boundary+"\n")+"\n--"+boundary+"--\n")
}

func recipient(action, status, more string) string {
	return "\nFinal-Recipient: rfc822; Kim@example.com\nAction: " + action + "\nStatus: " + status + "\n" + more
}

func statusPart(recipients string) string {
	return part("message/delivery-status", "Reporting-MTA: dns; relay.example\n"+recipients)
}

func statusReport(recipients string) string {
	return daemon + multipart("report", part("text/plain", gaveUp), statusPart(recipients), part("message/rfc822", original))
}

func feedbackReport(kind string) string {
	return "From: loop@isp.example\n" + multipart("report", part("text/plain", "A report."),
		part("message/feedback-report", "Feedback-Type: "+kind+"\nOriginal-Rcpt-To: <kim@example.com>\n"), part("text/rfc822-headers", original))
}

func prose(header, notice string) string {
	return header + "\n" + notice + "\n--- Below this line is a copy of the message.\n\n" + original
}

func samples() map[string]struct{ raw, want string } {
	dead := statusReport(recipient("failed", "5.1.1", unknown))
	deadStatus := statusPart(recipient("failed", "5.1.1", unknown))
	deep := deadStatus
	for range 10 {
		deep = multipart("report", deep)
	}
	junk := multipart("mixed", part("message/rfc822", "X-HmXmrOriginalRecipient: kim@example.com\n"+original))
	return map[string]struct{ raw, want string }{
		"no such mailbox":      {dead, hard},
		"CRLF, with mbox line": {strings.ReplaceAll("From MAILER-DAEMON Sat Jan  9\n"+dead, "\n", "\r\n"), hard},
		"status alone":         {statusReport(recipient("Failed (for good)", "5.1.1 (bad mailbox)", "")), hard},
		"vague status":         {statusReport(recipient("failed", "5.0.0", "Diagnostic-Code: smtp; 550 No such user\n")), hard},
		"huge original":        {strings.Replace(dead, "lee@", strings.Repeat("filler\n", 400_000), 1), hard},
		"unknown charset":      {strings.Replace(dead, "text/plain", "text/plain; charset=x-odd", 1), hard},
		"base64, no original": {daemon + "In-Reply-To: <" + reference + "@shop.example>\n" + multipart("report", "Content-Transfer-Encoding: base64\n"+
			part("message/delivery-status", base64.StdEncoding.EncodeToString([]byte(recipient("failed", "5.1.1", ""))))), hard},
		"one of two failed": {statusReport(recipient("delivered", "2.0.0", "") + recipient("failed", "5.1.1", "")), hard},

		"full mailbox":        {statusReport(recipient("failed", "5.2.2", "")), undelivered},
		"codes disagree":      {statusReport(recipient("failed", "5.1.1", "Diagnostic-Code: smtp; 550 5.7.1 No\n")), undelivered},
		"retries ran out":     {statusReport(recipient("failed", "4.4.7", unknown)), undelivered},
		"the sender's fault":  {statusReport(recipient("failed", "5.1.1", "Diagnostic-Code: smtp; 550 <no-reply@shop.example>: User unknown\n")), undelivered},
		"refused before RCPT": {strings.Replace(dead, gaveUp, "(in reply to\n MAIL FROM command)\n", 1), undelivered},
		"behind an alias":     {statusReport(recipient("failed", "5.1.1", "Original-Recipient: rfc822; team@example.com\n")), undelivered},
		"after a forward":     {strings.Replace(dead, "Kim <kim@", "Kim <kim.old@", 1), undelivered},
		"delayed":             {statusReport(recipient("delayed", "5.1.1", unknown)), ""},
		"no action":           {statusReport(recipient("", "5.1.1", unknown)), ""},

		"complaint":               {feedbackReport("Abuse"), "complaint kim@example.com"},
		"not spam":                {feedbackReport("not-spam"), ""},
		"DMARC failure":           {feedbackReport("auth-failure"), ""},
		"Outlook's complaint":     {"From: staff@hotmail.com\n" + junk, "complaint kim@example.com"},
		"the same from a person":  {person + junk, ""},
		"prose with one line":     {prose(daemon, gaveUp+"<kim@example.com>: host said: 550\n  <kim@example.com>: User unknown\n"), hard},
		"prose with a list":       {prose(daemon, gaveUp+"  kim@example.com\n    552 Too big\n  lee@example.com\n    550 5.1.1 Gone\n"), undelivered + ", undelivered lee@example.com"},
		"prose with no code":      {prose(daemon, gaveUp+"<kim@example.com>:\nno such user, perhaps\n"), undelivered},
		"prose with only headers": {prose(daemon+"X-Failed-Recipients: kim@example.com\n", gaveUp), undelivered},
		"prose about a delay":     {prose(daemon, gaveUp+"kim@example.com: 550 5.1.1 Gone\nIt will be retried.\n"), ""},

		"a person quotes a bounce":   {prose(person, gaveUp+"<kim@example.com>: 550 5.1.1 User unknown\n"), ""},
		"the postmaster writes":      {prose("From: postmaster@example.com\n", gaveUp+"<kim@example.com>: 550 5.1.1 User unknown\n"), ""},
		"a person named as a daemon": {prose("From: mailer-daemon <kim@example.com>\n", gaveUp+"<kim@example.com>: 550 5.1.1 Gone\n"), ""},
		"a person attaches a bounce": {person + multipart("mixed", part("text/plain", "See this"), part("message/rfc822", dead)), ""},
		"a person forwards inline":   {person + multipart("mixed", deadStatus, part("message/rfc822", original)), ""},
		"out of office":              {prose(person+"Return-Path: <>\nAuto-Submitted: auto-replied\nSubject: 부재중\n", gaveUp+"kim@example.com: 550 No such user\n"), ""},
		"nested too deep":            {daemon + deep, ""},
		"too many parts":             {daemon + multipart("report", append(slices.Repeat([]string{part("image/png", "")}, 60), deadStatus)...), ""},
		"empty":                      {"", ""},
		"not mail":                   {"\x00\xff{}", ""},
	}
}

func TestClassify(t *testing.T) {
	for name, tc := range samples() {
		reports, err := bounce.Classify(strings.NewReader(tc.raw))
		var got []string
		for _, report := range reports {
			got = append(got, string(report.Kind)+" "+report.Address)
			if !slices.Equal(report.References, []string{reference}) || report.Detail == "" || report.Signed {
				t.Errorf("%s: %+v", name, report)
			}
		}
		if err != nil || strings.Join(got, ", ") != tc.want {
			t.Errorf("%s: got %+v, %v; want %q", name, reports, err, tc.want)
		}
	}
}

func TestDetailIsTheServersReply(t *testing.T) {
	reports, _ := bounce.Classify(strings.NewReader(statusReport(recipient("failed", "5.1.1", unknown))))
	if len(reports) != 1 || reports[0].Detail != "550 5.1.1 <kim@example.com>: User unknown" {
		t.Errorf("got %+v", reports)
	}
}

func TestAFailedReadIsAnError(t *testing.T) {
	if _, err := bounce.Classify(iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func FuzzClassify(f *testing.F) {
	for _, tc := range samples() {
		if len(tc.raw) < 4096 {
			f.Add(tc.raw)
		}
	}
	f.Fuzz(func(t *testing.T, raw string) {
		reports, err := bounce.Classify(strings.NewReader(raw))
		if err != nil || len(reports) > 100 {
			t.Fatalf("%d reports, %v", len(reports), err)
		}
		for _, report := range reports {
			// All of it goes into the database.
			text := report.Address + report.Detail + strings.Join(report.References, "")
			if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || len(text) > 4096 ||
				report.Kind == email.HardBounce && report.Address == "" {
				t.Fatalf("%+v", report)
			}
		}
	})
}
