package main

import (
	"context"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/haru/haru/internal/faultproxy"
)

// freezeTime is well past the ten seconds of a lease.
const freezeTime = 15 * time.Second

func processFaults() []fault {
	return []fault{
		{name: "kill-worker", inject: func(ctx context.Context, i *injection) error { return i.kill(ctx, i.busyWorker(ctx)) }},
		{name: "kill-workers", inject: func(ctx context.Context, i *injection) error {
			i.loadWire(ctx)
			return i.kill(ctx, i.fleet.workers...)
		}},
		{name: "kill-schedulers", inject: func(ctx context.Context, i *injection) error {
			return i.kill(ctx, i.fleet.schedulers[i.random.IntN(schedulers):]...)
		}},
		{name: "freeze-worker", inject: func(ctx context.Context, i *injection) error { return i.freeze(ctx, i.busyWorker(ctx)) }},
		{name: "freeze-scheduler", inject: func(ctx context.Context, i *injection) error {
			return i.freeze(ctx, pick(i.random, i.fleet.schedulers...))
		}},
		{name: "roll-workers", inject: func(ctx context.Context, i *injection) error { return i.roll(ctx, i.fleet.workers) }},
		{name: "roll-schedulers", inject: func(ctx context.Context, i *injection) error { return i.roll(ctx, i.fleet.schedulers) }},
	}
}

// loadWire slows the relay for a moment, so that the signal that follows finds mail on the wire.
func (i *injection) loadWire(ctx context.Context) {
	i.delaysWire = true
	i.relayLink.Set(faultproxy.Fault{Delay: 300 * time.Millisecond})
	pause(ctx, time.Second)
	i.relayLink.Set(faultproxy.Fault{})
}

// busyWorker is the one with the most claims or, by the seed, the one with the oldest run; failing that, any.
func (i *injection) busyWorker(ctx context.Context) *pod {
	query := pick(i.random,
		`SELECT worker FROM haru.leases JOIN haru.deliveries ON claim = token AND status = 'queued' GROUP BY 1 ORDER BY count(*) DESC`,
		`SELECT worker FROM haru.runs WHERE status = 'running' ORDER BY seq`)
	chosen := pick(i.random, i.fleet.workers...)
	i.loadWire(ctx)
	var name string
	_ = i.db.QueryRowContext(ctx, query).Scan(&name) // there may be none
	for _, worker := range i.fleet.workers {
		if strings.Contains(name, pidMark(worker.process.Pid)) {
			chosen = worker
		}
	}
	return chosen
}

// pidMark is how a process shows in a worker's name, host:pid:random.
func pidMark(pid int) string { return ":" + strconv.Itoa(pid) + ":" }

func (i *injection) kill(ctx context.Context, pods ...*pod) error {
	for _, p := range pods {
		i.silenced = append(i.silenced, p.process.Pid)
	}
	end(syscall.SIGKILL, pods...)
	pause(ctx, time.Second)
	return i.fleet.start(ctx, pods...)
}

func (i *injection) freeze(ctx context.Context, p *pod) error {
	i.silenced = append(i.silenced, p.process.Pid)
	if err := p.process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	pause(ctx, freezeTime)
	return p.process.Signal(syscall.SIGCONT)
}

func (i *injection) roll(ctx context.Context, pods []*pod) error {
	for _, p := range pods {
		i.loadWire(ctx)
		end(syscall.SIGTERM, p)
		if err := i.fleet.start(ctx, p); err != nil {
			return err
		}
	}
	return nil
}
