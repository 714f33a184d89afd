// Package testtables runs the data jobs on tables that a test makes, through the real worker and mail record.
// A package that uses it needs testenv.Main.
package testtables

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/mail"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/adapters/postgres/mailstore"
	"github.com/haru/haru/adapters/postgres/tables"
	"github.com/haru/haru/adapters/templates"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testjobs"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/schedules"
	"github.com/haru/haru/tasks/scheduling"
)

// Site is an application's database with haru beside it. No mail leaves: a test says what became of it.
type Site struct {
	*testjobs.Harness

	SQL      *sqlx.DB
	Clock    *testenv.Clock
	Acceptor *email.Acceptor
	// Mailer is what jobs send through from the next Deploy on.
	Mailer scheduling.Mailer

	t     testing.TB
	log   logBuffer
	drain func()
}

// New runs schema in a fresh database. The clock starts at the present.
func New(t testing.TB, schema string) *Site {
	t.Helper()
	db, _ := testenv.Postgres(t)
	return on(t, db, schema)
}

// NewPooled is New through PgBouncer in transaction mode.
func NewPooled(t testing.TB, schema string) *Site {
	t.Helper()
	_, url := testenv.Postgres(t)
	return on(t, open(t, testenv.PgBouncer(t, url, 3)), schema)
}

func open(t testing.TB, url string) *sqlx.DB {
	t.Helper()
	db, err := postgres.Open(t.Context(), url, 16)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// NewDurable is New on a server of its own with fsync on, for benchmarks.
func NewDurable(t testing.TB, schema string) *Site {
	t.Helper()
	server, err := localservers.StartPostgres(t.Context(), localservers.Options{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	db := open(t, server.URL())
	must(t, postgres.Migrate(t.Context(), db))
	return on(t, db, schema)
}

func on(t testing.TB, db *sqlx.DB, schema string) *Site {
	t.Helper()
	s := &Site{SQL: db, Clock: testenv.NewClock(time.Now()), t: t, drain: func() {}}
	s.Exec("SET LOCAL search_path = public;" + schema)
	set, err := templates.Load(t.TempDir())
	must(t, err)
	timetables := testjobs.Timetables(t)
	log := slog.New(slog.NewJSONHandler(&s.log, nil))
	s.Acceptor = email.NewAcceptor(email.AcceptorDeps{
		Settings: email.Settings{
			Zone: timetables.Zone, Calendars: timetables.Calendars,
			Senders:    map[string]email.Sender{"default": {From: mail.Address{Address: "no-reply@example.com"}, Transport: "relay", Calendar: "KR"}},
			Transports: map[string]email.TransportLimits{"relay": {Connections: 1}},
		},
		Templates: set, Intake: mailstore.New(db), Waker: noDelivery{}, Now: s.Clock.Now, Log: log,
	})
	s.Mailer = s.Acceptor
	s.Harness = testjobs.NewIdle(t, testjobs.Options{Jobs: schedules.All(), DB: db.DB, Now: s.Clock.Now, Log: log, Ports: tables.Ports(db)})
	return s
}

type noDelivery struct{}

func (noDelivery) Wake(context.Context, email.Wake, time.Time) error { return nil }

// Deploy replaces the worker with one that has these schedules: pairs of a name and the keys of
// its config.json without the braces. Each is enabled, for manual starts only, and has no retries unless it says so.
func (s *Site) Deploy(namesAndKeys ...string) {
	s.t.Helper()
	config := map[string]string{}
	for i := 0; i < len(namesAndKeys); i += 2 {
		keys := map[string]any{"enabled": true, "cron": "", "max_retries": 0}
		must(s.t, json.Unmarshal([]byte("{"+namesAndKeys[i+1]+"}"), &keys))
		text, err := json.Marshal(keys)
		must(s.t, err)
		config[namesAndKeys[i]] = string(text)
	}
	s.drain()
	s.Configure(config)
	s.startWorker()
}

// Roll starts a second worker, and then drains the first.
func (s *Site) Roll() {
	s.t.Helper()
	drainOld := s.drain
	s.startWorker()
	drainOld()
}

func (s *Site) startWorker() {
	s.t.Helper()
	worker := s.WorkerConfig("worker")
	worker.Mailer = s.Mailer
	s.drain = s.StartWorker(worker)
}

// Succeed runs a schedule and requires success with the given counters.
func (s *Site) Succeed(name string, counters map[string]int64) scheduling.RunRecord {
	s.t.Helper()
	run := s.Run(name)
	if run.Status != scheduling.RunOK {
		s.t.Fatalf("%s ended %s: %s", name, run.Status, run.Error)
	}
	for counter, want := range counters {
		if got := run.Counters[counter]; got != want {
			s.t.Fatalf("%s: %s is %d, want %d (%s; %q)", name, counter, got, want, run.Result, run.Detail.Report)
		}
	}
	return run
}

// Refused requires that a run fails with an error that has all the words.
func (s *Site) Refused(name string, words ...string) {
	s.t.Helper()
	run := s.Run(name)
	if run.Status != scheduling.RunFailed {
		s.t.Fatalf("%s ended %s (%s), want a refusal with %q", name, run.Status, run.Result, words)
	}
	s.contains(run.Error, words)
}

// Reported requires that a run's result or report has all the words.
func (s *Site) Reported(run scheduling.RunRecord, words ...string) {
	s.t.Helper()
	s.contains(run.Result+"\n"+run.Error+"\n"+strings.Join(run.Detail.Report, "\n"), words)
}

func (s *Site) contains(text string, words []string) {
	s.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

// Exec runs SQL.
func (s *Site) Exec(query string, args ...any) {
	s.t.Helper()
	_, err := s.SQL.ExecContext(s.t.Context(), query, args...)
	must(s.t, err)
}

// Hold runs SQL in a transaction that stays open until end commits it.
func (s *Site) Hold(query string) (end func()) {
	s.t.Helper()
	tx, err := s.SQL.BeginTx(s.t.Context(), nil)
	must(s.t, err)
	_, err = tx.ExecContext(s.t.Context(), query)
	must(s.t, err)
	return func() { must(s.t, tx.Commit()) }
}

// Value returns the first column of a query's rows as text, joined by commas.
func (s *Site) Value(query string) string {
	s.t.Helper()
	var values []string
	must(s.t, s.SQL.SelectContext(s.t.Context(), &values, query))
	return strings.Join(values, ",")
}

// Expect compares a query's Value.
func (s *Site) Expect(query, want string) {
	s.t.Helper()
	if got := s.Value(query); got != want {
		s.t.Fatalf("%s\ngot  %.300s\nwant %s", query, got, want)
	}
}

// Days moves the clock on.
func (s *Site) Days(n int) { s.Clock.Set(s.Clock.Now().Add(time.Duration(n) * 24 * time.Hour)) }

// FinishMail gives all waiting mail its final status, now.
func (s *Site) FinishMail(status email.Status) {
	s.t.Helper()
	s.Exec(`UPDATE haru.deliveries SET status = $1, finished_at = $2 WHERE status = 'queued'`, status, s.Clock.Now())
}

// LogLines returns the lines whose message is msg.
func (s *Site) LogLines(msg string) []map[string]any {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	var lines []map[string]any
	for text := range bytes.Lines(s.log.text) {
		var line map[string]any
		if must(s.t, json.Unmarshal(text, &line)); line["msg"] == msg {
			lines = append(lines, line)
		}
	}
	return lines
}

type logBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, line...)
	return len(line), nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
