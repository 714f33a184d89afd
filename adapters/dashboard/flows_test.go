package dashboard_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

// markup must come back as it was typed, and add no element to a page.
const markup = `"'><i id=planted>&amp;</i>`

func (b *browser) seesMarkupAsText() {
	b.t.Helper()
	b.sees(markup)
	equal(b.t, "users' text became an element", eval[bool](b, `!!document.getElementById("planted")`), false)
}

func TestWhyACustomerHasNoMailAndWhatToDoAboutIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.start("worker")
	b := newBrowser(t, s)

	b.open("/calendars?name=office")
	b.fill("[name=token]", "wrong")
	b.press("Sign in")
	b.sees("not the admin token")
	b.fill("[name=token]", adminToken)
	b.press("Sign in")
	b.sees("Calendar office", "Open now")

	s.closeOffice(markup)
	first := s.send(email.Message{To: []string{"kim@example.com"}, Key: markup, Content: email.Content{Subject: markup, Text: markup}})
	second := s.send(email.Message{To: []string{"lee@example.com"}})
	opens := today().AddDays(2).Start(seoul).Format("Mon 2 Jan")

	b.open("/")
	b.sees("calendar office is closed", opens)
	b.seesMarkupAsText()
	b.fill("[name=q]", "KIM@example.com")
	b.press("Find")
	b.sees("waits until " + opens)
	b.seesMarkupAsText()
	b.press("kim@example.com")
	b.sees("Should leave " + opens)
	b.seesMarkupAsText()

	b.open(second)
	b.press("Cancel mail")
	b.sees("1 mail cancelled.", "cancelled by dashboard")

	b.open("/calendars?name=office")
	b.seesMarkupAsText()
	b.press("Undo")
	b.press("Undo")
	b.open(first)
	b.until("the story follows the mail", `document.querySelector("h1 .badge").innerText == "sent"`)
	equal(t, "mails at the relay", s.relay.Count(), 1)
	b.open(second)
	b.press("Resend")
	s.await(2, email.Sent)

	b.open("/calendars?name=office")
	eval[bool](b, `[...document.querySelectorAll("[data-date]")].pop().click(); true`)
	b.fill("[name=note]", "창립기념일")
	b.press("Close the day")
	b.sees("Changed by hand", "창립기념일")
	b.press("Open")
	b.sees(" is open.", "opened")

	b.open("/suppressions")
	b.fill("[name=address]", "park@example.com")
	b.fill("[name=detail]", markup)
	b.press("Suppress")
	b.seesMarkupAsText()
	b.open(s.send(email.Message{To: []string{"park@example.com"}}))
	b.sees("This address gets no mail", "skipped")
	b.press("See the entry")
	b.press("Remove")
	b.sees("No address is suppressed")

	b.open("/senders")
	b.press("Pause")
	s.send(email.Message{To: []string{"choi@example.com"}})
	b.open("/")
	b.sees("Sender default is paused", "no forecast")
	b.press("See senders →")
	b.press("Resume")
	s.await(3, email.Sent)

	b.press("Sign out")
	b.open("/mail")
	b.sees("Admin token")
}

func TestSettlingUnknownMail(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.relay.SetHook(testrelay.Always(testrelay.AtDot, testrelay.Action{HangUp: true}))
	s.start("worker")
	one := s.send(email.Message{To: []string{"kim@example.com", "lee@example.com"}})
	s.await(2, email.Unknown)
	s.relay.SetHook(func(testrelay.Event) testrelay.Action { return testrelay.Action{} })

	b := signedIn(t, s)
	b.sees("2 mails may or may not have reached the relay")
	b.open(one)
	b.press("Mark as sent")
	b.sees("marked as sent by dashboard")

	// A page that still shows it as unknown.
	status, _ := s.call(http.MethodPost, one+"/resend", formType, "status=unknown")
	equal(t, "resending from a stale page", status, http.StatusConflict)

	b.open("/")
	b.press("Settle →")
	b.press("Resend all")
	b.sees("1 mail queued again.")
	s.await(2, email.Sent)
	equal(t, "mails at the relay", s.relay.Count(), 1)
	b.noErrors()
}

func TestCancelAllSparesMailThatCameAfterThePage(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.send(email.Message{To: addresses(60)})
	list := s.get("/mail?status=queued")
	equal(t, "mails on the first page", strings.Count(list, `<a href="/mail/`), 50)
	before := regexp.MustCompile(`before=\d+`).FindString(list)
	equal(t, "mails on the second page", strings.Count(s.get("/mail?status=queued&"+before), `<a href="/mail/`), 10)

	s.send(email.Message{To: []string{"late@example.com"}})
	asOf := regexp.MustCompile(`name="as_of" value="([^"]+)"`).FindStringSubmatch(list)[1]
	s.post("/mail/cancel", url.Values{"status": {"queued"}, "as_of": {strings.ReplaceAll(asOf, "&#43;", "+")}})
	s.await(60, email.Cancelled)
	s.await(1, email.Queued)
}

func TestAPreviewShowsTheMailAndLoadsNothing(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	remote := httptest.NewUnstartedServer(http.NotFoundHandler())
	remote.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	remote.Start()
	defer remote.Close()

	s := newSite(t, "")
	story := s.send(email.Message{To: []string{"kim@example.com"}, Content: email.Content{Subject: "소식", HTML: fmt.Sprintf(
		`<meta http-equiv="refresh" content="0;url=%[1]s"><link rel="preconnect" href="%[1]s"><link rel="stylesheet" href="%[1]s/a.css">
		<p style="background: url(%[1]s/b.png)">안녕하세요</p><img src="%[1]s/pixel.png"><iframe src="%[1]s"></iframe>
		<script>document.body.append("a script ran")</script>`, remote.URL)}})
	b := signedIn(t, s)
	b.open(story)
	b.until("the frame has loaded", `performance.getEntriesByType("resource").some(e => e.name.endsWith("/preview"))`)
	equal(t, "the page can reach into the frame", eval[bool](b, `!!document.querySelector("iframe").contentDocument`), false)
	b.open(story + "/preview")
	equal(t, "the preview's text", strings.TrimSpace(eval[string](b, `document.body.innerText`)), "안녕하세요")
	equal(t, "connections to the mail's server", connections.Load(), 0)
}

func TestRunningAndEditingASchedule(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.exec(`INSERT INTO products SELECT i, now() - interval '30 days' FROM generate_series(1, 3) i`)
	b := signedIn(t, s)
	b.sees("No worker has reported yet")

	b.open("/schedules/purge")
	b.press("Dry run")
	b.sees("Waiting for a worker")
	s.start("worker")
	b.sees("would delete 3", "Settings that purge used")
	b.until("the dry run ends", `document.querySelector("h1 .badge").innerText == "ok"`)
	equal(t, "rows after a dry run", s.count(`SELECT count(*) FROM products`), 3)

	s.exec(`INSERT INTO products SELECT i, now() - interval '30 days' FROM generate_series(4, 10000) i`)
	b.open("/schedules/purge")
	b.press("Run")
	b.until("progress shows", `parseInt(document.querySelector("[data-counter=deleted] b")?.innerText) > 0`)
	b.press("Stop")
	b.sees("stopped", "Rows: deleted", "Duration")

	b.press("Edit")
	b.fill("[name=cron]", "61 * * * *")
	b.sees("invalid cron")
	b.fill("[name=name]", markup)
	b.press("Save")
	b.sees("Not saved")
	equal(t, "the name after a refusal", eval[string](b, `document.querySelector("[name=name]").value`), markup)
	b.fill("[name=cron]", "17 4 29 2 *")
	b.sees("04:17")
	b.press("Save")
	b.sees("Saved.", "17 4 29 2 *")
	b.seesMarkupAsText()

	b.press("Edit")
	s.exec(`UPDATE haru.schedules SET version = version + 1 WHERE id = 'purge'`)
	b.fill("[name=cron]", "18 4 29 2 *")
	b.press("Save")
	b.sees("after you opened it")
	equal(t, "the stale edit was saved", s.count(`SELECT count(*) FROM haru.schedules WHERE cron LIKE '18 %'`), 0)

	b.open("/audit")
	b.sees("by dashboard", "dry-run", "stop", "update")
}

func TestTheUnsubscribePageAsksAndOnlyItsButtonActs(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.start("worker")
	s.send(email.Message{To: []string{"kim@example.com"}, Class: email.Marketing})
	s.await(1, email.Sent)
	path := regexp.MustCompile(`/unsubscribe/[^>]+`).Find(s.relay.Mails()[0].Data)

	b := newBrowser(t, s)
	b.resize(390, "light")
	b.do(chromedp.Navigate(s.publicURL + string(path)))
	b.sees("Stop getting marketing mail?")
	b.shoot("unsubscribe")
	equal(t, "suppressions after a look", s.count(`SELECT count(*) FROM haru.suppressions`), 0)
	b.press("수신거부 / Unsubscribe")
	b.sees("You will get no more marketing mail")
	equal(t, "suppressions after the button", s.count(`SELECT count(*) FROM haru.suppressions WHERE cause = 'unsubscribe'`), 1)
}

func TestBadInputIsExplained(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	for _, tc := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"GET", "/mail/abc", "", 404, "is a number"},
		{"GET", "/mail/7", "", 404, "no such mail"},
		{"GET", "/mail?status=lost", "", 400, "is not one of"},
		{"GET", "/mail?q=%00", "", 400, "one line of UTF-8"},
		{"GET", "/runs/%00", "", 404, "not found"},
		{"GET", "/schedules/nightly", "", 404, "not found"},
		{"GET", "/calendars?name=Atlantis", "", 404, "unknown calendar"},
		{"GET", "/calendars?name=none", "", 200, "Open now"},
		{"GET", "/senders?page=99999999999", "", 200, "No sender matches"},
		{"GET", "/suppressions?page=-1&q=%00", "", 200, "not suppressed"},
		{"POST", "/mail/cancel", "", 400, "needs a status"},
		{"POST", "/suppressions", "cause=manual&address=kim", 400, "address"},
		{"POST", "/suppressions", "detail=" + strings.Repeat("x", 300<<10), 400, "too large"},
		{"POST", "/calendars/day", "calendar=KR&date=2027-02-30&state=closed", 400, "2027-02-30"},
		{"POST", "/senders/pause", "sender=nobody", 400, "not among the senders"},
		{"POST", "/schedules/dormancy/run", "", 409, "enable it first"},
		{"POST", "/schedules/purge/edit", "version=1&max_retries=3&retry_delay=5s&max_duration=long", 400, "max_duration must be"},
	} {
		if status, body := s.call(tc.method, tc.path, formType, tc.body); status != tc.status || !strings.Contains(body, tc.says) {
			t.Errorf("%s %s: want %d and %q, got %d:\n%s", tc.method, tc.path, tc.status, tc.says, status, body)
		}
	}
}

func addresses(n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprintf("member%d@example.com", i))
	}
	return all
}
