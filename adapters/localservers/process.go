package localservers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	startTimeout = 2 * time.Minute // crash recovery on a busy machine
	stopTimeout  = 30 * time.Second
)

type process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

func spawn(site Site, program Program, args []string) (*process, error) {
	log, err := os.OpenFile(site.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	p := &process{cmd: site.command(context.Background(), program.Path, program.StopSignal, args...), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	started := make(chan error)
	go func() {
		// The parent whose death Linux reports is the thread that forked, so it must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // the outcome is in ProcessState
		}
	}()
	return p, <-started
}

func (p *process) await(ctx context.Context, ready func() error) error {
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("it ended with %s", p.cmd.ProcessState)
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

// Signalling fails only for a process that has exited, which is what stop and kill want.

func (p *process) stop(signal syscall.Signal) error {
	_ = p.cmd.Process.Signal(signal)
	_ = p.cmd.Process.Signal(syscall.SIGCONT)
	select {
	case <-p.done:
		return nil
	case <-time.After(stopTimeout):
		p.kill()
		return fmt.Errorf("%s did not stop within %s and was killed", p.cmd.Path, stopTimeout)
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}
