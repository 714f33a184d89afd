// Package testjobs runs scheduled jobs in tests, through the real worker, record and queue.
// A package that uses it needs testenv.Main.
package testjobs

import (
	"cmp"
	"context"
	"database/sql"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/queue"
	"github.com/haru/haru/domain"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// Options describe a deployment. Only Jobs is required.
type Options struct {
	Jobs []scheduling.Definition
	// Config holds the text of each schedules/NAME/config.json, by NAME.
	Config map[string]string
	// DB is a fresh database by default.
	DB      *sql.DB
	Now     func() time.Time
	Log     *slog.Logger
	Ports   []any
	Scripts scheduling.ScriptEngine
	// Mailer takes the mail in place of [Harness.Mail].
	Mailer scheduling.Mailer
}

// Harness is a deployment in Asia/Seoul, on servers of its own. Nothing ticks until
// a test starts a scheduler, so runs are those that it asks for.
type Harness struct {
	scheduling.Setup

	Redis   redis.UniversalClient
	Service *scheduling.Service

	t       testing.TB
	options Options
	sink    sink
}

// New returns a harness with one worker running.
func New(t testing.TB, options Options) *Harness {
	t.Helper()
	h := NewIdle(t, options)
	h.StartWorker(h.WorkerConfig("worker"))
	return h
}

// NewIdle returns a harness with no worker yet.
func NewIdle(t testing.TB, options Options) *Harness {
	t.Helper()
	h := &Harness{t: t, options: options}
	h.Setup = scheduling.Setup{DB: options.DB, Now: options.Now, Log: cmp.Or(options.Log, testenv.Logger(t)), Ports: options.Ports}
	if h.DB == nil {
		db, _ := testenv.Postgres(t)
		h.DB = db.DB
	}
	if h.Now == nil {
		h.Now = time.Now
	}
	h.Redis, _ = testenv.Redis(t)
	h.Timetables = Timetables(t)
	h.Configure(options.Config)
	return h
}

// Timetables has the zone Asia/Seoul and the built-in calendars.
func Timetables(t testing.TB) scheduling.Timetables {
	t.Helper()
	zone, err := time.LoadLocation("Asia/Seoul")
	must(t, err)
	calendars, err := domain.NewCalendars(nil, zone)
	must(t, err)
	return scheduling.Timetables{Zone: zone, Calendars: calendars}
}

// Load reads config, the text of each schedules/NAME/config.json by NAME, as a server does at start-up.
func Load(t testing.TB, config map[string]string, jobs ...scheduling.Definition) (*scheduling.Catalog, error) {
	t.Helper()
	files := fstest.MapFS{}
	for name, text := range config {
		files["schedules/"+name+"/config.json"] = &fstest.MapFile{Data: []byte(text)}
	}
	return scheduling.LoadCatalog(jobs, files, Timetables(t))
}

// Configure deploys other config files. Workers that already run keep the old ones.
func (h *Harness) Configure(config map[string]string) {
	h.t.Helper()
	var err error
	h.Catalog, err = Load(h.t, config, h.options.Jobs...)
	must(h.t, err)
	h.Service = queue.NewScheduleService(h.Setup, h.Redis)
	must(h.t, h.Service.SyncFiles(h.t.Context()))
}

// WorkerConfig is for StartWorker, perhaps after changes.
func (h *Harness) WorkerConfig(name string) queue.ScheduleWorkerConfig {
	return queue.ScheduleWorkerConfig{
		Setup: h.Setup, Redis: h.Redis, Name: name, Scripts: h.options.Scripts,
		Mailer: cmp.Or[scheduling.Mailer](h.options.Mailer, &h.sink), Alerter: &h.sink,
	}
}

// StartWorker runs a worker until drain is called or the test ends.
func (h *Harness) StartWorker(config queue.ScheduleWorkerConfig) (drain func()) {
	h.t.Helper()
	worker := queue.NewScheduleWorker(config)
	must(h.t, worker.Start(h.t.Context()))
	drain = sync.OnceFunc(func() {
		if err := worker.Drain(context.Background()); err != nil {
			h.t.Errorf("drain %s: %v", config.Name, err)
		}
	})
	h.t.Cleanup(drain)
	return drain
}

// StartScheduler runs a scheduler until the test ends. Ticks, retries, takeovers
// and alerts of failure all need one.
func (h *Harness) StartScheduler(extra ...queue.Entry) {
	scheduler := queue.NewScheduler(h.Setup, h.Redis, extra...)
	done := make(chan error)
	go func() { done <- scheduler.Run(h.t.Context()) }()
	h.t.Cleanup(func() {
		if err := <-done; err != nil {
			h.t.Errorf("scheduler: %v", err)
		}
	})
}

// Run starts a schedule by hand and returns its finished run.
// Without a scheduler, a failing job needs "max_retries": 0 to finish.
func (h *Harness) Run(name string) scheduling.RunRecord {
	h.t.Helper()
	return h.Await(h.Start(name, false))
}

// DryRun is Run for a dry run.
func (h *Harness) DryRun(name string) scheduling.RunRecord {
	h.t.Helper()
	return h.Await(h.Start(name, true))
}

// Start returns the ID of a new manual run.
func (h *Harness) Start(name string, dryRun bool) (runID string) {
	h.t.Helper()
	run, err := h.Service.Start(h.t.Context(), "test", name, dryRun)
	must(h.t, err)
	return run.ID
}

// Await returns a run once it has finished.
func (h *Harness) Await(runID string) scheduling.RunRecord {
	h.t.Helper()
	return h.AwaitState(runID, "the run's end", func(run scheduling.RunRecord) bool { return run.Status.Finished() })
}

// AwaitState returns a run once reached holds for it.
func (h *Harness) AwaitState(runID, what string, reached func(scheduling.RunRecord) bool) (run scheduling.RunRecord) {
	h.t.Helper()
	testenv.Eventually(h.t, what, func() bool {
		var err error
		run, err = h.Service.Run(h.t.Context(), runID)
		must(h.t, err)
		return reached(run)
	})
	return run
}

// Mail returns what jobs have sent, repeats included.
func (h *Harness) Mail() []email.Message {
	h.sink.mu.Lock()
	defer h.sink.mu.Unlock()
	return slices.Clone(h.sink.mail)
}

// Alerts returns what has been raised, once for each key.
func (h *Harness) Alerts() []alerts.Alert {
	h.sink.mu.Lock()
	defer h.sink.mu.Unlock()
	return slices.Clone(h.sink.alerts)
}

type sink struct {
	mu     sync.Mutex
	mail   []email.Message
	alerts []alerts.Alert
}

func (s *sink) Send(_ context.Context, messages []email.Message) ([]email.Receipt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mail = append(s.mail, messages...)
	var receipts []email.Receipt
	for _, message := range messages {
		for range message.To {
			receipts = append(receipts, email.Receipt{Key: message.Key, Status: email.Queued})
		}
	}
	return receipts, nil
}

func (s *sink) Raise(_ context.Context, alert alerts.Alert) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fresh := !slices.ContainsFunc(s.alerts, func(a alerts.Alert) bool { return a.Key == alert.Key })
	if fresh {
		s.alerts = append(s.alerts, alert)
	}
	return fresh, nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
