package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// The slow scripts both execute the job trim, so only its lock keeps them apart.
// The size of a batch tells the table's trigger which of them is deleting.
const (
	slowA, slowABatch = "slow-a", 2
	slowB, slowBBatch = "slow-b", 3
	// slowRows is trim's max_rows, which both sizes divide.
	slowRows = 30

	purge    = "purge"
	tickMail = "tick-mail"
	throws   = "throws"

	tickRecipient = "tick" + recipientDomain
)

func scheduleNames() []string { return []string{purge, tickMail, slowA, slowB, throws} }

func scripts() map[string]string {
	slow := func(batch int) string {
		return fmt.Sprintf("container.getComponent('trim').batchSize(%d).execute()", batch)
	}
	return map[string]string{slowA: slow(slowABatch), slowB: slow(slowBBatch), throws: "throw new Error('on purpose')"}
}

// expiredRows is how many rows the purge has to delete.
func (p plan) expiredRows() int { return 4 * p.stayingRows() }

// noonZone is a zone in which it is about noon, so that the day of the limits does not turn.
func noonZone(now time.Time) *time.Location {
	east := 12 - now.UTC().Hour()
	return time.FixedZone(fmt.Sprintf("Etc/GMT%+d", -east), east*3600)
}

func writeSettings(dir string, p plan, l limits, relayURL string) error {
	zone := noonZone(time.Now())
	yaml := fmt.Sprintf(`timezone: %[1]s
public_url: https://haru.example.com
calendars:
  office: {timezone: %[1]s, workdays: [mon, tue, wed, thu, fri, sat, sun], hours: "00:00-%[2]s"}
transports:
  relay: {smtp: %[3]q, connections: %[4]d, timeout: %[5]s}
senders:
`, zone, l.windowCloses.In(zone).Format("15:04"), relayURL, connections, relayTimeout)
	for sender, extra := range map[string]string{
		shop: "calendar: none", news: "calendar: none, concurrency: 12", office: "calendar: office", capped: "calendar: none",
	} {
		if limit, limited := l.perDay[sender]; limited {
			extra += fmt.Sprintf(", daily_limit: %d", limit)
		}
		yaml += fmt.Sprintf("  %s: {from: %[1]s@example.com, rate: %d/s, %s}\n", sender, l.perSecond[sender], extra)
	}
	// The purge takes some three fifths of the load's time, so that most faults find it running.
	batch := max(1, int(float64(p.expiredRows())/(2.2*p.load.Seconds())))
	for name, content := range map[string]string{
		"haru.yaml":                   yaml,
		"templates/email/order.html":  "<p>Order {{.order}} has been shipped.</p>",
		"schedules/purge/config.json": fmt.Sprintf(`{"enabled": true, "cron": "* * * * *", "batch_size": %d, "pause": "250ms", "max_duration": "12h"}`, batch),
		"schedules/trim/config.json":  fmt.Sprintf(`{"job": "purge", "enabled": true, "cron": "0 0 1 1 *", "table": "carts", "pause": "300ms", "max_rows": %d}`, slowRows),
		"schedules/tick-mail/config.json": fmt.Sprintf(`{"job": "email", "cron": "* * * * *", "message":
			{"to": %q, "sender": %q, "subject": "Tick", "text": "A minute has passed."}}`, tickRecipient, shop),
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// tablesSQL makes the user's tables. Of every five products, four are expired, and the
// fifth is live or an hour short of its retention. A trigger notes each committed deletion.
func tablesSQL(p plan) string {
	return fmt.Sprintf(`
		CREATE TABLE products (id bigint PRIMARY KEY, must_stay boolean NOT NULL, deleted_at timestamptz);
		INSERT INTO products SELECT n, n %% 5 = 0,
			CASE WHEN n %% 10 = 0 THEN NULL WHEN n %% 5 = 0 THEN now() - interval '167 hours' + interval '%d seconds'
			     ELSE now() - interval '169 hours' END
		FROM generate_series(1, %d) n;
		CREATE TABLE carts (id bigint PRIMARY KEY, deleted_at timestamptz);
		INSERT INTO carts SELECT n, now() - interval '30 days' FROM generate_series(1, 50000) n;

		CREATE TABLE deletions (from_table text NOT NULL, at timestamptz NOT NULL, rows integer NOT NULL);
		CREATE FUNCTION note_deletion() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO deletions SELECT TG_TABLE_NAME, clock_timestamp(), count(*) FROM gone HAVING count(*) > 0;
			RETURN NULL;
		END $$;
		CREATE TRIGGER note AFTER DELETE ON products REFERENCING OLD TABLE AS gone EXECUTE FUNCTION note_deletion();
		CREATE TRIGGER note AFTER DELETE ON carts REFERENCING OLD TABLE AS gone EXECUTE FUNCTION note_deletion();
		ANALYZE products, carts`, int(p.load.Seconds()), p.expiredRows()+p.stayingRows())
}

func (p plan) stayingRows() int { return p.mails / 2 }
