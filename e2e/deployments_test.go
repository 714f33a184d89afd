package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/haru/haru/internal/testenv"
)

// exercise uses every client that haru has: queues, limits, locks, the CLI, metrics and asynqmon.
func (c *cluster) exercise() {
	c.start("scheduler", "worker", "worker")
	c.enqueue("task", 300, "")
	c.db.MustExec(`SELECT haru.send_email('{"to": "sql@example.com", "subject": "s", "text": "t"}')`)
	c.sentOnce("task", 300)
	c.sentOnce("sql", 1)
	c.haru(true, []string{"schedule", "run", "purge"}, "2")
	c.await(`SELECT count(*) FROM products`, 5000)
	c.haru(true, []string{"doctor"})
	for path, text := range map[string]string{"/queues/api/queues": "haru-deliver", "/metrics": `haru_source_up{source="queues"} 1`, "/": "purge"} {
		if status, body := c.get(c.pods[0], path); status != http.StatusOK || !strings.Contains(body, text) {
			c.Errorf("%s: %d %.300s", path, status, body)
		}
	}
}

func (c *cluster) endQuietly() {
	for _, p := range c.pods {
		if log := c.terminate(p); strings.Contains(log, `"level":"ERROR"`) || strings.Contains(log, "NOPERM") {
			c.Error("a pod logged trouble")
		}
	}
}

func TestRedisWithTLSAndAnACLUserAndPgBouncer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, testenv.RedisTLS(t))
	c.databaseURL = testenv.PgBouncer(t, c.databaseURL, 4)
	c.exercise()
	c.endQuietly()
}

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, testenv.RedisCluster(t))
	c.exercise()
	c.endQuietly()
}

func TestRedisSentinelThroughAFailover(t *testing.T) {
	t.Parallel()
	sentinel := testenv.RedisSentinel(t)
	c := newCluster(t, sentinel.URL)
	c.exercise()
	c.enqueue("failover", 2000, "")
	testenv.Eventually(t, "the backlog moves", func() bool { return c.relay.Count() > 400 })
	sentinel.Failover(t)
	c.sentOnce("failover", 2000)
}
