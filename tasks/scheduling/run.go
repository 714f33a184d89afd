package scheduling

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/email"
)

// timePerMessage is ample to render and record one.
const timePerMessage = 10 * time.Millisecond

// Run is what a job is handed for one attempt, while it holds its lock.
// Counters, checkpoint, events and report carry over to later attempts of the
// same run, except in a dry run, which starts afresh.
//
// Package internal/testjobs runs a job in a test.
type Run struct {
	Env

	ID string
	// Key is the same for all attempts of this execution and differs from every
	// other's. It makes a good prefix for the keys of mail and alerts.
	Key string
	// ScheduledAt is the tick, or when the run was asked for.
	ScheduledAt time.Time
	// StartedAt is when the first attempt began.
	StartedAt time.Time
	// Attempt counts from 1. It grows after a failure or a crash, not after a deploy.
	Attempt int
	// Retries is how many attempts have failed so far, out of MaxRetries+1.
	Retries, MaxRetries int
	DryRun              bool

	// scope keeps apart the progress of jobs that one script executes.
	scope   string
	journal *journal
	mailer  Mailer
	alerter Alerter
}

// Send records mail, as bulk unless a message names its class. Give each message
// a key, so that another attempt repeats nothing. A dry run records nothing and
// gets no receipts.
func (r *Run) Send(ctx context.Context, messages []email.Message) ([]email.Receipt, error) {
	if r.DryRun || len(messages) == 0 {
		return nil, nil
	}
	messages = slices.Clone(messages)
	for i := range messages {
		if messages[i].Class == "" {
			messages[i].Class = email.Bulk
		}
	}
	return CallDatabase(ctx, LeaseTime+time.Duration(len(messages))*timePerMessage, func(ctx context.Context) ([]email.Receipt, error) {
		return r.mailer.Send(ctx, messages)
	})
}

// Alert tells the operators, once for each key, and not in a dry run.
// Failures and max_duration are alerted without the job's help.
func (r *Run) Alert(ctx context.Context, alert alerts.Alert) error {
	if r.DryRun {
		return nil
	}
	_, err := CallDatabase(ctx, LeaseTime, func(ctx context.Context) (bool, error) { return r.alerter.Raise(ctx, alert) })
	return err
}

// Add raises a counter, which operators see as progress. It is saved within a
// second; a count that must be exact across a crash belongs in [Batch.Add].
func (r *Run) Add(counter string, n int64) {
	r.journal.note(Progress{Counters: map[string]int64{r.scope + counter: n}})
}

// Counter returns a counter's total over all attempts so far.
func (r *Run) Counter(counter string) int64 { return r.journal.counter(r.scope + counter) }

// Checkpoint decodes what the last committed [Batch.SetCheckpoint] saved, if any did.
func (r *Run) Checkpoint(into any) (found bool, err error) {
	saved := r.journal.checkpoint(r.scope)
	if saved == nil {
		return false, nil
	}
	return true, json.Unmarshal(saved, into)
}

// Event logs name with fields, given as for slog, and keeps it with the run.
// It works after the run's context has ended, too.
func (r *Run) Event(name string, fields ...any) {
	r.Log.Info(name, append([]any{"event", name}, fields...)...)
	event := Event{At: r.Now(), Name: name, Fields: map[string]json.RawMessage{}}
	for _, field := range slog.Group("", fields...).Value.Group() {
		event.Fields[field.Key] = fieldJSON(field.Value.Resolve().Any())
	}
	r.journal.note(Progress{Events: []Event{event}})
}

// Report adds a line, formatted as by fmt.Sprintf, to what the operator is shown
// of the run. It is how a dry run says what it found.
func (r *Run) Report(format string, args ...any) {
	r.journal.note(Progress{Report: []string{clip(fmt.Sprintf(format, args...))}})
}

func fieldJSON(value any) json.RawMessage {
	switch v := value.(type) {
	case error:
		value = clip(v.Error())
	case time.Duration:
		value = Duration(v)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return fieldJSON(err)
	}
	return encoded
}
