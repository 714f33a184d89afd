package app_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/internal/faultproxy"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/email"
)

var description = sync.OnceValues(func() (routers.Router, error) {
	document, err := openapi3.NewLoader().LoadFromFile("../../../adapters/httpapi/openapi.yaml")
	if err != nil {
		return nil, err
	}
	return legacy.NewRouter(document)
})

// holdToDescription checks every answer of the mail API, and every JSON request that it took, against the OpenAPI file.
func (r *rig) holdToDescription(request *http.Request, body string, response *http.Response, answer string) {
	r.t.Helper()
	route, parameters, err := must(description())(r.t).FindRoute(request)
	if err != nil {
		return
	}
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	asked := &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: parameters, Options: options}
	if response.StatusCode < 300 && strings.HasPrefix(body, "{") {
		request.Body = io.NopCloser(strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		r.check(openapi3filter.ValidateRequest(r.t.Context(), asked))
	}
	r.check(openapi3filter.ValidateResponse(r.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: asked, Status: response.StatusCode, Header: response.Header, Options: options,
		Body: io.NopCloser(strings.NewReader(answer)),
	}))
}

func (r *rig) expect(method, url, token, body string, status int, text string) {
	r.t.Helper()
	got, answer := r.call(method, url, token, body)
	if got != status || !strings.Contains(answer, text) {
		r.t.Errorf("%s %s: got %d %.300s, want %d with %s", method, url, got, answer, status, text)
	}
}

func TestSendStatusAndCancelOverHTTP(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	const good = `{"key": "k", "to": ["a@example.com", "b@example.com"], "subject": "s", "text": "t", "html": "h", "class": "business",
		"sender": "default", "calendar": "KR", "on_unknown": "hold", "reply_to": "r@example.com", "headers": {"X-A": "b"},
		"send_at": "2027-01-09T00:00:00Z", "expires_at": "2028-01-01T00:00:00Z", "attachments": [{"filename": "a.txt", "content": "YQ=="}]}`
	status, answer := r.call("POST", "/api/v1/emails", sendToken, good)
	var accepted struct {
		Messages []struct{ ID, Key, Status string }
	}
	r.check(json.Unmarshal([]byte(answer), &accepted))
	if status != http.StatusAccepted || len(accepted.Messages) != 2 || accepted.Messages[1].Key != "k" || accepted.Messages[1].Status != "queued" {
		t.Fatalf("got %d %s", status, answer)
	}
	first, second := "/api/v1/emails/"+accepted.Messages[0].ID, "/api/v1/emails/"+accepted.Messages[1].ID
	r.expect("POST", "/api/v1/emails", adminToken, good, 202, `"id":"`+accepted.Messages[1].ID+`","key":"k","status":"queued","repeat":true`)
	r.expect("GET", first, sendToken, "", 200, `"waits_until":"2027-01-11T09:00:00+09:00"`)
	r.expect("DELETE", first, sendToken, "", 200, `"status":"cancelled"`)
	r.expect("DELETE", first, sendToken, "", 200, `"status":"cancelled"`)

	const fresh = `{"to": "fresh@example.com", "subject": "s", "text": "t"}`
	r.expect("POST", "/api/v1/emails", sendToken, `{"messages": [`+fresh+`, {"key": "k", "to": "b@example.com", "subject": "other", "text": "t"}]}`,
		409, `"field":"messages[1].key"`)
	r.expect("POST", "/api/v1/emails", sendToken, `{"messages": [`+fresh+`, {"to": "nobody", "subject": "s", "text": "t"}]}`, 400, `"field":"messages[1].to"`)
	r.expect("POST", "/api/v1/emails", sendToken, `{"data": `+strings.Repeat("[", 100_000), 413, "nested")
	r.expect("POST", "/api/v1/emails", sendToken, `{"messages": [`+strings.Repeat(fresh+",", email.MaxBatch)+fresh+`]}`, 413, "10000")
	equal(t, "rows after the refusals", r.count(`SELECT count(*) FROM haru.messages`), 2)

	r.worker()
	r.clock.Set(kst(monday))
	r.eachArrivedOnce(1)
	r.expect("DELETE", second, sendToken, "", 409, "this one is sent")
	r.expect("GET", "/api/v1/emails/999", sendToken, "", 404, "no such mail")
	r.expect("DELETE", "/api/v1/emails/x", sendToken, "", 404, "no such mail")
	r.expect("PUT", "/api/v1/emails", sendToken, "", 405, "POST")
	r.expect("GET", "/api/v1/nothing", sendToken, "", 404, "no such route")
}

func TestSwitchesOverHTTP(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	r.send("a", 1, email.Message{})
	const mail, day, pause = "/api/v1/emails/1", "/api/v1/calendars/kr/days/2027-01-11", "/api/v1/senders/default/pause"
	r.expect("PUT", day, adminToken, `{"open": false, "note": "창립기념일"}`, 204, "")
	r.expect("GET", mail, sendToken, "", 200, "2027-01-12T09:00")
	r.expect("DELETE", day, adminToken, "", 204, "")
	r.expect("GET", mail, sendToken, "", 200, "2027-01-11T09:00")
	r.expect("PUT", day, adminToken, `{}`, 400, "open")
	r.expect("PUT", "/api/v1/calendars/none/days/2027-01-11", adminToken, `{"open": false}`, 400, "always open")
	r.expect("DELETE", "/api/v1/calendars/KR/days/monday", adminToken, "", 400, "monday")
	r.expect("PUT", "/api/v1/calendars/KR/days/0000-01-01", adminToken, `{"open": false}`, 400, "not a date")
	r.expect("PUT", day, adminToken, `{"open": "no"}`, 400, "open must be a bool")
	r.expect("PUT", day, adminToken, `[]`, 400, "one JSON object")

	r.expect("PUT", pause, adminToken, "", 204, "")
	r.expect("GET", mail, sendToken, "", 200, "is paused")
	r.expect("DELETE", pause, adminToken, "", 204, "")
	r.expect("GET", mail, sendToken, "", 200, "Saturday")
	r.expect("PUT", "/api/v1/senders/nobody/pause", adminToken, "", 400, "default")

	r.expect("POST", "/api/v1/suppressions", adminToken, "\ufeff"+`{"address": "Kim@example.com"}`, 204, "")
	r.expect("POST", "/api/v1/suppressions", adminToken, `{"address": "a@example.com"} {"address": "b@example.com"}`, 400, "text follows")
	r.expect("POST", "/api/v1/suppressions", adminToken, `{"address": "kim"}`, 400, "not a mail address")
	r.expect("GET", "/api/v1/suppressions?address=KIM@example.com", adminToken, "", 200, `"address":"kim@example.com","cause":"manual"`)
	r.expect("DELETE", "/api/v1/suppressions/kim@example.com", adminToken, "", 204, "")
	r.expect("DELETE", "/api/v1/suppressions/kim@example.com", adminToken, "", 404, "not on")
	r.expect("GET", "/api/v1/suppressions", adminToken, "", 200, `[]`)
}

func TestStalledUploadsSoonMakeWayForOthers(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	began := time.Now()
	stall := func(token string, length, sent int) net.Conn {
		connection := must(net.Dial("tcp", r.env.HTTPAddr))(t)
		t.Cleanup(func() { _ = connection.Close() })
		must(fmt.Fprintf(connection, "POST /api/v1/emails HTTP/1.1\r\nHost: haru\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
			token, length, strings.Repeat(" ", sent)))(t)
		return connection
	}
	answers := map[net.Conn]int{stall("wrong", 100, 1): http.StatusUnauthorized}
	for range 4 {
		answers[stall(sendToken, email.MaxPayloadBytes, 100_000)] = http.StatusRequestTimeout
	}
	r.expect("GET", "/healthz", "", "", 200, "ok")
	r.expect("POST", "/api/v1/emails", sendToken, `{"to": "a@example.com", "subject": "s", "text": "`+strings.Repeat("x", 100_000)+`"}`, 202, "queued")
	for connection, status := range answers {
		equal(t, "a stalled upload's status", must(http.ReadResponse(bufio.NewReader(connection), nil))(t).StatusCode, status)
	}
	if took := time.Since(began); took > 30*time.Second {
		t.Errorf("the answers took %v", took)
	}
}

func TestEveryRouteChecksItsToken(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	document := must(openapi3.NewLoader().LoadFromFile("../../../adapters/httpapi/openapi.yaml"))(t)
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			url := strings.NewReplacer("{", "", "}", "").Replace(path)
			r.expect(method, url, "", "{}", 401, "")
			r.expect(method, url, "wrong", "{}", 401, "")
			if operation.Responses.Status(http.StatusForbidden) != nil {
				r.expect(method, url, sendToken, "{}", 403, "HARU_ADMIN_TOKEN")
			}
			if status, _ := r.call(method, "http://"+r.env.PublicAddr+"/"+url, adminToken, ""); status != http.StatusNotFound {
				t.Errorf("the public listener answers %s %s with %d", method, url, status)
			}
		}
	}
	for _, path := range []string{"/", "/metrics", "/healthz", "/queues/", "/api/v2/health", "/api/admin/scheduler/settings"} {
		r.expect("GET", "http://"+r.env.PublicAddr+path, adminToken, "", 404, "")
	}
}

func TestSignals(t *testing.T) {
	r := newRig(t, setup{at: saturday, sender: "daily_limit: 7"})
	env := r.env
	database, redis := must(faultproxy.Start(env.DatabaseURL))(t), must(faultproxy.Start(env.RedisURL))(t)
	t.Cleanup(database.Close)
	t.Cleanup(redis.Close)
	env.HTTPAddr, env.DatabaseURL, env.RedisURL = freeAddr(t), database.URL(), redis.URL()
	r.start(env, (*app.App).RunWorker)
	worker := "http://" + env.HTTPAddr
	r.awaitHold(r.send("a", 3, email.Message{}), "Saturday", monday)
	r.send("b", 2, email.Message{Class: email.Transactional})
	r.eachArrivedOnce(2)

	for url, lines := range map[string][]string{
		worker + "/metrics": {
			`haru_mail_outcomes_total{outcome="sent",transport="relay"} 2`, `haru_mail_deferrals_total{reason="window"} 1`,
			`haru_mail_send_seconds_count{transport="relay"} 2`,
		},
		"/metrics": {
			`haru_mail_backlog{calendar="KR",class="business",held="window",sender="default"} 3`, `haru_mail_backlog_ready 0`,
			`haru_mail_backlog_age_seconds{`, `haru_mail_daily_limit{name="default",scope="sender"} 7`,
			`haru_schedule_enabled{schedule="purge"} 0`, `asynq_tasks_enqueued_total{queue="haru-deliver",state="scheduled"} 1`,
		},
	} {
		for _, line := range lines {
			testenv.Eventually(t, line, func() bool { _, text := r.call("GET", url, "", ""); return strings.Contains(text, line) })
		}
	}
	for name, link := range map[string]*faultproxy.Proxy{"PostgreSQL": database, "Redis": redis} {
		testenv.Eventually(t, "ready", func() bool { status, _ := r.call("GET", worker+"/readyz", "", ""); return status == 200 })
		link.Set(faultproxy.Fault{Refuse: true})
		link.Cut()
		r.expect("GET", worker+"/readyz", "", "", 503, name)
		r.expect("GET", worker+"/healthz", "", "", 200, "ok")
		link.Set(faultproxy.Fault{})
	}
}
