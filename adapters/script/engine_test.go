package script_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/haru/haru/adapters/script"
	"github.com/haru/haru/tasks/scheduling"
)

// container has one component, purge, whose result lists what was set on it.
type container struct {
	execute func(ctx context.Context) error
}

func (c container) Component(name string) (scheduling.Component, error) {
	if name != "purge" {
		return nil, fmt.Errorf("no component %q", name)
	}
	return &component{container: c}, nil
}

type component struct {
	container
	set []string
}

func (*component) Setters() []string { return []string{"batchSize", "dryRun"} }

func (c *component) Set(setter string, argument json.RawMessage) error {
	if string(argument) == `"many"` {
		return errors.New("write a whole number")
	}
	c.set = append(c.set, setter+"="+string(argument))
	return nil
}

func (c *component) Execute(ctx context.Context) (result string, err error) {
	if c.execute != nil {
		err = c.execute(ctx)
	}
	return fmt.Sprint("purged", c.set), err
}

func newEngine(t *testing.T) *script.Engine {
	t.Helper()
	engine := script.NewEngine()
	t.Cleanup(engine.Close)
	return engine
}

func newScript(source string) scheduling.Script {
	seoul, _ := time.LoadLocation("Asia/Seoul")
	return scheduling.Script{
		Source: source, ScheduleID: "nightly", RunID: "r1", ScheduledAt: time.Date(2027, 1, 4, 3, 0, 0, 0, seoul),
		Log: slog.New(slog.DiscardHandler), Container: container{},
	}
}

func wantResult(t *testing.T, engine *script.Engine, source, want string) {
	t.Helper()
	if got, err := engine.Run(t.Context(), newScript(source)); err != nil || got != want {
		t.Errorf("%s\ngave %.200q, %v; want %.200q", source, got, err, want)
	}
}

func wantFailure(t *testing.T, engine *script.Engine, source, want string) {
	t.Helper()
	if got, err := engine.Run(t.Context(), newScript(source)); !scheduling.IsPermanent(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("%s\ngave %.200q, %v; want a permanent error with %q", source, got, err, want)
	}
}

func TestResults(t *testing.T) {
	t.Parallel()
	engine := newEngine(t)
	for source, want := range map[string]string{
		"":                                    "",
		" // nothing":                         "",
		"1 + 2":                               "3",
		"1 + 2;\n":                            "3",
		"'하루' // a day":                       "하루",
		"{a: [1, null]}":                      `{"a":[1,null]}`,
		"let n = 2; return n * n":             "4",
		"let n = 2; n * n":                    "",
		"return null":                         "",
		"(async () => 7)()":                   "7",
		"'가'.repeat(1e6)":                     strings.Repeat("가", 5000),
		"executor.scheduleId":                 "nightly",
		"executor.runId":                      "r1",
		"executor.scheduledAt.getDay()":       "1", // Monday in Seoul, Sunday in UTC.
		"1\n//# sourceMappingURL=missing.map": "1",
		"eval('2\\n//# sourceMappingURL=missing.map')":                                        "2",
		"[typeof require, typeof process, typeof fetch].join()":                               "undefined,undefined,undefined",
		`container.getComponent("purge").execute()`:                                           "purged[]",
		`return container.getComponent("purge").dryRun(true).batchSize(5).execute(executor);`: "purged[dryRun=true batchSize=5]",
		`try { container.getComponent("x") } catch (e) { return e.message }`:                  `no component "x"`,
	} {
		wantResult(t, engine, source, want)
	}
}

func TestMistakesFailForGood(t *testing.T) {
	t.Parallel()
	engine := newEngine(t)
	const purge = `container.getComponent("purge")`
	for source, want := range map[string]string{
		"\nthrow new Error('no')":                         "Error: no (line 2)",
		"throw {code: 7}":                                 `{"code":7}`,
		"let a = {}; a.a = a; throw a":                    "cannot be shown",
		"let a = {}; a.a = a; return a":                   "circular",
		"return (":                                        "SyntaxError",
		"registry.x":                                      "registry is not defined",
		"(async () => { throw 'late' })()":                "late",
		"new Promise(() => {})":                           "never settles",
		`container.getComponent("x")`:                     `no component "x"`,
		purge:                                             "was not executed",
		purge + `.table("users").execute()`:               "has no method table; it has batchSize, dryRun, execute",
		purge + `.dryRun = true`:                          "through its setters",
		purge + `.dryRun().execute()`:                     "dryRun takes one value",
		purge + `.batchSize(NaN).execute()`:               "batchSize takes one value",
		purge + `.batchSize("many")`:                      "write a whole number",
		purge + `.batchSize({toJSON() { throw "mine" }})`: "mine",
		purge + `.batchSize("x".repeat(2**22))`:           "4 MiB",
		"for (;;) " + purge:                               "getComponent 1000 times",
		"const c = " + purge + "; for (;;) c.execute()":   "execute 1000 times",
	} {
		wantFailure(t, engine, source, want)
	}
}

func TestRunawaysFailTheRunAndNotTheWorker(t *testing.T) {
	t.Parallel()
	engine := newEngine(t)
	for source, want := range map[string]string{
		"function f() { return f() + 1 } f()":                      "nests too deeply",
		"function f() { [1].forEach(f) } f()":                      "nests too deeply",
		"let a = []; a[0] = a; return a.flat(Infinity)":            "nests too deeply",
		"const all = []; for (;;) all.push(new ArrayBuffer(1e4))":  "64 MiB",
		"'x'.repeat(2**30)":                                        "64 MiB",
		"let s = 'x'; for (;;) s += s":                             "string length",
		"let s = 'x'; for (;;) s = (s + s).toLowerCase()":          "64 MiB",
		"new Array(1e9).fill(0)":                                   "64 MiB",
		"new ArrayBuffer(2**30).slice(0)":                          "64 MiB",
		"try { new Uint8Array(2**30).fill(1) } catch { return 1 }": "64 MiB",
	} {
		t.Run(source, func(t *testing.T) {
			wantFailure(t, engine, source, want)
			wantResult(t, engine, "1", "1")
		})
	}
}

func TestOnlyTheScriptsOwnLiveMemoryCounts(t *testing.T) {
	t.Parallel()
	backlog := make([]byte, 256<<20)
	wantResult(t, newEngine(t), "let n = 0; for (let i = 0; i < 3000; i++) n += new ArrayBuffer(1e5).byteLength; return n", "300000000")
	runtime.KeepAlive(backlog)
}

func TestScriptsShareNothing(t *testing.T) {
	t.Parallel()
	engine := newEngine(t)
	var running sync.WaitGroup
	for i := range 12 {
		running.Go(func() {
			for range 5 {
				wantResult(t, engine, fmt.Sprintf("const seen = typeof left; left = 1; return seen + %d", i), fmt.Sprint("undefined", i))
			}
		})
	}
	running.Wait()
}

func TestStopEndsALoopAndCannotBeCaught(t *testing.T) {
	t.Parallel()
	engine := newEngine(t)
	for source, stop := range map[string]func(context.CancelCauseFunc){
		`container.getComponent("purge").execute(); for (;;) {}`: func(cancel context.CancelCauseFunc) {
			time.AfterFunc(50*time.Millisecond, func() { cancel(scheduling.ErrStopped) })
		},
		`try { container.getComponent("purge").execute() } catch {} return "done"`: func(cancel context.CancelCauseFunc) {
			cancel(scheduling.ErrStopped)
		},
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		s := newScript(source)
		s.Container = container{func(ctx context.Context) error { stop(cancel); return ctx.Err() }}
		if result, err := engine.Run(ctx, s); !errors.Is(err, scheduling.ErrStopped) || result != "purged[]" {
			t.Errorf("%s\ngave %q, %v", source, result, err)
		}
		wantResult(t, engine, "1", "1")
	}
}

func TestAJobsErrorKeepsItsKind(t *testing.T) {
	t.Parallel()
	outage := errors.New("the database is down")
	s := newScript(`try { container.getComponent("purge").execute() } catch (e) { console.log("failed:", e, {n: 1}); throw e }`)
	s.Container = container{func(context.Context) error { return outage }}
	var log strings.Builder
	s.Log = slog.New(slog.NewTextHandler(&log, nil))

	if _, err := newEngine(t).Run(t.Context(), s); !errors.Is(err, outage) || scheduling.IsPermanent(err) {
		t.Errorf("got %v, want the outage, fit for a retry", err)
	}
	if !strings.Contains(log.String(), `failed: Error: the database is down {\"n\":1}`) {
		t.Errorf("logged %s", log.String())
	}
}

func TestOutputIsBounded(t *testing.T) {
	t.Parallel()
	s := newScript("for (let i = 0; i < 1500; i++) console.log(i)")
	var log strings.Builder
	s.Log = slog.New(slog.NewTextHandler(&log, nil))
	if _, err := newEngine(t).Run(t.Context(), s); err != nil {
		t.Fatal(err)
	}
	if lines := slices.Collect(strings.Lines(log.String())); len(lines) != 1001 || !strings.Contains(lines[1000], "dropped") {
		t.Errorf("logged %d lines", len(lines))
	}
}
