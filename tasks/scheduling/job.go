// Package scheduling runs jobs on a timetable: once per tick across any number
// of replicas, never overlapping, with retries, takeover and a history.
//
// A job is a [Job] value in a folder of tasks/schedules, and is handed a [Run].
// Operators work through [Service]; [Ticker] and [Runner] are the worker's part.
package scheduling

import (
	"context"
	"encoding/json"
	"errors"
)

// Job is a plug-in with settings of type S, a struct whose JSON keys are the
// job's own keys in config.json. Name, Domain and Run are required.
type Job[S any] struct {
	// Name is the job's folder.
	Name string
	// Domain is the first half of the lock {domain}:{schedule}.
	Domain string
	// Cron and Enabled apply where config.json is silent.
	// A job that changes the user's data leaves Enabled off.
	Cron    string
	Enabled bool
	// NeedsConfig is for a job that is useless with its defaults alone. It gets
	// no schedule without a config.json, though scripts can still reach it.
	NeedsConfig bool
	// DryRun promises that Run changes nothing when the run's DryRun is set.
	DryRun bool

	// Defaults returns fresh settings, over which config.json is decoded.
	Defaults func() S
	// Validate sees the settings at start-up, and again after a script's setters.
	// Its error names the key and the remedy; the file is added for it.
	Validate func(S) error

	// Run makes one attempt and returns a line for the history, which is kept
	// even beside an error. It must return soon after ctx ends, and with an
	// error unless its work is complete; context.Cause then gives ErrStopped,
	// ErrTimedOut or ErrInterrupted. Any other error, or a panic,
	// leads to another attempt, unless the error is marked by [Permanent].
	Run func(ctx context.Context, run *Run, settings S) (result string, err error)

	// Start and Stop are called for each of the job's schedules when a worker
	// starts and when it has drained. An error from Start stops the start-up.
	Start func(ctx context.Context, env Env, settings S) error
	Stop  func(ctx context.Context, env Env, settings S) error

	// Check compares the settings with the database for `haru doctor`. It changes nothing.
	Check func(ctx context.Context, env Env, settings S) ([]Finding, error)
	// Setters are all that a script may change, by the name that it calls, such
	// as "batchSize". "dryRun" is added for a job with DryRun.
	Setters map[string]Setter[S]
	// Wanted is asked, just before mail with an email.Guard is sent, whether each
	// of the guards' subjects still wants its mail. It answers in the same order.
	Wanted func(ctx context.Context, env Env, settings S, subjects []string) ([]bool, error)
}

// Definition is a [Job] of any settings type.
type Definition interface {
	traits() traits
	// instantiate decodes the job's own keys of a config.json over its defaults.
	instantiate(keys []configKey) (instance, error)
}

// Setter applies the argument of a script's call to the settings of one execution.
type Setter[S any] func(settings *S, argument json.RawMessage) error

// Set returns a Setter that decodes its argument strictly into one field.
func Set[S, V any](field func(*S) *V) Setter[S] {
	return func(settings *S, argument json.RawMessage) error {
		var value V
		if err := decodeStrictly(argument, &value); err != nil {
			return err
		}
		*field(settings) = value
		return nil
	}
}

// Finding is something that an operator should put right.
type Finding struct {
	// Schedule is filled in for a job's Check.
	Schedule string `json:"schedule"`
	Problem  string `json:"problem"`
	Remedy   string `json:"remedy"`
	// Warning is set when the schedule works in spite of the problem.
	Warning bool `json:"warning"`
}

// Why a run's context ends.
var (
	ErrStopped  = errors.New("stopped by an operator")
	ErrTimedOut = errors.New("ran past max_duration")
	// ErrInterrupted means that the run goes on elsewhere, with no retry spent:
	// the worker is shutting down, or has lost the lock or the run's row.
	ErrInterrupted = errors.New("interrupted")
)

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks err as one that another attempt would not cure. It keeps nil as nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether err, or an error that it wraps, came from [Permanent].
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}
