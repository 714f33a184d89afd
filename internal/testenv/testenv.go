// Package testenv gives tests real, private servers. A test that cannot have its server fails.
package testenv

import (
	"fmt"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"
)

// scratch is the folder for what the tests of one binary share. Main sets it.
var scratch string

// Main runs the tests and removes what they shared. Packages that use Postgres or Binaries need it:
//
//	func TestMain(m *testing.M) { testenv.Main(m) }
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "haru-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	stopSharedPostgres()
	if err := os.RemoveAll(scratch); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func requireMain(t testing.TB) {
	t.Helper()
	if scratch == "" {
		t.Fatal("this package needs: func TestMain(m *testing.M) { testenv.Main(m) }")
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for cond, long enough for a busy machine, and fails the test if it never holds.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	const patience = 2 * time.Minute
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for: %s", patience, what)
		}
		time.Sleep(pause)
	}
}

// Logger writes to the test's output, and drops what stragglers log after the test.
func Logger(t testing.TB) *slog.Logger {
	w := &testWriter{t: t}
	t.Cleanup(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.t = nil
	})
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

type testWriter struct {
	mu sync.Mutex
	t  testing.TB
}

func (w *testWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.t == nil {
		return len(line), nil
	}
	return w.t.Output().Write(line)
}
