package script

import (
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/haru/haru/tasks/scheduling"
)

// looping returns an interpreter that has begun an endless loop.
func looping(t *testing.T) *process {
	t.Helper()
	child, err := NewEngine().begin(order{Source: "console.log(); for (;;) {}"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(child.end)
	if err := child.output.Decode(new(call)); err != nil {
		t.Fatal(err)
	}
	if err := send(child, answer{}); err != nil {
		t.Fatal(err)
	}
	return child
}

func TestALoopEndsWithItsWorkerAndNotBySIGTERM(t *testing.T) {
	t.Parallel()
	child := looping(t)
	if err := child.command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := child.stdin.Close(); err != nil { // As the system does when the worker dies.
		t.Fatal(err)
	}
	if err := child.command.Wait(); err != nil {
		t.Errorf("the interpreter ended with %v", err)
	}
}

func TestADeathFromOutsideIsWorthARetry(t *testing.T) {
	t.Parallel()
	child := looping(t)
	child.kill()
	if err := child.causeOfDeath(); scheduling.IsPermanent(err) || !strings.Contains(err.Error(), "killed") {
		t.Errorf("got %v", err)
	}
}

func TestAPanicIsTheRunsError(t *testing.T) {
	t.Parallel()
	child, err := NewEngine().begin(order{Zone: "Nowhere/Land"})
	if err != nil {
		t.Fatal(err)
	}
	if err := child.output.Decode(new(call)); !errors.Is(err, io.EOF) {
		t.Errorf("read %v", err)
	}
	if err := child.causeOfDeath(); !scheduling.IsPermanent(err) || !strings.Contains(err.Error(), "panic: unknown time zone") {
		t.Errorf("got %v", err)
	}
}

func TestAnInterpreterThatDiedIdleIsReplaced(t *testing.T) {
	t.Parallel()
	engine := NewEngine()
	t.Cleanup(engine.Close)
	dead := looping(t)
	dead.end()
	engine.idle <- dead
	if result, err := engine.Run(t.Context(), scheduling.Script{Source: "1"}); result != "1" || err != nil {
		t.Errorf("got %q, %v", result, err)
	}
}
