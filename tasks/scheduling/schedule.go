package scheduling

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Errors that callers of [Service] branch on. Any other is haru's fault or an outage.
var (
	ErrNotFound = errors.New("not found")
	ErrInvalid  = errors.New("invalid")
	ErrStale    = errors.New("changed by someone else")
	ErrRunning  = errors.New("still running")
	ErrDisabled = errors.New("disabled")
)

// IsRefusal reports whether err is the caller's to mend, and fit to show to them.
func IsRefusal(err error) bool {
	return slices.ContainsFunc([]error{ErrNotFound, ErrInvalid, ErrStale, ErrRunning, ErrDisabled},
		func(refusal error) bool { return errors.Is(err, refusal) })
}

// OnClosed says what becomes of a tick while its schedule's calendar is closed.
type OnClosed string

// A tick on a closed day is dropped, or ticks in a closed stretch become one run at its end.
const (
	SkipClosed  OnClosed = "skip"
	ShiftClosed OnClosed = "shift"
)

// Timing is when and for how long a schedule runs: the part of a config.json that is copied to its row.
type Timing struct {
	// Enabled is Fess's available.
	Enabled bool `json:"enabled"`
	// Cron is a cron4j expression. Blank means manual starts only.
	Cron string `json:"cron"`
	// Timezone is an IANA name. Blank means the one in haru.yaml.
	Timezone string `json:"timezone"`
	// Calendar may be blank, for a schedule that runs on any day.
	Calendar string   `json:"calendar"`
	OnClosed OnClosed `json:"on_closed"`
	// CatchUp runs the latest missed tick after downtime.
	CatchUp    bool `json:"catch_up"`
	MaxRetries int  `json:"max_retries"`
	// RetryDelay comes before the first retry, and doubles for each further one.
	RetryDelay Duration `json:"retry_delay"`
	// MaxDuration bounds the working time of all of a run's attempts together.
	MaxDuration Duration `json:"max_duration"`
}

// The script types that can be run. Any other may be saved, and fails its runs.
const (
	ScriptJavaScript = "javascript"
	ScriptTask       = "task"
)

// AnyTarget lets any worker take a run.
const AnyTarget = "all"

// Spec is what an operator can set of a schedule.
type Spec struct {
	Timing

	Name string `json:"name"`
	// Target is a comma list of names from the workers' HARU_TARGETS, or "all".
	Target     string `json:"target"`
	ScriptType string `json:"script_type"`
	ScriptData string `json:"script_data"`
	// JobLogging decides whether runs show in Fess's job log. They are recorded either way.
	JobLogging bool `json:"job_logging"`
	Crawler    bool `json:"crawler"`
	SortOrder  int  `json:"sort_order"`
}

// DefaultSpec is what a new schedule starts from.
func DefaultSpec() Spec {
	return Spec{
		Timing: Timing{
			OnClosed: SkipClosed, CatchUp: true, MaxRetries: 3,
			RetryDelay: Duration(5 * time.Second), MaxDuration: Duration(30 * time.Minute),
		},
		Target: AnyTarget, ScriptType: ScriptJavaScript, JobLogging: true,
	}
}

// Schedule is a stored Spec and where it stands.
type Schedule struct {
	Spec

	ID string `json:"id"`
	// Version is Fess's version_no: 1 when new, and one more with each change.
	Version int `json:"version_no"`
	// Job names the plug-in behind a schedule from schedules/ID; it is blank for one made through the API.
	Job       string    `json:"job,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
	UpdatedAt time.Time `json:"updated_at"`
	UpdatedBy string    `json:"updated_by"`
	// NextRun is zero when no tick is coming.
	NextRun time.Time `json:"next_run,omitzero"`
	// ActiveRunID names the run that is waiting or under way, if any.
	ActiveRunID string `json:"active_run_id,omitempty"`
	// LastRun is the latest finished run that was not a dry run, without its Detail.
	LastRun *RunRecord `json:"last_run,omitempty"`

	// SettledThrough is the moment up to which every tick has been dealt with.
	SettledThrough time.Time `json:"-"`
	// LookAt is when the ticker next has to consider the schedule; zero for never.
	LookAt time.Time `json:"-"`
	// Copied is what was last copied from config.json; nil for a schedule made through the API.
	Copied *Timing `json:"-"`
}

// Running is Fess's running: a run is waiting or under way, so a start would be refused.
func (s Schedule) Running() bool { return s.ActiveRunID != "" }

// jobScript is the script_data that stands for a configured job.
func jobScript(name string) string {
	return fmt.Sprintf("return container.getComponent(%q).execute(executor);", name)
}

// ParseTargets splits a comma list of targets into distinct lower-case names.
func ParseTargets(list string) []string {
	var names []string
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
