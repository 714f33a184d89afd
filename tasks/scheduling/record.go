package scheduling

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"time"
)

// RunStatus is where a run stands.
type RunStatus string

// A run is pending while it waits for a worker or for its next attempt. The last four are final.
const (
	RunPending  RunStatus = "pending"
	RunRunning  RunStatus = "running"
	RunOK       RunStatus = "ok"
	RunFailed   RunStatus = "failed"
	RunStopped  RunStatus = "stopped"
	RunTimedOut RunStatus = "timed_out"
)

// Finished reports whether the status is final.
func (s RunStatus) Finished() bool { return s != RunPending && s != RunRunning }

// RunRecord is a run as the history holds it.
type RunRecord struct {
	// ID is 32 hex digits.
	ID         string `json:"id"`
	ScheduleID string `json:"schedule_id"`
	// Spec is the schedule as it was when the run was made.
	Spec   Spec      `json:"spec"`
	Status RunStatus `json:"status"`
	// StartedBy is the actor of a manual start, and blank for a tick.
	StartedBy string `json:"started_by,omitempty"`
	DryRun    bool   `json:"dry_run"`

	ScheduledAt time.Time `json:"scheduled_at"`
	CreatedAt   time.Time `json:"created_at"`
	// StartedAt and FinishedAt are zero until they have happened.
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// Worked is the time spent in attempts, without the waits between them.
	Worked Duration `json:"worked"`
	Late   bool     `json:"late"`
	// MissedTicks came before this one and passed during downtime.
	MissedTicks int `json:"missed_ticks"`
	// OverlappedTicks were skipped because this run had not finished.
	OverlappedTicks int `json:"overlapped_ticks"`

	Attempts int `json:"attempts"`
	// Failures counts the attempts that ended in an error.
	Failures      int    `json:"failures"`
	Worker        string `json:"worker,omitempty"`
	StopRequested bool   `json:"stop_requested"`
	// Result and Error have at most 4,000 characters. While a run waits for a retry, Error is the last attempt's.
	Result   string           `json:"result,omitempty"`
	Error    string           `json:"error,omitempty"`
	Counters map[string]int64 `json:"counters,omitempty"`

	// Detail is left empty in lists.
	Detail RunDetail `json:"detail,omitzero"`
	// Claims is how often a worker has taken the run.
	Claims int `json:"-"`
	// Crashes is how many attempts have lost their worker or the database since the run last committed a batch.
	Crashes int `json:"-"`
	// Overdue is set once operators have been told that no worker takes the run.
	Overdue bool `json:"-"`
}

func newRun(schedule Schedule, now time.Time) RunRecord {
	return RunRecord{ID: newID(), ScheduleID: schedule.ID, Spec: schedule.Spec, Status: RunPending, ScheduledAt: now, CreatedAt: now}
}

func newID() string {
	var id [16]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// RunDetail is the bulky part of a run's record.
type RunDetail struct {
	Events []Event  `json:"events,omitempty"`
	Report []string `json:"report,omitempty"`
	// Settings are those that each executed job used, by its name.
	Settings    map[string]json.RawMessage `json:"settings,omitempty"`
	Checkpoints map[string]json.RawMessage `json:"-"`
}

// Page selects part of a list. Zero or less means the default: page 1, of 25.
type Page struct {
	Number int
	Size   int
}

// Bounds gives the page as SQL's LIMIT and OFFSET. A page holds at most 10,000 items.
func (p Page) Bounds() (limit, offset int64) {
	limit = 25
	if p.Size > 0 {
		limit = min(int64(p.Size), 10_000)
	}
	return limit, limit * (min(max(int64(p.Number), 1), 1<<40) - 1)
}

// RunFilter narrows the history. Its zero value matches every run.
type RunFilter struct {
	ScheduleID string
	// LoggedOnly leaves out runs made with job_logging off.
	LoggedOnly bool
}

// AuditRecord says who changed, started or stopped what.
type AuditRecord struct {
	At    time.Time `json:"at"`
	Actor string    `json:"actor"`
	// Action is create, update, delete, start, dry-run, stop or delete-run.
	Action     string `json:"action"`
	ScheduleID string `json:"schedule_id"`
	// Detail is for people: the fields that changed, or the run's ID.
	Detail string `json:"detail,omitempty"`
}

// Stats is what metrics show of a schedule. Dry runs do not count.
type Stats struct {
	ScheduleID string
	Enabled    bool
	// LastSuccess is zero if the history holds none.
	LastSuccess time.Time
	// LastStatus is blank, and LastDuration zero, until a run has finished.
	LastStatus   RunStatus
	LastDuration time.Duration
}
