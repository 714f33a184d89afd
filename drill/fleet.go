package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/haru/haru/adapters/localservers"
)

// gracePeriod is what Kubernetes gives a pod between SIGTERM and SIGKILL.
const gracePeriod = 30 * time.Second

// fleet is haru's processes. It signals none but those that it started.
type fleet struct {
	bin, dir            string
	env                 []string
	http                *http.Client
	workers, schedulers []*pod

	mu sync.Mutex
	// badExits are the processes that ended unasked, or not cleanly when asked.
	badExits []string
}

// pod keeps its name, address and log across the processes that fill it.
type pod struct {
	name, program, addr, url string

	process *os.Process
	exited  chan struct{}
	// expected is the signal that the drill has sent to end the process, if any.
	expected atomic.Int32
}

func (f *fleet) pods() []*pod { return slices.Concat(f.schedulers, f.workers) }

func (f *fleet) logPath(p *pod) string { return filepath.Join(f.dir, p.name+".log") }

func (f *fleet) startAll(ctx context.Context) error {
	for len(f.pods()) < schedulers+workers {
		port, err := localservers.FreePort()
		if err != nil {
			return err
		}
		addr := fmt.Sprintf("127.0.0.1:%d", port)
		// A port looks free until its pod has started.
		if slices.ContainsFunc(f.pods(), func(p *pod) bool { return p.addr == addr }) {
			continue
		}
		group, program := &f.workers, "worker"
		if len(f.schedulers) < schedulers {
			group, program = &f.schedulers, "scheduler"
		}
		*group = append(*group, &pod{name: fmt.Sprintf("%s-%d", program, len(*group)+1), program: program, addr: addr, url: "http://" + addr})
	}
	return f.start(ctx, f.pods()...)
}

// start returns when the pods are ready.
func (f *fleet) start(ctx context.Context, pods ...*pod) error {
	for _, p := range pods {
		if err := f.launch(p); err != nil {
			return err
		}
	}
	for _, p := range pods {
		err := await(ctx, time.Minute, p.name+" to be ready", func() bool {
			_, err := call(ctx, f.http, http.MethodGet, p.url+"/readyz", "", nil)
			return err == nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) launch(p *pod) error {
	log, err := os.OpenFile(f.logPath(p), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(filepath.Join(f.bin, p.program))
	cmd.Env, cmd.Stdout, cmd.Stderr = append(slices.Clone(f.env), "HARU_HTTP_ADDR="+p.addr), log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	p.process, p.exited = cmd.Process, exited
	p.expected.Store(0)
	go func() {
		defer close(exited)
		err := cmd.Wait()
		switch signal := syscall.Signal(p.expected.Load()); {
		case signal == 0:
			f.noteExit("%s ended unasked: %v", p.name, cmd.ProcessState)
		case signal == syscall.SIGTERM && err != nil:
			f.noteExit("%s did not stop cleanly within %v of SIGTERM: %v", p.name, gracePeriod, err)
		}
	}()
	return nil
}

func (f *fleet) noteExit(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.badExits = append(f.badExits, fmt.Sprintf(format, args...))
}

// end signals the pods together and waits for them. One that has ended already has been noted.
func end(signal syscall.Signal, pods ...*pod) {
	var all sync.WaitGroup
	for _, p := range pods {
		if p.process == nil {
			continue
		}
		p.expected.Store(int32(signal))
		_ = p.process.Signal(signal)
		all.Go(func() {
			defer time.AfterFunc(gracePeriod, func() { _ = p.process.Kill() }).Stop()
			<-p.exited
		})
	}
	all.Wait()
}

func (f *fleet) killAll() { end(syscall.SIGKILL, f.pods()...) }
