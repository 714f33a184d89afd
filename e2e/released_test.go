package e2e_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/haru/haru/internal/testenv"
)

var release = flag.String("release", "", "first write testdata/VERSION.sql from these binaries")

func TestTheDatabaseOfEachReleaseOpens(t *testing.T) {
	t.Parallel()
	if *release != "" {
		releasedSite(t).record(filepath.Join("testdata", *release+".sql"))
	}
	dumps, err := filepath.Glob("testdata/*.sql")
	if err != nil || len(dumps) == 0 {
		t.Fatal("no database in testdata", err)
	}
	for _, dump := range dumps {
		t.Run(filepath.Base(dump), func(t *testing.T) { releasedSite(t).reopen(dump) })
	}
}

// releasedSite runs its jobs by hand only, so that nothing is pruned however old the data grows.
func releasedSite(t *testing.T) *cluster {
	_, redisURL := testenv.Redis(t)
	c := newCluster(t, redisURL)
	c.write("schedules/purge/config.json", `{"enabled": true, "cron": ""}`)
	c.write("schedules/dormancy/config.json", `{"enabled": true, "cron": "", "sender": "capped", "warning_days": [30]}`)
	c.write("schedules/mail-history/config.json", `{"enabled": false}`)
	c.write("schedules/run-history/config.json", `{"enabled": false}`)
	return c
}

// storedMail has content of each kind that the record keeps apart: literal, templated, and large.
func storedMail(prefix string) string {
	return fmt.Sprintf(`{"messages": [
		{"key": "text", "to": "김하나 <%[1]s1@example.com>", "subject": "안내", "text": "stored text", "headers": {"X-Order": "1042"}},
		{"key": "template", "to": "%[1]s2@example.com", "subject": "안내", "template": "news", "data": {"name": "Stored", "n": 1.50}},
		{"key": "large", "to": "%[1]s3@example.com", "subject": "안내", "text": "t", "attachments": [{"filename": "stored.bin", "content": %q}]}
	]}`, prefix, strings.Repeat("aGFy", 1600))
}

func (c *cluster) record(dump string) {
	c.db.MustExec(`
		DELETE FROM products WHERE id > 9;
		CREATE TABLE accounts (id bigint PRIMARY KEY, email text, status text, created_at timestamptz, last_login_at timestamptz);
		INSERT INTO accounts VALUES (1, 'idle@example.com', 'active', '2020-01-01', '2020-01-01')`)
	c.start("scheduler", "worker")
	c.haru(true, []string{"suppress", "add", "suppressed@example.com"})
	c.haru(true, []string{"calendar", "close", "KR", "2049-08-03"})
	c.haru(true, []string{"schedule", "run", "purge"})
	c.haru(true, []string{"schedule", "run", "dormancy"})
	c.post("/api/admin/scheduler/setting", http.StatusOK, `{"name": "Made by API", "target": "all", "sort_order": 0, "available": true,
		"script_type": "javascript", "script_data": "return 6 * 7", "job_logging": true}`)
	c.post("/api/v1/emails", http.StatusAccepted, storedMail("sent"))
	c.db.MustExec(`SELECT haru.send_email('{"to": "refused@example.com"}')`)
	c.await(`SELECT count(*) FROM haru.messages WHERE status IN ('sent', 'failed')`, 5)
	c.haru(true, []string{"mail", "pause", "default"})
	c.post("/api/v1/emails", http.StatusAccepted, storedMail("waiting"))
	c.post("/api/v1/emails", http.StatusAccepted, `{"to": "suppressed@example.com", "subject": "s", "text": "t"}`)
	c.endQuietly()
	c.db.MustExec(`SELECT haru.send_email('{"to": "inbox@example.com", "subject": "s", "text": "t"}')`)

	text, err := exec.Command("pg_dump", "--inserts", "--no-owner", c.databaseURL).Output()
	c.check(err)
	// Comments, empty lines and psql's own commands.
	text = regexp.MustCompile(`(?m)^(--.*|\\.*)?\n`).ReplaceAll(text, nil)
	host, err := os.Hostname()
	c.check(err)
	anywhere := strings.NewReplacer(" on "+host+"'", " on pod'", "'"+host+":", "'pod:")
	c.check(os.WriteFile(dump, []byte(anywhere.Replace(string(text))), 0o600))
}

func (c *cluster) reopen(dump string) {
	text, err := os.ReadFile(dump)
	c.check(err)
	c.db.MustExec(`DROP TABLE products;` + string(text) + `RESET ALL`)
	c.start("scheduler", "worker")

	c.haru(true, []string{"mail", "show", "sent2@example.com"}, "sent", "Stored")
	c.haru(true, []string{"mail", "list", "--status", "failed"}, "refused@example.com")
	c.haru(true, []string{"mail", "status"}, "paused")
	c.haru(true, []string{"window", "--calendar", "KR", "--at", "2049-08-03T12:00:00+09:00"}, "2049-08-04")
	c.haru(true, []string{"schedule", "history", "purge"}, "ok")
	var madeByAPI string
	c.check(c.db.Get(&madeByAPI, `SELECT id FROM haru.schedules WHERE name = 'Made by API'`))
	c.haru(true, []string{"schedule", "run", madeByAPI}, "42")

	// Stored keys tell a repeat from other content, and the account is not warned again.
	c.post("/api/v1/emails", http.StatusAccepted, storedMail("sent"))
	c.post("/api/v1/emails", http.StatusConflict, `{"key": "text", "to": "sent1@example.com", "subject": "other", "text": "t"}`)
	c.haru(true, []string{"schedule", "run", "dormancy"})
	c.await(`SELECT count(*) FROM haru.messages WHERE recipient LIKE 'sent%' OR recipient = 'idle@example.com'`, 4)

	c.haru(true, []string{"mail", "resume", "default"})
	c.sentOnce("waiting", 3)
	c.sentOnce("inbox", 1)
	c.await(`SELECT count(*) FROM haru.messages WHERE status = 'skipped'`, 1)
	var arrived strings.Builder
	for _, mail := range c.relay.Mails() {
		arrived.Write(mail.Data)
	}
	for _, part := range []string{"X-Order: 1042", "stored.bin", strings.Repeat("aGFy", 19)} {
		if !strings.Contains(arrived.String(), part) {
			c.Errorf("the mail that waited lacks %q", part)
		}
	}
	c.endQuietly()
}
