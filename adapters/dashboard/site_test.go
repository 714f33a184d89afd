package dashboard_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const adminToken = "admin-token-for-the-tests"

// site is an installation of the real programs, on the real clock. Its scheduler is running.
// Sender default has a calendar without weekends, so that only a test closes it.
type site struct {
	t                        testing.TB
	url, publicURL, redisURL string
	db                       *sqlx.DB
	relay                    *testrelay.Relay
	env                      []string
}

// newSite takes more lines for the senders of haru.yaml.
func newSite(t testing.TB, senders string) *site {
	t.Helper()
	_, redisURL := testenv.Redis(t)
	return newSiteOn(t, redisURL, senders)
}

func newSiteOn(t testing.TB, redisURL, senders string) *site {
	t.Helper()
	db, databaseURL := testenv.Postgres(t)
	addr, publicAddr, dir := freeAddr(t), freeAddr(t), t.TempDir()
	s := &site{
		t: t, url: "http://" + addr, publicURL: "http://" + publicAddr, redisURL: redisURL, db: db,
		relay: must(testrelay.Start(testrelay.Options{KeepData: true}))(t),
		env: append(os.Environ(), "HARU_DATABASE_URL="+databaseURL, "HARU_REDIS_URL="+redisURL, "HARU_CONFIG_DIR="+dir,
			"HARU_ADMIN_TOKEN="+adminToken),
	}
	t.Cleanup(s.relay.Stop)
	for name, content := range map[string]string{
		"haru.yaml": fmt.Sprintf(`public_url: https://haru.example.com
calendars:
  office: {workdays: [mon, tue, wed, thu, fri, sat, sun], resume_at: "00:00"}
transports:
  relay: {smtp: %q, daily_limit: 100000}
senders:
  default: {from: "하루 <no-reply@example.com>", transport: relay, calendar: office}
%s`, s.relay.URL(), senders),
		// Its one tick in four years keeps out of the tests' way.
		"schedules/purge/config.json":        `{"enabled": true, "cron": "0 3 29 2 *", "batch_size": 1, "pause": "50ms"}`,
		"schedules/mail-history/config.json": `{"enabled": false}`,
		"schedules/run-history/config.json":  `{"enabled": false}`,
	} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	s.exec(`CREATE TABLE products (id bigint PRIMARY KEY, deleted_at timestamptz)`)
	s.start("scheduler", "HARU_HTTP_ADDR="+addr, "HARU_PUBLIC_ADDR="+publicAddr)
	testenv.Eventually(t, "the scheduler listens", func() bool {
		response, err := http.Get(s.publicURL)
		return err == nil && response.Body.Close() == nil
	})
	return s
}

func (s *site) start(program string, env ...string) {
	process := exec.Command(filepath.Join(testenv.Binaries(s.t), program))
	var log strings.Builder
	process.Env, process.Stdout, process.Stderr = append(env, s.env...), &log, &log
	check(s.t, process.Start())
	s.t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
		if s.t.Failed() {
			s.t.Logf("%s logged:\n%s", program, log.String())
		}
	})
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func freeAddr(t testing.TB) string { return fmt.Sprint("127.0.0.1:", must(localservers.FreePort())(t)) }

func (s *site) exec(query string, args ...any) {
	s.t.Helper()
	must(s.db.Exec(query, args...))(s.t)
}

func (s *site) count(query string, args ...any) (n int) {
	s.t.Helper()
	check(s.t, s.db.Get(&n, query, args...))
	return n
}

// call uses the bearer token, and follows redirects.
func (s *site) call(method, path, contentType, body string) (status int, answer string) {
	s.t.Helper()
	request := must(http.NewRequest(method, s.url+path, strings.NewReader(body)))(s.t)
	request.Header = http.Header{"Authorization": {"Bearer " + adminToken}, "Content-Type": {contentType}}
	response := must(http.DefaultClient.Do(request))(s.t)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(s.t))
}

const formType = "application/x-www-form-urlencoded"

func (s *site) get(path string) string {
	s.t.Helper()
	status, body := s.call(http.MethodGet, path, "", "")
	equal(s.t, "GET "+path, status, http.StatusOK)
	return body
}

func (s *site) post(path string, form url.Values) {
	s.t.Helper()
	if status, body := s.call(http.MethodPost, path, formType, form.Encode()); status != http.StatusOK {
		s.t.Fatalf("POST %s: %d %s", path, status, body)
	}
}

// send returns the page of the message's first mail.
func (s *site) send(message email.Message) (path string) {
	s.t.Helper()
	if message.Subject == "" {
		message.Subject, message.Text = "안내", "본문"
	}
	status, body := s.call(http.MethodPost, "/api/v1/emails", "application/json", string(must(json.Marshal(message))(s.t)))
	var answer struct{ Messages []email.Receipt }
	if json.Unmarshal([]byte(body), &answer) != nil || status != http.StatusAccepted {
		s.t.Fatalf("send: %d %s", status, body)
	}
	return fmt.Sprint("/mail/", answer.Messages[0].ID)
}

func (s *site) await(n int, status email.Status) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("%d mails are %s", n, status), func() bool {
		return s.count(`SELECT count(*) FROM haru.messages WHERE status = $1`, status) == n
	})
}

// closeOffice closes today and tomorrow, so that midnight does not open it in mid-test.
func (s *site) closeOffice(note string) {
	for _, day := range []int{0, 1} {
		s.post("/calendars/day", url.Values{"calendar": {"office"}, "date": {today().AddDays(day).String()}, "state": {"closed"}, "note": {note}})
	}
}

// seedRuns gives purge a history of n nights, up to the last.
func (s *site) seedRuns(n int) {
	s.exec(`INSERT INTO haru.runs (id, schedule_id, spec, logged, status, started_by, dry_run, scheduled_at, created_at, started_at,
			finished_at, dispatch_at, worked_ms, late, missed_ticks, attempts, result, error, counters, report)
		SELECT md5(i::text), id, spec, true, CASE WHEN bad THEN 'failed' ELSE 'ok' END, '', false, at, at, at, at + interval '9 seconds', at,
			deleted * 2, false, 0, 1, 'deleted ' || deleted || ' rows', CASE WHEN bad THEN 'lock timeout on products' ELSE '' END,
			jsonb_build_object('deleted', deleted, 'batches', deleted / 1000 + 1), '["12 rows skipped: still referenced by orders"]'
		FROM haru.schedules, generate_series($1::int - 1, 0, -1) i, LATERAL (SELECT
			date_trunc('day', now() - interval '3 hours', 'Asia/Seoul') + interval '3 hours' - i * interval '24 hours' AS at,
			2400 + (i * 977 + 1812) % 2900 AS deleted, i % 17 = 9 AS bad) night
		WHERE id = 'purge' ORDER BY i DESC`, n)
}
