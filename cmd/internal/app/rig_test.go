package app_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/jmoiron/sqlx"
	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/config"
	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/internal/faultproxy"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	friday   = "2027-01-08 15:00:00"
	saturday = "2027-01-09 10:00:00"
	monday   = "2027-01-11 09:00:00"
	tuesday  = "2027-01-12 00:00:00"

	adminToken = "admin-token-for-the-tests"
	sendToken  = "send-token-for-the-tests"
)

func kst(text string) time.Time {
	at, err := time.ParseInLocation(time.DateTime, text, time.FixedZone("KST", 9*3600))
	if err != nil {
		panic(err)
	}
	return at
}

// setup is what differs between tests. The strings are lines of haru.yaml's flow maps.
type setup struct {
	at                string
	transport, sender string
	// more follows the senders in haru.yaml.
	more string
	// heavy tests run one at a time, before the others, which they would starve.
	heavy bool
	relay testrelay.Options
}

// rig is a whole installation in this process, on real servers and an injected clock. Its scheduler is running.
type rig struct {
	*app.App
	t     *testing.T
	db    *sqlx.DB
	redis redis.UniversalClient
	relay *testrelay.Relay
	clock *testenv.Clock
	env   config.Env
}

func newRig(t *testing.T, s setup) *rig {
	t.Helper()
	if !s.heavy {
		t.Parallel()
	}
	r := &rig{t: t, clock: testenv.NewClock(kst(s.at)), env: config.Env{
		ConfigDir: t.TempDir(), AdminToken: adminToken, SendToken: sendToken, HTTPAddr: freeAddr(t), PublicAddr: freeAddr(t),
		ShutdownTimeout: 10 * time.Second, DatabaseConnections: 6,
	}}
	r.db, r.env.DatabaseURL = testenv.Postgres(t)
	r.redis, r.env.RedisURL = testenv.Redis(t)
	r.relay = must(testrelay.Start(s.relay))(t)
	t.Cleanup(r.relay.Stop)
	r.configure(s)
	r.write("templates/email/hello.html", "<p>{{.name}}님, 안녕하세요</p>")
	// They would alert about the ticks that the clock jumps over.
	r.write("schedules/mail-history/config.json", `{"enabled": false}`)
	r.write("schedules/run-history/config.json", `{"enabled": false}`)
	r.App, _ = r.start(r.env, (*app.App).RunScheduler)
	testenv.Eventually(t, "the scheduler listens", func() bool {
		response, err := http.Get("http://" + r.env.PublicAddr)
		return err == nil && response.Body.Close() == nil
	})
	return r
}

func (r *rig) configure(s setup) {
	r.write("haru.yaml", fmt.Sprintf(`public_url: https://haru.example.com
transports:
  relay: {smtp: %q, %s}
senders:
  default: {from: "하루 <no-reply@example.com>", transport: relay, %s}
%s`, r.relay.URL(), s.transport, s.sender, s.more))
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: %q lacks %q", what, got, want)
	}
}

func freeAddr(t *testing.T) string {
	return "127.0.0.1:" + strconv.Itoa(must(localservers.FreePort())(t))
}

func (r *rig) write(name, content string) {
	path := filepath.Join(r.env.ConfigDir, name)
	r.check(os.MkdirAll(filepath.Dir(path), 0o750))
	r.check(os.WriteFile(path, []byte(content), 0o600))
}

func (r *rig) start(env config.Env, serve func(*app.App, context.Context) error) (a *app.App, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	a = must(app.Open(ctx, app.Options{Env: env, Now: r.clock.Now, Log: testenv.Logger(r.t)}))(r.t)
	done := make(chan error, 1)
	go func() { done <- serve(a, ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Errorf("a server ended with %v", err)
		}
		a.Close()
	})
	r.t.Cleanup(stop)
	return a, stop
}

// worker starts one, and returns what SIGTERM would do to it.
func (r *rig) worker() (stop func()) {
	env := r.env
	env.HTTPAddr = ""
	_, stop = r.start(env, (*app.App).RunWorker)
	return stop
}

func (r *rig) workers(n int) {
	for range n {
		r.worker()
	}
}

// workerBehind starts a worker whose links to PostgreSQL and Redis can be broken.
func (r *rig) workerBehind() (database, redis *faultproxy.Proxy) {
	env := r.env
	database, redis = must(faultproxy.Start(env.DatabaseURL))(r.t), must(faultproxy.Start(env.RedisURL))(r.t)
	r.t.Cleanup(database.Close)
	r.t.Cleanup(redis.Close)
	env.HTTPAddr, env.DatabaseURL, env.RedisURL = "", database.URL(), redis.URL()
	r.start(env, (*app.App).RunWorker)
	return database, redis
}

func address(prefix string, n int) string { return fmt.Sprintf("%s%d@example.com", prefix, n) }

func note(to ...string) email.Message {
	return email.Message{To: to, Content: email.Content{Subject: "안내", Text: "본문"}}
}

// send accepts n mails like the given one, to prefix0@example.com and so on, and returns the first one's ID.
func (r *rig) send(prefix string, n int, like email.Message) (first int64) {
	r.t.Helper()
	like.Content = note().Content
	for done := 0; done < n; done += len(like.To) {
		like.To = nil
		for i := done; i < min(n, done+email.MaxBatch); i++ {
			like.To = append(like.To, address(prefix, i))
		}
		if receipts := must(r.Acceptor.Send(r.t.Context(), []email.Message{like}))(r.t); first == 0 {
			first = receipts[0].ID
		}
	}
	return first
}

func (r *rig) enqueue(payload string, options ...asynq.Option) *asynq.TaskInfo {
	task := asynq.NewTask("email:send", []byte(payload))
	return must(asynq.NewClientFromRedisClient(r.redis).Enqueue(task, append(options, asynq.Queue("haru"))...))(r.t)
}

func (r *rig) inspector() *asynq.Inspector { return asynq.NewInspectorFromRedisClient(r.redis) }

func (r *rig) count(query string, args ...any) (n int) {
	r.t.Helper()
	r.check(r.db.Get(&n, query, args...))
	return n
}

func (r *rig) having(status email.Status) int {
	// The table, not the view: tests poll this with large backlogs.
	if status == email.Queued || status == email.Sending {
		return r.count(`SELECT count(*) FROM haru.deliveries WHERE status = 'queued' AND (claim <> 0) = $1`, status == email.Sending)
	}
	return r.count(`SELECT count(*) FROM haru.deliveries WHERE status = $1`, status)
}

func (r *rig) await(n int, status email.Status) {
	r.t.Helper()
	testenv.Eventually(r.t, fmt.Sprintf("%d mails are %s", n, status), func() bool { return r.having(status) >= n })
	equal(r.t, "mails "+string(status), r.having(status), n)
}

// awaitHold waits until a mail is held by the given text until the given time, and nothing is on the wire.
func (r *rig) awaitHold(id int64, reason, until string) {
	r.t.Helper()
	testenv.Eventually(r.t, fmt.Sprintf("mail %d waits for %q until %s", id, reason, until), func() bool {
		record := must(r.Desk.Get(r.t.Context(), id))(r.t)
		return strings.Contains(record.LaneHold.Reason, reason) && record.LaneHold.Until.Equal(kst(until)) &&
			strings.Contains(record.Reason, reason) && record.WaitsUntil.Equal(kst(until)) && r.having(email.Sending) == 0
	})
}

func (r *rig) arrivals() (to []string) {
	for _, mail := range r.relay.Mails() {
		to = append(to, mail.To)
	}
	return to
}

// eachArrivedOnce also holds the lanes' counters to the record.
func (r *rig) eachArrivedOnce(n int) {
	r.t.Helper()
	r.await(n, email.Sent)
	distinct := map[string]bool{}
	for _, to := range r.arrivals() {
		distinct[to] = true
	}
	equal(r.t, "mails at the relay", r.relay.Count(), n)
	equal(r.t, "recipients at the relay", len(distinct), n)
	equal(r.t, "the lanes' backlog less the record's", r.count(
		`SELECT (SELECT sum(waiting) FROM haru.lanes) - (SELECT count(*) FROM haru.deliveries WHERE status = 'queued')`), 0)
}

func (r *rig) alerts(title string) int {
	return r.count(`SELECT count(*) FROM haru.alerts WHERE title ILIKE '%' || $1 || '%'`, title)
}

// sweeps waits until so many more sweeps have passed, to show that something stays as it is.
func (r *rig) sweeps(n int) {
	for range n {
		var since time.Time
		r.check(r.db.Get(&since, `SELECT clock_timestamp()`))
		testenv.Eventually(r.t, "a sweep passes", func() bool { return r.count(`SELECT count(*) FROM haru.sweeps WHERE last_at > $1`, since) == 1 })
	}
}
