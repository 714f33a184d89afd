package systems

import (
	"bytes"
	_ "embed"
	"fmt"
	"os/exec"

	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/workload"
)

// All peers are given the same script and statements.
const (
	peerTable = `CREATE TABLE sent_mail (key text PRIMARY KEY, recipient text NOT NULL, status text NOT NULL,
		created_at timestamptz NOT NULL DEFAULT now(), finished_at timestamptz) WITH (fillfactor = 70)`
	peerClaim  = `INSERT INTO sent_mail (key, recipient, status) VALUES ($1, $2, 'sending') ON CONFLICT DO NOTHING`
	peerRecord = `UPDATE sent_mail SET status = 'sent', finished_at = now() WHERE key = $1`
)

//go:embed limits.lua
var peerLimits string

// Asynq is a plain asynq worker, tuned for throughput.
func Asynq(t *rig.Trial, s *sink.Sink) (Mailer, error) { return asynqPeer(t, s, "asynq") }

// DefaultAsynq is the same worker with asynq's own settings.
func DefaultAsynq(t *rig.Trial, s *sink.Sink) (Mailer, error) {
	return asynqPeer(t, s, "asynq-default")
}

func asynqPeer(t *rig.Trial, s *sink.Sink, mode string) (Mailer, error) {
	return peer(t, s, t.Peer(), mode, func(mails []workload.Mail) (Submit, error) {
		return enqueue(t, "default", singly(mails)), nil
	})
}

// River is the same job on River.
func River(t *rig.Trial, s *sink.Sink) (Mailer, error) {
	return peer(t, s, t.Peer(), "river", piped(t, s, t.Peer(), "river-fill"))
}

// BullMQ is the same job on BullMQ and nodemailer, which are installed if they are missing.
func BullMQ(t *rig.Trial, s *sink.Sink) (Mailer, error) {
	npm := func(args ...string) error {
		cmd := exec.CommandContext(t.Ctx, "npm", args...)
		cmd.Dir = "bullmq"
		return rig.Run(cmd)
	}
	if npm("ls") != nil {
		if err := npm("install", "--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"); err != nil {
			return Mailer{}, fmt.Errorf("BullMQ needs Node.js 20 or later with npm; install it, or leave it out with -systems: %w", err)
		}
	}
	return peer(t, s, "node", "bullmq/worker.js", piped(t, s, "node", "bullmq/fill.js"))
}

func peer(t *rig.Trial, s *sink.Sink, program, arg string, pack func([]workload.Mail) (Submit, error)) (Mailer, error) {
	return Mailer{
		Pack: pack, Queues: true,
		Start:  func() error { return t.Spawn(rig.Worker, peerEnv(t, s), program, arg) },
		Record: Record{"sent_mail", "key", func(mail workload.Mail) string { return mail.Key }},
	}, t.Exec(peerTable)
}

// piped fills a queue through a program that reads JSON lines.
func piped(t *rig.Trial, s *sink.Sink, program, arg string) func([]workload.Mail) (Submit, error) {
	return func(mails []workload.Mail) (Submit, error) {
		cmd := rig.Command(t.Ctx, peerEnv(t, s), program, arg)
		cmd.Stdin = bytes.NewReader(bytes.Join(singly(mails), []byte("\n")))
		return func() error { return rig.Run(cmd) }, nil
	}
}

func peerEnv(t *rig.Trial, s *sink.Sink) []string {
	return []string{
		"DATABASE_URL=" + t.DatabaseURL, "REDIS_URL=" + t.RedisURL,
		"SMTP_ADDR=" + s.Relay.Addr(), fmt.Sprint("SMTP_CONNECTIONS=", Connections),
		"LIMITS_SCRIPT=" + peerLimits, "CLAIM_SQL=" + peerClaim, "RECORD_SQL=" + peerRecord,
		"SUBJECT=" + workload.Subject, "FROM_NAME=" + workload.FromName, "FROM_ADDRESS=" + workload.FromAddress,
		"NODE_ENV=production",
	}
}
