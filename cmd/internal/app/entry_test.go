package app_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-message/mail"
	"github.com/hibiken/asynq"

	"github.com/haru/haru/client"
	"github.com/haru/haru/internal/faultproxy"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

// parsed is a mail as a mail program reads it. Parts are keyed by content type or file name.
type parsed struct {
	*mail.Header
	parts map[string]string
}

func parse(t *testing.T, raw testrelay.Mail) parsed {
	t.Helper()
	reader := must(mail.CreateReader(bytes.NewReader(raw.Data)))(t)
	p := parsed{&reader.Header, map[string]string{}}
	for {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return p
		}
		name, _, _ := strings.Cut(must(part, err)(t).Header.Get("Content-Type"), ";")
		if attached, ok := part.Header.(*mail.AttachmentHeader); ok {
			name = must(attached.Filename())(t)
		}
		p.parts[name] = string(must(io.ReadAll(part.Body))(t))
	}
}

func (r *rig) call(method, url, token, body string) (status int, answer string) {
	r.t.Helper()
	if strings.HasPrefix(url, "/") {
		url = "http://" + r.env.HTTPAddr + url
	}
	request := must(http.NewRequest(method, url, strings.NewReader(body)))(r.t)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response := must(http.DefaultClient.Do(request))(r.t)
	defer response.Body.Close()
	answer = string(must(io.ReadAll(response.Body))(r.t))
	r.holdToDescription(request, body, response, answer)
	return response.StatusCode, answer
}

func (r *rig) drained() {
	r.t.Helper()
	testenv.Eventually(r.t, "the queue and the inbox are empty", func() bool {
		info, err := r.inspector().GetQueueInfo("haru")
		return (err != nil || info.Pending+info.Active+info.Retry == 0) && r.count(`SELECT count(*) FROM haru.inbox`) == 0
	})
}

func TestOneKeyThroughEveryEntryPointIsOneMail(t *testing.T) {
	r := newRig(t, setup{at: friday})
	r.workers(2)
	const payload = `{"key": "order-1", "to": "kim@example.com", "subject": "s", "template": "hello", "data": {"zip": 12345678901234567890, "name": "<김>"}}`
	r.enqueue(payload)
	status, _ := r.call("POST", "/api/v1/emails", sendToken, strings.Replace(payload, "kim@", "KIM@", 1))
	equal(t, "status", status, http.StatusAccepted)
	must(r.db.Exec(`SELECT haru.send_email($1::jsonb)`, payload))(t)

	message := client.Message{Key: "order-1", To: []string{"kim@example.com"}, Subject: "s", Template: "hello",
		Data: map[string]any{"name": "<김>", "zip": json.Number("12345678901234567890")}}
	r.check(client.Send(t.Context(), asynq.NewClientFromRedisClient(r.redis), message))
	tx := must(r.db.Begin())(t)
	message.Key = "rolled-back"
	r.check(client.SendSQL(t.Context(), tx, message))
	r.check(tx.Rollback())

	r.drained()
	r.eachArrivedOnce(1)
	equal(t, "rows", r.count(`SELECT count(*) FROM haru.messages`), 1)
	equal(t, "archived", must(r.inspector().GetQueueInfo("haru"))(t).Archived, 0)
}

func TestSQLCallersNeedOnlyExecuteAndSeeTheirRefusals(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 1"})
	must(r.db.Exec(`CREATE ROLE shop; GRANT EXECUTE ON FUNCTION haru.send_email(jsonb) TO shop; CREATE ROLE stranger`))(t)
	for role, statement := range map[string]string{"shop": `SELECT * FROM haru.messages`, "stranger": `SELECT haru.send_email('{}')`} {
		if _, err := r.db.Exec(`SET LOCAL ROLE ` + role + `;` + statement); err == nil || !strings.Contains(err.Error(), "permission denied") {
			t.Errorf("%s: %s: %v", role, statement, err)
		}
	}
	must(r.db.Exec(`SET LOCAL ROLE shop;
		SELECT haru.send_email(jsonb_build_object('to', 'a' || n || '@example.com', 'subject', 's', 'text', 't')) FROM generate_series(0, 49) n;
		SELECT haru.send_email('{"key": "k", "to": "kim@example.com", "subject": "s", "template": "missing"}')`))(t)
	r.worker()
	r.eachArrivedOnce(50)
	for i, to := range r.arrivals() {
		equal(t, "arrival", to, address("a", i))
	}
	r.await(1, email.Failed)
	contains(t, "reason", must(r.Desk.List(t.Context(), email.Filter{Key: "k"}, 0, 1))(t)[0].Reason, "missing")

	must(r.db.Exec(`SELECT haru.send_email('{"key": "k", "to": "kim@example.com", "subject": "s", "text": "mended"}')`))(t)
	r.eachArrivedOnce(51)
}

func TestABadMessageHarmsNoOther(t *testing.T) {
	r := newRig(t, setup{at: friday})
	for i := range 100 {
		r.enqueue(fmt.Sprintf(`{"to": %q, "subject": "s", "text": "t\u0000"}`, address("a", i)), asynq.MaxRetry(0))
		if i == 50 {
			r.enqueue(`{"to": "x@example.com", "subject": "s", "text": "t", "key": "\u0000"}`, asynq.TaskID("key"))
			r.enqueue(`not json`, asynq.TaskID("json"))
			r.enqueue(`{"messages": [{"to": "b@example.com", "subject": "s", "text": "t"}, {"to": ["c@example.com", "nobody"], "subject": "s", "text": "t"},
				{"to": "d@example.com", "subject": "s", "template": "hello"}]}`, asynq.TaskID("batch"))
		}
	}
	r.worker()
	r.drained()
	r.eachArrivedOnce(102)
	r.await(1, email.Failed)
	contains(t, "the missing variable", must(r.Desk.List(t.Context(), email.Filter{Status: email.Failed}, 0, 1))(t)[0].Reason, "name")
	r.sweeps(4)
	for id, reason := range map[string]string{"key": "key: must be one line", "json": "not JSON", "batch": "messages[1].to[1]: not a mail address"} {
		task := must(r.inspector().GetTaskInfo("haru", id))(t)
		equal(t, id, task.State, asynq.TaskStateArchived)
		contains(t, id, task.LastErr, reason)
	}
}

func TestATaskArchivedDuringAnOutageIsTakenBack(t *testing.T) {
	r := newRig(t, setup{at: friday})
	byHand := r.enqueue(`{"to": "stopped@example.com", "subject": "s", "text": "t"}`)
	r.check(r.inspector().ArchiveTask("haru", byHand.ID))
	database, _ := r.workerBehind()
	database.Set(faultproxy.Fault{Refuse: true})
	database.Cut()
	r.enqueue(`{"to": "waits@example.com", "subject": "s", "text": "t"}`, asynq.MaxRetry(0))
	r.enqueue(`{"to": "archived@example.com", "subject": "s", "text": "t"}`, asynq.MaxRetry(0), asynq.Timeout(time.Second))
	archived := func() int { return must(r.inspector().GetQueueInfo("haru"))(t).Archived }
	testenv.Eventually(t, "asynq archives the task that timed out", func() bool { return archived() == 2 })
	database.Set(faultproxy.Fault{})
	testenv.Eventually(t, "it leaves the archive", func() bool { return archived() == 1 })
	r.eachArrivedOnce(2)
}

func TestATaskWithoutKeysRepeatsNothingForSomeDays(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "calendar: none"})
	r.worker()
	for i, step := range []struct {
		days int
		text string
		sent int
	}{{0, "t", 1}, {2, "t", 1}, {2, "other", 2}, {4, "t", 3}, {4, "t", 3}} {
		r.clock.Set(kst(friday).AddDate(0, 0, step.days).Add(time.Duration(i) * time.Hour))
		r.enqueue(`{"to": "kim@example.com", "subject": "s", "text": "`+step.text+`"}`, asynq.TaskID("weekly"))
		r.drained()
		r.await(step.sent, email.Sent)
		equal(t, "rows", r.count(`SELECT count(*) FROM haru.messages`), step.sent)
	}
}

func TestBatchesWithTheSameKeysAtOnce(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	var forward, backward []email.Message
	for i := range 3000 {
		message := note(address("a", i))
		message.Key = "k"
		forward, backward = append(forward, message), append([]email.Message{message}, backward...)
	}
	var callers sync.WaitGroup
	for _, batch := range [][]email.Message{forward, backward} {
		callers.Go(func() {
			if receipts, err := r.Acceptor.Send(t.Context(), batch); err != nil || len(receipts) != len(batch) {
				t.Errorf("%d receipts and %v", len(receipts), err)
			}
		})
	}
	callers.Wait()
	r.await(3000, email.Queued)
}

func TestUsersTextStaysText(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 1", relay: testrelay.Options{KeepData: true}})
	r.worker()
	const hostile = "김\r\nBcc: evil@example.com <script>{{.x}}"
	file := bytes.Repeat([]byte{0, 1, 2, 255}, 100_000)
	must(r.Acceptor.Send(t.Context(), []email.Message{
		{To: []string{"김하나 <a@example.com>"}, Content: email.Content{Subject: "{{.name}}", Template: "hello", Data: map[string]any{"name": hostile}}},
		{To: []string{"b@example.com", "c@한국.kr"}, Content: email.Content{
			Subject: hostile, Text: "one\n.\ntwo {{", ReplyTo: "help@example.com", Headers: map[string]string{"X-Order": "1042"},
			Attachments: []email.Attachment{{Filename: "영수증.pdf", Content: file}},
		}},
	}))(t)
	r.eachArrivedOnce(3)
	equal(t, "bodies stored", r.count(`SELECT count(*) FROM haru.bodies`), 1)
	mails := r.relay.Mails()
	for _, raw := range mails {
		got := parse(t, raw)
		equal(t, "Bcc", got.Get("Bcc"), "")
		contains(t, "subject", must(got.Subject())(t), "Bcc: evil@example.com <script>{{.x}}")
	}
	templated, literal := parse(t, mails[0]), parse(t, mails[2])
	equal(t, "name", must(templated.AddressList("To"))(t)[0].Name, "김하나")
	contains(t, "html", templated.parts["text/html"], "&lt;script&gt;{{.x}}님")
	contains(t, "text", literal.parts["text/plain"], "one\r\n.\r\ntwo {{")
	equal(t, "attachment", literal.parts["영수증.pdf"] == string(file), true)
	equal(t, "header", literal.Get("X-Order"), "1042")
	contains(t, "reply-to", literal.Get("Reply-To"), "help@example.com")
	equal(t, "recipient", mails[2].To, "c@xn--3e0b707e.kr")
}

func TestAnExpiryAtTheEndOfTimeIsNone(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	r.expect("POST", "/api/v1/emails", sendToken, `{"to": "a@example.com", "subject": "s", "text": "t", "expires_at": "9999-12-31T23:59:59.9999999Z"}`, 202, "queued")
	r.expect("GET", "/api/v1/emails/1", sendToken, "", 200, "Saturday")
}
