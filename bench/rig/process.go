package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

type process struct {
	part Part
	pid  int
	stop context.CancelFunc
	done chan struct{}
}

// Command prepares a program that is given env and the path, and nothing else of our environment,
// so that no setting of a real deployment can reach it.
func Command(ctx context.Context, env []string, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	return cmd
}

// Spawn starts a program that runs until StopProcesses, and is metered as part.
func (t *Trial) Spawn(part Part, env []string, path string, args ...string) error {
	ctx, stop := context.WithCancel(t.Ctx)
	var log bytes.Buffer
	cmd := Command(ctx, env, path, args...)
	cmd.Stdout, cmd.Stderr = &log, &log
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 30*time.Second
	if err := cmd.Start(); err != nil {
		stop()
		return err
	}
	p := &process{part: part, pid: cmd.Process.Pid, stop: stop, done: make(chan struct{})}
	t.processes = append(t.processes, p)
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // the outcome is in ProcessState
		showTrouble(part, log.String())
		if ctx.Err() == nil {
			t.fail(fmt.Errorf("the %s ended early with %s", part, cmd.ProcessState))
		}
	}()
	return nil
}

// StopProcesses ends all that Spawn started, and waits for them.
func (t *Trial) StopProcesses() {
	for _, p := range t.processes {
		p.stop()
	}
	for _, p := range t.processes {
		<-p.done
	}
	t.processes = nil
}

// showTrouble prints the first lines of a log that are not routine.
func showTrouble(part Part, log string) {
	left := 10
	for line := range strings.Lines(log) {
		if left > 0 && !strings.Contains(line, `"level":"INFO"`) {
			fmt.Fprintf(os.Stderr, "  %s: %s", part, line)
			left--
		}
	}
}
