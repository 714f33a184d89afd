package app_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testgrid"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

func bounceOf(messageID, recipient, status string) string {
	return strings.ReplaceAll(fmt.Sprintf(`From: MAILER-DAEMON@mail.example.com
Subject: Undelivered Mail
Content-Type: multipart/report; report-type=delivery-status; boundary=part

--part
Content-Type: message/delivery-status

Reporting-MTA: dns; mail.example.com

Final-Recipient: rfc822; %s
Action: failed
Status: %s
Diagnostic-Code: smtp; 550 %[2]s refused

--part
Content-Type: text/rfc822-headers

Message-ID: %s

--part--
`, recipient, status, messageID), "\n", "\r\n")
}

func TestABounceSkipsWaitingMailInAnyLetterCase(t *testing.T) {
	r := newRig(t, setup{at: saturday, relay: testrelay.Options{KeepData: true}})
	r.worker()
	waiting := must(r.Acceptor.Send(t.Context(), []email.Message{note("KIM0@Example.com")}))(t)[0].ID
	r.send("kim", 1, email.Message{Class: email.Transactional})
	r.eachArrivedOnce(1)
	id := parse(t, r.relay.Mails()[0]).Get("Message-ID")
	suppressed := func() int { return r.count(`SELECT count(*) FROM haru.suppressions`) }

	r.expect("POST", "/api/v1/inbound", sendToken, bounceOf("<2.aaaaaaaaaaaaaaaa@example.com>", "kim0@example.com", "5.1.1"), 200, `"applied":0`)
	r.expect("POST", "/api/v1/inbound", sendToken, "Subject: Automatic reply\r\nIn-Reply-To: "+id+"\r\n\r\nuser unknown\r\n", 200, `"reports":0`)
	r.expect("POST", "/api/v1/inbound", sendToken, bounceOf(id, "forwarded@example.com", "5.1.1"), 200, `"applied":1`)
	r.await(1, email.Sent)
	r.expect("POST", "/api/v1/inbound", sendToken, bounceOf(id, "kim0@example.com", "5.2.2"), 200, `"applied":1`)
	r.await(1, email.Failed)
	equal(t, "suppressed by a forgery, a reply, a forward or a full mailbox", suppressed(), 0)

	r.expect("POST", "http://pipe:"+sendToken+"@"+r.env.HTTPAddr+"/api/v1/inbound", "", bounceOf(id, "kim0@example.com", "5.1.1"), 200, `"applied":1`)
	equal(t, "suppressed", suppressed(), 1)
	r.clock.Set(kst(monday))
	r.await(1, email.Skipped)
	contains(t, "reason", must(r.Desk.Get(t.Context(), waiting))(t).Reason, "hard_bounce")
	equal(t, "mails at the relay", r.relay.Count(), 1)
}

func TestUnsubscribingStopsMarketingOnly(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: `subject_prefix: "(광고)"`, relay: testrelay.Options{KeepData: true}})
	r.worker()
	offer := email.Message{To: []string{"kim0@example.com"}, Class: email.Marketing,
		Content: email.Content{Subject: "할인", Template: "hello", Data: map[string]any{"name": "김"}}}
	must(r.Acceptor.Send(t.Context(), []email.Message{offer}))(t)
	r.eachArrivedOnce(1)
	got := parse(t, r.relay.Mails()[0])
	link := strings.Trim(got.Get("List-Unsubscribe"), "<>")
	equal(t, "subject", must(got.Subject())(t), "(광고) 할인")
	equal(t, "one-click", got.Get("List-Unsubscribe-Post"), "List-Unsubscribe=One-Click")
	contains(t, "body", got.parts["text/html"], `href="`+link)

	public := "http://" + r.env.PublicAddr
	link = strings.Replace(link, "https://haru.example.com", public, 1)
	reference, _, _ := strings.Cut(strings.Trim(got.Get("Message-ID"), "<"), "@")
	r.expect("GET", link, "", "", 200, "<form")
	r.expect("POST", public+"/unsubscribe/"+reference, "", "", 404, "not valid")
	equal(t, "entries after a GET and a forgery", r.count(`SELECT count(*) FROM haru.suppressions`), 0)
	r.expect("POST", link, "", "List-Unsubscribe=One-Click", 200, "no more marketing")

	r.send("kim", 1, email.Message{Class: email.Marketing})
	r.send("kim", 1, email.Message{Class: email.Bulk})
	r.await(1, email.Skipped)
	r.await(2, email.Sent)

	must(r.db.Exec(`SELECT haru.erase_mail(ARRAY['KIM0@example.com'])`))(t)
	equal(t, "traces of the address", r.count(`SELECT (SELECT count(*) FROM haru.mail m WHERE m::text ~ 'kim0|김') +
		(SELECT count(*) FROM haru.suppressions s WHERE s::text ~ 'kim0')`), 0)
	r.send("kim", 1, email.Message{Class: email.Marketing})
	r.await(2, email.Skipped)
}

func TestSendGridEventsSettleUnknownMailAndSuppress(t *testing.T) {
	r := newRig(t, setup{at: friday})
	references := make(chan string, 1)
	grid := must(testgrid.Start(testgrid.Options{Hook: func(_ http.ResponseWriter, _ *http.Request, mail testgrid.Request) bool {
		if mail.To() == "lost0@example.com" {
			references <- mail.Personalizations[0].CustomArgs["haru_reference"]
			panic(http.ErrAbortHandler)
		}
		return false
	}}))(t)
	t.Cleanup(grid.Stop)
	r.write("haru.yaml", fmt.Sprintf("transports: {grid: {sendgrid: {api_key: %q, base_url: %q, webhook_key: %q}}}\nsenders: {default: {from: a@example.com}}",
		testgrid.APIKey, grid.URL, grid.WebhookKey))
	env := r.env
	env.HTTPAddr, env.PublicAddr = freeAddr(t), freeAddr(t)
	r.start(env, (*app.App).RunScheduler)
	r.worker()
	r.send("a", 20, email.Message{})
	r.await(20, email.Sent)
	r.send("lost", 1, email.Message{})
	r.await(1, email.Unknown)

	events := fmt.Sprintf(`[{"event": "delivered", "email": "lost0@example.com", "haru_reference": %q},
		{"event": "spamreport", "email": "a1@example.com"}, {"event": "spamreport", "email": "stranger@example.com"}]`, <-references)
	post := func(signed, body string) int {
		request := must(http.NewRequest(http.MethodPost, "http://"+env.PublicAddr+"/webhooks/sendgrid/grid", strings.NewReader(body)))(t)
		if signed != "" {
			request.Header = must(grid.Sign([]byte(signed)))(t)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	testenv.Eventually(t, "an unsigned call is refused", func() bool { return post("", events) == http.StatusForbidden })
	equal(t, "an altered call", post(events, strings.Replace(events, "a1@", "a2@", 1)), http.StatusForbidden)
	r.await(1, email.Unknown)
	equal(t, "a signed call", post(events, events), http.StatusNoContent)
	equal(t, "a repeated call", post(events, events), http.StatusNoContent)
	r.await(21, email.Sent)
	list := must(r.Desk.Suppressions(t.Context(), "", 0, 10))(t)
	if len(list) != 1 || list[0].Address != "a1@example.com" || list[0].Cause != email.Complained {
		t.Errorf("the suppression list is %v", list)
	}
}

func TestABounceThatOvertakesTheOutcomeIsAskedForAgain(t *testing.T) {
	r := newRig(t, setup{at: friday, relay: testrelay.Options{KeepData: true}})
	onWire, release := r.holdWire()
	r.worker()
	r.send("kim", 1, email.Message{})
	testenv.Eventually(t, "the mail is on the wire", func() bool { return onWire() == 1 })
	bounce := bounceOf(parse(t, r.relay.Mails()[0]).Get("Message-ID"), "kim0@example.com", "5.1.1")
	r.expect("POST", "/api/v1/inbound", sendToken, bounce, 503, "try again")
	release()
	r.await(1, email.Sent)
	r.expect("POST", "/api/v1/inbound", sendToken, bounce, 200, `"applied":1`)
	r.await(1, email.Failed)
}
