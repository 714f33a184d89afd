package client_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/jackc/pgx/v5"
	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/client"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/email"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func fullMessage() client.Message {
	at := time.Date(2027, 1, 8, 15, 0, 0, 0, time.UTC)
	return client.Message{
		Key: "order-1042", To: []string{"kim@example.com", "lee@example.com"}, Subject: "배송 {{.name}}", Template: "order/shipped",
		Data: map[string]any{"name": "김'); --", "path": `C:\u0000`}, Text: "text", HTML: "<b>html</b>",
		Sender: "shop", Class: client.Bulk, Calendar: "US", SendAt: at, ExpiresAt: at.Add(time.Hour), OnUnknown: client.ResendUnknown,
		ReplyTo: "help@example.com", Headers: map[string]string{"X-Order": "1042"},
		Attachments: []client.Attachment{{Filename: "a.bin", ContentType: "application/octet-stream", Content: []byte{0, 255}}},
	}
}

// checkPayload passes the payload through the server's own type, so that a field it does not know would be lost.
func checkPayload(t *testing.T, payload []byte, want ...client.Message) {
	t.Helper()
	var batch struct{ Messages []email.Message }
	if err := json.Unmarshal(payload, &batch); err != nil {
		t.Fatal(err)
	}
	understood, err := json.Marshal(batch.Messages)
	if err != nil {
		t.Fatal(err)
	}
	var got []client.Message
	if err := json.Unmarshal(understood, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func jsonTags[T any]() []string {
	var tags []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if tag := field.Tag.Get("json"); !field.Anonymous && tag != "-" {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	return tags
}

func TestTypesMirrorTheServers(t *testing.T) {
	for _, pair := range [][2]any{
		{jsonTags[client.Message](), jsonTags[email.Message]()},
		{jsonTags[client.Attachment](), jsonTags[email.Attachment]()},
		{email.Class(client.Transactional), email.Transactional},
		{email.Class(client.Business), email.Business},
		{email.Class(client.Bulk), email.Bulk},
		{email.Class(client.Marketing), email.Marketing},
		{email.UnknownPolicy(client.HoldUnknown), email.HoldUnknown},
		{email.UnknownPolicy(client.ResendUnknown), email.ResendUnknown},
		{client.MaxMails, email.MaxBatch},
		{client.MaxPayloadBytes, email.MaxPayloadBytes},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("the client has %v, the server %v", pair[0], pair[1])
		}
	}
}

func TestSendEnqueuesOneTask(t *testing.T) {
	t.Parallel()
	redis, _ := testenv.Redis(t)
	queue := asynq.NewClientFromRedisClient(redis)
	messages := []client.Message{fullMessage(), {To: []string{"park@example.com"}}}
	if err := errors.Join(client.Send(t.Context(), queue), client.Send(t.Context(), queue, messages...)); err != nil {
		t.Fatal(err)
	}
	tasks, err := asynq.NewInspectorFromRedisClient(redis).ListPendingTasks("haru")
	if err != nil || len(tasks) != 1 || tasks[0].Type != "email:send" {
		t.Fatalf("got %v, %v", tasks, err)
	}
	checkPayload(t, tasks[0].Payload, messages...)
}

func checkInbox(t *testing.T, db *sqlx.DB, want client.Message) {
	t.Helper()
	var payloads []string
	if err := db.Select(&payloads, "SELECT payload::text FROM haru.inbox"); err != nil || len(payloads) != 1 {
		t.Fatalf("the inbox has %v, %v", payloads, err)
	}
	checkPayload(t, []byte(payloads[0]), want)
}

func TestSendSQLFollowsTheTransaction(t *testing.T) {
	t.Parallel()
	db, _ := testenv.Postgres(t)
	for _, end := range []func(*sqlx.Tx) error{(*sqlx.Tx).Rollback, (*sqlx.Tx).Commit} {
		tx := db.MustBegin()
		if err := errors.Join(client.SendSQL(t.Context(), tx, fullMessage()), end(tx)); err != nil {
			t.Fatal(err)
		}
	}
	checkInbox(t, db, fullMessage())
}

func TestSendPgxFollowsTheTransaction(t *testing.T) {
	t.Parallel()
	db, url := testenv.Postgres(t)
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	for _, outcome := range []error{errors.New("roll back"), nil} {
		err := pgx.BeginFunc(t.Context(), conn, func(tx pgx.Tx) error {
			if err := client.SendPgx(t.Context(), tx, fullMessage()); err != nil {
				return err
			}
			return outcome
		})
		if !errors.Is(err, outcome) {
			t.Fatal(err)
		}
	}
	checkInbox(t, db, fullMessage())
}

func TestARefusedMessageLeavesTheTransactionUsable(t *testing.T) {
	t.Parallel()
	db, _ := testenv.Postgres(t)
	tx, to := db.MustBegin(), []string{"kim@example.com"}
	for want, message := range map[string]client.Message{
		"no recipient":     {},
		"at most 10000":    {To: slices.Repeat(to, client.MaxMails+1)},
		"larger than 32":   {To: to, Text: strings.Repeat("x", client.MaxPayloadBytes)},
		"NUL":              {To: to, Text: "\\\x00"},
		"unsupported type": {To: to, Data: map[string]any{"a": func() {}}},
	} {
		if err := client.SendSQL(t.Context(), tx, message); !errors.Is(err, client.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := errors.Join(client.SendSQL(t.Context(), tx, fullMessage()), tx.Commit()); err != nil {
		t.Fatal(err)
	}
	checkInbox(t, db, fullMessage())
}
