package scheduling

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// What one run may keep, so that a talkative job cannot swell its row.
const (
	maxEvents      = 200
	maxReportLines = 500
	maxTextLength  = 4000
)

// Event is something that a job noted during a run.
type Event struct {
	At     time.Time                  `json:"at"`
	Name   string                     `json:"name"`
	Fields map[string]json.RawMessage `json:"fields,omitempty"`
}

// Progress is an addition to a run's row.
type Progress struct {
	// Counters are added to the row's; Checkpoints and Settings replace those of the same key.
	Counters    map[string]int64
	Checkpoints map[string]json.RawMessage
	Settings    map[string]json.RawMessage
	Events      []Event
	Report      []string
}

func (p *Progress) empty() bool {
	return len(p.Counters)+len(p.Checkpoints)+len(p.Settings)+len(p.Events)+len(p.Report) == 0
}

func (p *Progress) add(more Progress) {
	if p.Counters == nil {
		p.Counters, p.Checkpoints, p.Settings = map[string]int64{}, map[string]json.RawMessage{}, map[string]json.RawMessage{}
	}
	for name, n := range more.Counters {
		p.Counters[name] += n
	}
	maps.Copy(p.Checkpoints, more.Checkpoints)
	maps.Copy(p.Settings, more.Settings)
	p.Events = append(p.Events, more.Events...)
	p.Report = append(p.Report, more.Report...)
}

// Claim is a worker's ownership of a run. Each claim of a run has a higher number than the last.
type Claim struct {
	RunID  string
	Number int
}

// BatchWork is the inside of a fenced transaction. It returns what to record with it.
type BatchWork func(ctx context.Context, tx Querier) (Progress, error)

// ProgressStore writes to a run's row. Its errors wrap ErrInterrupted once the claim is void.
type ProgressStore interface {
	SaveProgress(ctx context.Context, claim Claim, progress Progress) error
	// Batch commits work and its progress together. With discard it commits the progress alone.
	Batch(ctx context.Context, claim Claim, options BatchOptions, discard bool, work BatchWork) error
}

// journal is an attempt's view of its run's progress.
type journal struct {
	store ProgressStore
	claim Claim

	mu      sync.Mutex
	total   Progress
	unsaved Progress
	// advanced is set once this attempt has committed a batch.
	advanced atomic.Bool
}

func (j *journal) note(progress Progress) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.total.Events) >= maxEvents {
		progress.Events = nil
	}
	switch lines := len(j.total.Report); {
	case lines > maxReportLines:
		progress.Report = nil
	case lines == maxReportLines && progress.Report != nil:
		progress.Report = []string{"(further lines are left out)"}
	}
	j.total.add(progress)
	j.unsaved.add(progress)
}

// save must not be called from two goroutines at once, or lines could change places.
func (j *journal) save(ctx context.Context) error {
	j.mu.Lock()
	progress := j.unsaved
	j.unsaved = Progress{}
	j.mu.Unlock()
	if progress.empty() {
		return nil
	}
	err := j.store.SaveProgress(ctx, j.claim, progress)
	if err != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		progress.add(j.unsaved)
		j.unsaved = progress
	}
	return err
}

func (j *journal) batch(ctx context.Context, options BatchOptions, discard bool, work BatchWork) error {
	var progress Progress
	err := j.store.Batch(ctx, j.claim, options, discard, func(ctx context.Context, tx Querier) (_ Progress, err error) {
		progress, err = work(ctx, tx)
		return progress, err
	})
	if err != nil {
		return err
	}
	j.advanced.Store(true)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.total.add(progress)
	return nil
}

func (j *journal) counter(name string) int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.total.Counters[name]
}

func (j *journal) checkpoint(scope string) json.RawMessage {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.total.Checkpoints[scope]
}

// clip makes a job's text fit to store: short, valid UTF-8, and free of the NUL that PostgreSQL refuses.
func clip(text string) string {
	characters := 0
	for i := range text {
		if characters++; characters > maxTextLength {
			text = text[:i]
			break
		}
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}
