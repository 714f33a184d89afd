// Package e2e_test drives the built binaries as a user would.
package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testrelay"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const adminToken = "admin-token-for-the-tests"

// cluster is an installation of real processes. Its database starts empty but for the table products.
type cluster struct {
	*testing.T
	db                    *sqlx.DB
	relay                 *testrelay.Relay
	dir                   string
	databaseURL, redisURL string
	pods                  []*pod
}

type pod struct {
	cmd       *exec.Cmd
	addr, log string
}

func newCluster(t *testing.T, redisURL string) *cluster {
	c := &cluster{T: t, dir: t.TempDir(), redisURL: redisURL}
	c.db, c.databaseURL = testenv.EmptyPostgres(t)
	c.db.MustExec(`
		CREATE TABLE products (id bigint PRIMARY KEY, deleted_at timestamptz);
		INSERT INTO products SELECT n, CASE n % 3 WHEN 0 THEN now() - interval '8 days' WHEN 1 THEN now() - interval '6 days' END
		FROM generate_series(1, 7500) n`)
	var err error
	c.relay, err = testrelay.Start(testrelay.Options{StartTLS: true, Username: "haru", Password: "relay-secret", KeepData: true})
	c.check(err)
	t.Cleanup(c.relay.Stop)

	day := func(offset int) string { return time.Now().UTC().AddDate(0, 0, offset).Format(time.DateOnly) }
	c.write("ca.pem", string(c.relay.CA()))
	c.write("templates/email/news.html", "<p>{{.name}}님</p>")
	// The daily limit's day must not turn during the test, so its zone is one where it is about noon.
	c.write("haru.yaml", fmt.Sprintf(`
timezone: Etc/GMT%+d
transports:
  relay: {smtp: %q, tls: required, ca_file: ca.pem, connections: 4}
senders:
  default: {from: 하루 <no-reply@example.com>, calendar: open, rate: 500/s, concurrency: 6}
  capped: {from: capped@example.com, calendar: open, daily_limit: 30}
calendars:
  open: {timezone: UTC, workdays: [mon, tue, wed, thu, fri, sat, sun]}
  shut: {timezone: UTC, workdays: [mon, tue, wed, thu, fri, sat, sun], closed: [%s, %s]}
`, time.Now().UTC().Hour()-12, c.relay.URL(), day(0), day(1)))
	c.write("schedules/purge/config.json", `{"enabled": true}`)
	return c
}

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) write(name, content string) string {
	path := filepath.Join(c.dir, name)
	c.check(os.MkdirAll(filepath.Dir(path), 0o750))
	c.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(testenv.Binaries(c), program), args...)
	cmd.Env = []string{
		"HARU_DATABASE_URL=" + c.databaseURL, "HARU_REDIS_URL=" + c.redisURL, "HARU_CONFIG_DIR=" + c.dir,
		"HARU_ADMIN_TOKEN=" + adminToken, "HARU_DATABASE_CONNECTIONS=6",
	}
	return cmd
}

// start starts all the programs at once, so that they race to migrate.
func (c *cluster) start(programs ...string) {
	for _, program := range programs {
		port, err := localservers.FreePort()
		c.check(err)
		p := &pod{cmd: c.command(program), addr: "127.0.0.1:" + strconv.Itoa(port), log: filepath.Join(c.TempDir(), program+".log")}
		log, err := os.Create(p.log)
		c.check(err)
		p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(p.cmd.Env, "HARU_HTTP_ADDR="+p.addr), log, log
		c.check(p.cmd.Start())
		c.check(log.Close())
		c.Cleanup(func() {
			_ = p.cmd.Process.Kill()
			_ = p.cmd.Wait()
			if text, _ := os.ReadFile(p.log); c.Failed() {
				c.Logf("%s:\n%s", program, text)
			}
		})
		c.pods = append(c.pods, p)
	}
	for _, p := range c.pods {
		testenv.Eventually(c, p.cmd.Path+" is ready", func() bool { status, _ := c.get(p, "/readyz"); return status == http.StatusOK })
	}
}

func (c *cluster) get(p *pod, path string) (status int, body string) {
	return c.call(p, http.MethodGet, path, "")
}

// post calls the first pod, which must answer with the given status.
func (c *cluster) post(path string, want int, payload string) {
	c.Helper()
	if status, body := c.call(c.pods[0], http.MethodPost, path, payload); status != want {
		c.Fatalf("%s: got %d, want %d: %s", path, status, want, body)
	}
}

func (c *cluster) call(p *pod, method, path, payload string) (status int, body string) {
	request, err := http.NewRequest(method, "http://"+p.addr+path, strings.NewReader(payload))
	c.check(err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// terminate also reads the pod's log, which it returns.
func (c *cluster) terminate(p *pod) string {
	c.Helper()
	c.check(p.cmd.Process.Signal(syscall.SIGTERM))
	c.check(p.cmd.Wait())
	text, err := os.ReadFile(p.log)
	c.check(err)
	for line := range strings.Lines(string(text)) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "@example.com") || strings.Contains(line, "relay-secret") {
			c.Errorf("a log line is not JSON, or holds an address or a secret: %s", line)
		}
	}
	return string(text)
}

// haru runs a command, which must end as given and print each of the texts.
func (c *cluster) haru(succeeds bool, args []string, texts ...string) {
	c.Helper()
	output, err := c.command("haru", args...).CombinedOutput()
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			c.Errorf("haru %v did not print %q:\n%s", args, text, output)
		}
	}
	if succeeds != (err == nil) {
		c.Fatalf("haru %v: %v\n%s", args, err, output)
	}
}

// enqueue hands a batch to a plain asynq client. fields go into each message.
func (c *cluster) enqueue(prefix string, n int, fields string) {
	c.Helper()
	messages := make([]string, n)
	for i := range messages {
		messages[i] = fmt.Sprintf(`{"key": "%s", "to": "%[1]s%d@example.com", "subject": "안내", "text": "본문" %s}`, prefix, i, fields)
	}
	rdb, err := redis.Open(c.redisURL)
	c.check(err)
	defer rdb.Close()
	task := asynq.NewTask("email:send", []byte(`{"messages": [`+strings.Join(messages, ",")+`]}`))
	_, err = asynq.NewClientFromRedisClient(rdb).Enqueue(task, asynq.Queue("haru"), asynq.MaxRetry(0))
	c.check(err)
}

func (c *cluster) count(query string) (n int) {
	c.Helper()
	c.check(c.db.Get(&n, query))
	return n
}

func (c *cluster) await(query string, want int) {
	c.Helper()
	testenv.Eventually(c, fmt.Sprintf("%s is %d", query, want), func() bool { return c.count(query) >= want })
	if got := c.count(query); got != want {
		c.Errorf("%s: got %d, want %d", query, got, want)
	}
}

// sentOnce holds the record to what the relay got for the addresses that start with prefix.
func (c *cluster) sentOnce(prefix string, want int) {
	c.Helper()
	c.await(`SELECT count(*) FROM haru.messages WHERE status = 'sent' AND recipient LIKE '`+prefix+`%'`, want)
	copies, distinct := 0, map[string]bool{}
	for _, mail := range c.relay.Mails() {
		if strings.HasPrefix(mail.To, prefix) && mail.TLS {
			copies, distinct[mail.To] = copies+1, true
		}
	}
	if copies != want || len(distinct) != want {
		c.Errorf("%s: the relay has %d mails for %d recipients, want %d", prefix, copies, len(distinct), want)
	}
}
