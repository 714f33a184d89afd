package main

import (
	"context"
	"errors"
	htmltemplate "html/template"
	"os"
	"strings"
	"text/template"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	gomail "github.com/wneessen/go-mail"

	"github.com/haru/haru/bench/workload"
)

// mailer does the job for one mail: limits, claim, render, send, record. bullmq/worker.js does the same.
type mailer struct {
	redis         *redis.Client
	limits        *redis.Script
	db            *pgxpool.Pool
	claim, record string
	relay         *relay
	subject       *template.Template
	body          *htmltemplate.Template
}

func newMailer(ctx context.Context) (*mailer, error) {
	redisOptions, redisErr := redis.ParseURL(os.Getenv("REDIS_URL"))
	// pgx prepares each statement once per connection.
	db, dbErr := pgxpool.New(ctx, os.Getenv("DATABASE_URL")+"&pool_max_conns=32")
	relay, relayErr := newRelay(os.Getenv("SMTP_ADDR"), os.Getenv("SMTP_CONNECTIONS"))
	subject, subjectErr := template.New("subject").Parse(workload.Subject)
	body, bodyErr := htmltemplate.New("body").Parse(workload.HTML)
	if err := errors.Join(redisErr, dbErr, relayErr, subjectErr, bodyErr); err != nil {
		return nil, err
	}
	return &mailer{
		redis: redis.NewClient(redisOptions), limits: redis.NewScript(os.Getenv("LIMITS_SCRIPT")),
		db: db, claim: os.Getenv("CLAIM_SQL"), record: os.Getenv("RECORD_SQL"), relay: relay, subject: subject, body: body,
	}, nil
}

func (m *mailer) deliver(ctx context.Context, mail workload.Mail) error {
	granted, err := m.limits.Run(ctx, m.redis, []string{"throttle", "daily:" + time.Now().Format(time.DateOnly)}).Int()
	if err != nil {
		return err
	}
	if granted == 0 {
		return errors.New("over a limit")
	}
	if claimed, err := m.db.Exec(ctx, m.claim, mail.Key, mail.To); err != nil || claimed.RowsAffected() == 0 {
		return err
	}
	message, err := m.render(mail)
	if err != nil {
		return err
	}
	if err := m.relay.send(ctx, message); err != nil {
		return err
	}
	_, err = m.db.Exec(ctx, m.record, mail.Key)
	return err
}

func (m *mailer) render(mail workload.Mail) (*gomail.Msg, error) {
	data := map[string]string{"name": mail.Data.Name, "order": mail.Data.Order, "item": mail.Data.Item, "total": mail.Data.Total}
	var subject strings.Builder
	// Base64 is quicker to write than the default, quoted-printable.
	message := gomail.NewMsg(gomail.WithEncoding(gomail.EncodingB64), gomail.WithNoDefaultUserAgent())
	err := errors.Join(m.subject.Execute(&subject, data), message.SetBodyHTMLTemplate(m.body, data),
		message.FromFormat(workload.FromName, workload.FromAddress), message.To(mail.To))
	message.Subject(subject.String())
	message.SetMessageIDWithValue(mail.Key + "@example.com")
	return message, err
}
