// Package client hands mail to haru from another Go service: through Redis with [Send], or as part of the
// service's own PostgreSQL transaction with [SendSQL] and [SendPgx].
//
// A nil error means that haru will see the messages, not that it has accepted them: it checks addresses,
// senders and templates later. Give each message a Key, so that a call can be repeated after an error.
package client

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hibiken/asynq"
)

const (
	// TaskType and Queue are where haru's workers look for mail in Redis.
	TaskType = "email:send"
	Queue    = "haru"
	// MaxMails is the most recipients that one call takes, over all its messages.
	MaxMails = 10_000
	// MaxPayloadBytes is the most that one call's messages may come to in JSON.
	MaxPayloadBytes = 32 << 20

	sendStatement = "SELECT haru.send_email($1::jsonb)"
)

// ErrInvalid is wrapped by the error for messages that were refused before any server was asked.
// The caller's transaction is then still usable.
var ErrInvalid = errors.New("haru: invalid message")

// Send enqueues the messages as one task. With no messages it does nothing.
// For a go-redis client, make queue with asynq.NewClientFromRedisClient.
func Send(ctx context.Context, queue *asynq.Client, messages ...Message) error {
	return hand(messages, func(payload string) error {
		_, err := queue.EnqueueContext(ctx, asynq.NewTask(TaskType, []byte(payload)), asynq.Queue(Queue))
		return err
	})
}

// SQLTx is a *sql.Tx, *sql.DB or *sql.Conn, or their sqlx forms.
type SQLTx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// SendSQL adds the messages to a database/sql transaction: they are sent if and only if it commits.
func SendSQL(ctx context.Context, tx SQLTx, messages ...Message) error {
	return hand(messages, func(payload string) error {
		_, err := tx.ExecContext(ctx, sendStatement, payload)
		return err
	})
}

// PgxTx is a pgx.Tx, *pgx.Conn or *pgxpool.Pool. Tag is inferred; it keeps pgx out of this package's imports.
type PgxTx[Tag any] interface {
	Exec(ctx context.Context, query string, args ...any) (Tag, error)
}

// SendPgx adds the messages to a pgx transaction: they are sent if and only if it commits.
func SendPgx[Tag any](ctx context.Context, tx PgxTx[Tag], messages ...Message) error {
	return hand(messages, func(payload string) error {
		_, err := tx.Exec(ctx, sendStatement, payload)
		return err
	})
}

func hand(messages []Message, over func(payload string) error) error {
	if len(messages) == 0 {
		return nil
	}
	payload, err := encode(messages)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := over(payload); err != nil {
		return fmt.Errorf("haru: hand over mail: %w", err)
	}
	return nil
}

func encode(messages []Message) (string, error) {
	mails := 0
	for i, message := range messages {
		if len(message.To) == 0 {
			return "", fmt.Errorf("messages[%d] has no recipient; set To", i)
		}
		mails += len(message.To)
	}
	if mails > MaxMails {
		return "", fmt.Errorf("%d recipients in one call; send at most %d at a time", mails, MaxMails)
	}
	var payload strings.Builder
	encoder := json.NewEncoder(&payload)
	// Escaping would make each < and > of an HTML body six bytes long.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string][]Message{"messages": messages}); err != nil {
		return "", err
	}
	if payload.Len() > MaxPayloadBytes {
		return "", fmt.Errorf("the messages are larger than %d MiB; send fewer at a time", MaxPayloadBytes>>20)
	}
	// PostgreSQL refuses this character in jsonb, and would abort the caller's transaction over it.
	if strings.Contains(strings.ReplaceAll(payload.String(), `\\`, ""), `\u0000`) {
		return "", errors.New("a text holds a NUL character; remove it")
	}
	return payload.String(), nil
}
