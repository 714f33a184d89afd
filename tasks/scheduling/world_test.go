package scheduling_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/haru/haru/adapters/postgres/runstore"
	"github.com/haru/haru/adapters/queue"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testjobs"
	"github.com/haru/haru/tasks/scheduling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type settings struct {
	Size  int                 `json:"size"`
	Pause scheduling.Duration `json:"pause"`
}

type work = func(ctx context.Context, run *scheduling.Run, s settings) (string, error)

func succeed(context.Context, *scheduling.Run, settings) (string, error) { return "done", nil }

func untilCancelled(ctx context.Context, _ *scheduling.Run, _ settings) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func chore(run work) scheduling.Job[settings] {
	return scheduling.Job[settings]{
		Name: "chore", Domain: "test", Enabled: true, DryRun: true, Run: run,
		Defaults: func() settings { return settings{Size: 10} },
		Setters:  map[string]scheduling.Setter[settings]{"size": scheduling.Set(func(s *settings) *int { return &s.Size })},
		Validate: func(s settings) error {
			if s.Size < 1 {
				return errors.New("size must be 1 or more")
			}
			return nil
		},
	}
}

// scriptFunc stands in for a script: it makes the calls that one would.
type scriptFunc func(context.Context, scheduling.Script) (string, error)

func (f scriptFunc) Run(ctx context.Context, script scheduling.Script) (string, error) {
	return f(ctx, script)
}

// world is a deployment of the job chore, with a clock that the test sets. It begins on Friday 2027-01-08 at noon.
type world struct {
	*testjobs.Harness

	t     testing.TB
	clock *testenv.Clock
	store *runstore.Store
	logs  *logBuffer
}

func newIdleWorld(t testing.TB, config string, run work) *world {
	w := &world{t: t, clock: testenv.NewClock(seoul(t, "01-08 12:00:10")), logs: &logBuffer{}}
	w.Harness = testjobs.NewIdle(t, testjobs.Options{
		Jobs: []scheduling.Definition{chore(run)}, Config: map[string]string{"chore": config}, Now: w.clock.Now,
		Log: slog.New(slog.NewMultiHandler(testenv.Logger(t).Handler(), slog.NewTextHandler(w.logs, nil))),
	})
	w.store = runstore.New(w.DB)
	return w
}

func newWorld(t *testing.T, config string, run work) *world {
	w := newIdleWorld(t, config, run)
	w.StartWorker(w.WorkerConfig("worker"))
	return w
}

func (w *world) ticker(setup scheduling.Setup) *scheduling.Ticker {
	return scheduling.NewTicker(setup, w.store, queue.NewRunQueue(w.Redis), w.WorkerConfig("").Alerter)
}

// look does what a scheduler's entry makes a worker do, without the second's wait.
func (w *world) look() {
	w.t.Helper()
	must(w.t, w.ticker(w.Setup).Look(w.t.Context()))
}

// lookAt looks twice, since alerts are raised by the look after the one that owes them.
func (w *world) lookAt(at time.Time) {
	w.t.Helper()
	w.clock.Set(at)
	w.look()
	w.look()
}

// finish keeps looking until the run has ended and its alerts are raised.
func (w *world) finish(runID string) scheduling.RunRecord {
	w.t.Helper()
	return w.AwaitState(runID, "the run's end", func(run scheduling.RunRecord) bool {
		w.look()
		return run.Status.Finished()
	})
}

func (w *world) awaitRunning(runID string) {
	w.t.Helper()
	w.AwaitState(runID, "the run's start", func(run scheduling.RunRecord) bool { return run.Status == scheduling.RunRunning })
}

// runs returns the history, newest first, which must be of the given length.
func (w *world) runs(want int) []scheduling.RunRecord {
	w.t.Helper()
	runs, total, err := w.Service.Runs(w.t.Context(), scheduling.RunFilter{}, scheduling.Page{Size: want + 1})
	must(w.t, err)
	if total != want {
		w.t.Fatalf("%d runs, want %d: %+v", total, want, runs)
	}
	return runs
}

func (w *world) wantAlerts(titles ...string) {
	w.t.Helper()
	var got []string
	for _, alert := range w.Alerts() {
		got = append(got, alert.Title)
	}
	equal(w.t, "alerts", strings.Join(got, "; "), strings.Join(titles, "; "))
}

func (w *world) edit(id string, change func(*scheduling.Spec)) scheduling.Schedule {
	w.t.Helper()
	schedule, err := w.Service.Get(w.t.Context(), id)
	must(w.t, err)
	change(&schedule.Spec)
	schedule, err = w.Service.Update(w.t.Context(), "tester", id, schedule.Version, schedule.Spec)
	must(w.t, err)
	return schedule
}

func (w *world) create(cron, scriptType, scriptData string) string {
	w.t.Helper()
	spec := scheduling.DefaultSpec()
	spec.Name, spec.Enabled, spec.Cron, spec.ScriptType, spec.ScriptData = "made", true, cron, scriptType, scriptData
	schedule, err := w.Service.Create(w.t.Context(), "tester", spec)
	must(w.t, err)
	return schedule.ID
}

func (w *world) exec(query string, args ...any) {
	w.t.Helper()
	_, err := w.DB.Exec(query, args...)
	must(w.t, err)
}

func (w *world) count(query string) (n int64) {
	w.t.Helper()
	must(w.t, w.DB.QueryRow(query).Scan(&n))
	return n
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

// seoul reads a time of 2027, such as "01-08 12:00:00".
func seoul(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.DateTime+"Z07", "2027-"+text+"+09")
	must(t, err)
	return at.UTC()
}

func must(t testing.TB, err error) {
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

func mentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not mention %q", text, part)
		}
	}
}

func refused(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) || !scheduling.IsRefusal(err) {
		t.Errorf("got %v, want a refusal that wraps %v", err, want)
	}
}
