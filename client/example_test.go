package client_test

import (
	"context"
	"database/sql"
	"log"
	"os"
	"testing"

	"github.com/hibiken/asynq"
	"github.com/jackc/pgx/v5"
	_ "github.com/lib/pq"
	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/client"
	"github.com/haru/haru/internal/testenv"
)

func ExampleSend() {
	options, err := redis.ParseURL(os.Getenv("HARU_REDIS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	connection := redis.NewClient(options)
	defer connection.Close()

	err = client.Send(context.Background(), asynq.NewClientFromRedisClient(connection), client.Message{
		Key:      "order-1042-shipped",
		To:       []string{"kim@example.com"},
		Subject:  "{{.name}}님, 배송이 시작되었습니다",
		Template: "order/shipped",
		Data:     map[string]any{"name": "김하나"},
	})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleSendSQL() {
	ctx := context.Background()
	db, err := sql.Open("postgres", os.Getenv("HARU_DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	// The order is saved here, in the same transaction.
	err = client.SendSQL(ctx, tx, client.Message{
		Key:     "order-1042-paid",
		To:      []string{"kim@example.com"},
		Class:   client.Transactional,
		Subject: "Your receipt",
		Text:    "Thank you for your order.",
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := tx.Commit(); err != nil {
		log.Fatal(err)
	}
}

func ExampleSendPgx() {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, os.Getenv("HARU_DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close(ctx)

	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		return client.SendPgx(ctx, tx,
			client.Message{Key: "invoice-7", To: []string{"kim@example.com"}, Subject: "청구서", Text: "1월 청구서입니다."},
			client.Message{Key: "invoice-8", To: []string{"jo@example.com"}, Calendar: "US", Subject: "Invoice", Text: "Here is January's."},
		)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// The examples need servers, so they run here and not on their own.
func TestExamples(t *testing.T) {
	connection, redisURL := testenv.Redis(t)
	db, databaseURL := testenv.Postgres(t)
	t.Setenv("HARU_REDIS_URL", redisURL)
	t.Setenv("HARU_DATABASE_URL", databaseURL)

	ExampleSend()
	ExampleSendSQL()
	ExampleSendPgx()

	tasks, err := asynq.NewInspectorFromRedisClient(connection).ListPendingTasks(client.Queue)
	if err != nil || len(tasks) != 1 {
		t.Errorf("the queue has %v, %v", tasks, err)
	}
	var messages int
	if err := db.Get(&messages, "SELECT sum(jsonb_array_length(payload::jsonb -> 'messages')) FROM haru.inbox"); err != nil || messages != 3 {
		t.Errorf("the inbox has %d messages, %v", messages, err)
	}
}
