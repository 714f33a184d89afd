package systems

import (
	"slices"

	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/workload"
)

// BareInsert only records mail, as an application would in a table of its own, with the batches
// and clients that haru is given. It checks nothing and sends nothing.
func BareInsert(t *rig.Trial, _ *sink.Sink) (Mailer, error) {
	const table = `CREATE TABLE outbox (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, key text NOT NULL UNIQUE,
		recipient text NOT NULL, subject text NOT NULL, template text NOT NULL, data jsonb NOT NULL,
		status text NOT NULL DEFAULT 'queued', created_at timestamptz NOT NULL DEFAULT now())`
	const insert = `INSERT INTO outbox (key, recipient, subject, template, data)
		SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::jsonb[])`
	type columns struct{ keys, recipients, subjects, templates, data []string }

	pack := func(mails []workload.Mail) (Submit, error) {
		var batches []columns
		for batch := range slices.Chunk(mails, batchSize) {
			var c columns
			for _, mail := range batch {
				c.keys, c.recipients = append(c.keys, mail.Key), append(c.recipients, mail.To)
				c.subjects, c.templates = append(c.subjects, mail.Subject), append(c.templates, mail.Template)
				c.data = append(c.data, string(workload.JSON(mail.Data)))
			}
			batches = append(batches, c)
		}
		return func() error {
			return concurrently(batchClients, batches, func(c columns) error {
				_, err := t.DB.Exec(t.Ctx, insert, c.keys, c.recipients, c.subjects, c.templates, c.data)
				return err
			})
		}, nil
	}
	return Mailer{Pack: pack, Start: func() error { return nil }, Record: Record{rows: "outbox"}}, t.Exec(table)
}
