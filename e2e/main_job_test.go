package e2e_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/internal/testenv"
)

func TestTheMainJobOnTwoSchedulersAndThreeWorkers(t *testing.T) {
	t.Parallel()
	_, redisURL := testenv.Redis(t)
	c := newCluster(t, redisURL)
	c.write("schedules/purge/config.json", `{"enabled": true, "cron": "* * * * *"}`)
	c.write("schedules/digest/config.json",
		`{"job": "email", "cron": "* * * * *", "message": {"to": "team@example.com", "subject": "요약", "text": "본문"}}`)
	c.start("scheduler", "scheduler", "worker", "worker", "worker")

	c.enqueue("held", 1, `, "calendar": "shut"`)
	c.await(`SELECT count(*) FROM haru.messages WHERE reason LIKE '%closed%'`, 1)
	held := strconv.Itoa(c.count(`SELECT id FROM haru.messages WHERE key = 'held'`))
	c.haru(true, []string{"mail", "show", held}, "queued", "calendar shut is closed")
	c.haru(true, []string{"mail", "list", "--status", "queued"}, "held0@example.com")

	c.enqueue("capped", 100, `, "sender": "capped"`)
	c.enqueue("task", 500, "")
	c.enqueue("task", 500, "")
	c.sentOnce("task", 500)

	send := func(rows string) []string {
		return []string{"send", c.write("people.csv", "email,name\n"+rows), "--template", "news", "--subject", "{{.name}}님께"}
	}
	c.haru(false, send("csv1@example.com,김하나\nnobody,이두리\n"), "3")
	c.sentOnce("csv", 0)
	for range 2 {
		c.haru(true, send("csv1@example.com,김하나\ncsv2@example.com,이두리\n"))
	}
	c.sentOnce("csv", 2)

	// A deploy in the middle of a backlog.
	c.enqueue("deploy", 2000, "")
	testenv.Eventually(t, "the backlog moves", func() bool { return c.relay.Count() > 700 })
	logs := c.terminate(c.pods[2]) + c.terminate(c.pods[3])
	c.pods = append(c.pods[:2], c.pods[4])
	c.start("worker", "worker")
	c.sentOnce("deploy", 2000)

	// Both replicas fire the coming tick, and it runs once.
	tick := time.Now().Truncate(time.Minute).Add(time.Minute)
	if c.count(`SELECT count(DISTINCT schedule_id) FROM haru.runs WHERE status = 'ok' AND schedule_id IN ('purge', 'digest')`) < 2 {
		time.Sleep(time.Until(tick))
	}
	c.await(`SELECT count(DISTINCT schedule_id) FROM haru.runs WHERE status = 'ok' AND schedule_id IN ('purge', 'digest')`, 2)
	c.await(`SELECT count(*) FROM products`, 5000)
	testenv.Eventually(t, "each tick of the digest has sent one mail", func() bool {
		return c.count(`SELECT (SELECT count(*) FROM haru.messages WHERE recipient = 'team@example.com' AND status = 'sent')
			- (SELECT count(DISTINCT date_trunc('minute', scheduled_at)) FROM haru.runs WHERE schedule_id = 'digest')`) == 0
	})

	for _, p := range c.pods {
		logs += c.terminate(p)
	}
	c.await(`SELECT count(*) - count(DISTINCT (schedule_id, date_trunc('minute', scheduled_at))) FROM haru.runs`, 0)
	c.await(`SELECT count(*) FROM haru.messages WHERE status NOT IN ('sent', 'queued')`, 0)
	c.sentOnce("capped", 30)
	c.sentOnce("held", 0)
	if !strings.Contains(logs, `"job":"product_permanent_delete"`) {
		t.Error("the logs lack the purge's line")
	}
}

func TestAWrongSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "redis://127.0.0.1:1")
	c.write("schedules/purge/config.json", `{"retension_days": 7}`)
	for _, program := range []string{"worker", "scheduler"} {
		output, err := c.command(program).CombinedOutput()
		for _, text := range []string{"schedules/purge/config.json", "retension_days", "retention_days"} {
			if err == nil || !strings.Contains(string(output), text) {
				t.Errorf("%s ended with %v and did not name %s: %s", program, err, text, output)
			}
		}
	}
}
