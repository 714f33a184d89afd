package rig

import (
	"os"
	"runtime"
	"time"

	"github.com/prometheus/procfs"
)

// Part is a group of processes that is metered as one.
type Part string

// The parts. Sink is this process, so it includes making requests; Client is the commands that it runs.
const (
	Worker    Part = "worker"
	Scheduler Part = "scheduler"
	Postgres  Part = "PostgreSQL"
	Redis     Part = "Redis"
	Sink      Part = "sink"
	Client    Part = "CLI"
)

// Parts lists them in the order of a report.
func Parts() []Part { return []Part{Worker, Scheduler, Postgres, Redis, Sink, Client} }

// tick is the unit of CPU time in /proc.
const tick = 10 * time.Millisecond

// Usage is what a stretch of time cost.
type Usage struct {
	Elapsed time.Duration
	CPU     map[Part]time.Duration
	// PeakBytes is the most resident memory that one process of the part ever had. PostgreSQL's is
	// left out, as it is shared and outlives the trial.
	PeakBytes map[Part]uint64
}

// Meter is a running clock.
type Meter struct {
	trial *Trial
	began time.Time
	cpu   map[Part]time.Duration
}

// StartMeter first settles what the preparations left to do, so that it is not charged to the run.
func (t *Trial) StartMeter() (Meter, error) {
	if err := t.Exec("CHECKPOINT"); err != nil {
		return Meter{}, err
	}
	runtime.GC()
	usage, err := t.usage()
	return Meter{t, time.Now(), usage.CPU}, err
}

// Read returns the usage since the start.
func (m Meter) Read() (Usage, error) {
	elapsed := time.Since(m.began)
	usage, err := m.trial.usage()
	usage.Elapsed = elapsed
	for part := range usage.CPU {
		usage.CPU[part] -= m.cpu[part]
	}
	return usage, err
}

// Measure meters one call.
func (t *Trial) Measure(do func() error) (Usage, error) {
	meter, err := t.StartMeter()
	if err != nil {
		return Usage{}, err
	}
	if err := do(); err != nil {
		return Usage{}, err
	}
	return meter.Read()
}

func (t *Trial) usage() (Usage, error) {
	parts := map[int]Part{t.postgres.Pid(): Postgres, t.redisPid: Redis}
	for _, p := range t.processes {
		parts[p.pid] = p.part
	}
	usage := Usage{CPU: map[Part]time.Duration{}, PeakBytes: map[Part]uint64{}}
	all, err := procfs.AllProcs()
	for _, proc := range all {
		stat, err := proc.Stat()
		if err != nil {
			continue // it has just ended, and its time went to its parent
		}
		own, ofEndedChildren := time.Duration(stat.UTime+stat.STime)*tick, time.Duration(stat.CUTime+stat.CSTime)*tick
		if stat.PID == os.Getpid() {
			usage.CPU[Sink], usage.CPU[Client] = own, ofEndedChildren
		} else if part, ok := parts[stat.PPID]; ok {
			usage.CPU[part] += own + ofEndedChildren
		} else if part, ok := parts[stat.PID]; ok {
			usage.CPU[part] += own + ofEndedChildren
			if status, err := proc.NewStatus(); err == nil && part != Postgres {
				usage.PeakBytes[part] = max(usage.PeakBytes[part], status.VmHWM)
			}
		}
	}
	return usage, err
}
