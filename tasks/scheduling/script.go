package scheduling

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"
)

// ScriptEngine runs the script_data of schedules whose script_type is javascript or js.
type ScriptEngine interface {
	// Run returns the script's value as text, and must return soon after ctx ends.
	// An error of the script's own should be marked by [Permanent]. One from
	// [Component.Execute] should be wrapped, since it knows whether a retry can help.
	Run(ctx context.Context, script Script) (result string, err error)
}

// Script is one attempt at a schedule's script_data.
type Script struct {
	Source      string
	ScheduleID  string
	RunID       string
	ScheduledAt time.Time
	Log         *slog.Logger
	Container   Container
}

// Container gives a script the configured jobs.
type Container interface {
	// Component returns a job with a fresh copy of its settings.
	// The error for an unknown name lists the known ones.
	Component(name string) (Component, error)
}

// Component is a configured job in a script's hands.
type Component interface {
	// Setters lists what Set accepts, in alphabetical order.
	Setters() []string
	Set(setter string, argument json.RawMessage) error
	// Execute waits for the job's lock, runs the job as part of the script's run, and returns its result.
	Execute(ctx context.Context) (result string, err error)
}
