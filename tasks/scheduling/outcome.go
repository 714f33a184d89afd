package scheduling

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/alerts"
)

// mostCrashes keeps a job that kills its worker, or its connection, from going on for ever.
const mostCrashes = 5

// Ending is how an attempt ended.
type Ending string

// Only a failure spends a retry, and an interruption does not even count as an attempt.
const (
	EndedDone         Ending = "done"
	EndedFailed       Ending = "failed"
	EndedInterrupted  Ending = "interrupted"
	EndedCrashed      Ending = "crashed"
	EndedDisconnected Ending = "disconnected"
)

// Outcome is the end of an attempt and what it means for the run.
type Outcome struct {
	Ending Ending
	// Status is RunPending when another attempt follows, at RetryAt.
	Status        RunStatus
	At, RetryAt   time.Time
	Result, Error string
	Worked        time.Duration
	// Alert is stored with the outcome, so that no crash can come between them.
	Alert *alerts.Alert
}

// judge decides from what the work returned, and from why its context ended, if it did.
func judge(run RunRecord, err, cause error, now time.Time) Outcome {
	outcome := Outcome{Ending: EndedDone, At: now, RetryAt: now}
	switch {
	case errors.Is(cause, ErrStopped):
		outcome.Status, outcome.Error = RunStopped, ErrStopped.Error()
	case errors.Is(cause, ErrTimedOut):
		outcome.Status = RunTimedOut
		outcome.Error = fmt.Sprintf("%v (%v) and was stopped", ErrTimedOut, time.Duration(run.Spec.MaxDuration))
		if errors.Is(err, errLockBusy) {
			outcome.Error += ": " + clip(err.Error())
		}
		outcome.Alert = run.alert("timed-out", alerts.Warning, "ran past its max_duration",
			outcome.Error+". The next run goes on with the work; raise max_duration if this keeps happening.")
	case err == nil:
		outcome.Status = RunOK
	case errors.Is(cmp.Or(cause, err), ErrDisconnected):
		outcome.Ending, outcome.Status, outcome.Error = EndedDisconnected, RunPending, clip(err.Error())
		if run.Crashes+1 >= mostCrashes {
			outcome.fail(run, clip(fmt.Sprintf("%d attempts in a row were cut off before they committed a batch; the last was %v", mostCrashes, err)))
		}
	case cause != nil || errors.Is(err, ErrInterrupted):
		outcome.Ending, outcome.Status = EndedInterrupted, RunPending
	case run.Failures < run.Spec.MaxRetries && !IsPermanent(err):
		outcome.Ending, outcome.Status, outcome.Error = EndedFailed, RunPending, clip(err.Error())
		outcome.RetryAt = now.Add(run.Spec.retryDelay(run.Failures + 1))
	default:
		outcome.Ending = EndedFailed
		outcome.fail(run, clip(err.Error()))
	}
	return outcome
}

// judgeCrash decides for a run whose worker has let its lease run out.
func judgeCrash(run RunRecord, now time.Time) Outcome {
	outcome := Outcome{Ending: EndedCrashed, Status: RunPending, At: now, RetryAt: now, Worked: time.Duration(run.Worked)}
	outcome.Error = fmt.Sprintf("worker %s stopped answering", run.Worker)
	if run.Crashes+1 >= mostCrashes {
		outcome.fail(run, fmt.Sprintf("%d workers in a row stopped answering during this run, the last being %s; see whether it runs them out of memory", mostCrashes, run.Worker))
	}
	return outcome
}

func (o *Outcome) fail(run RunRecord, reason string) {
	o.Status, o.Error = RunFailed, reason
	o.Alert = run.alert("failed", alerts.Failure, "failed", fmt.Sprintf("Attempt %d was the last: %s", run.Attempts, reason))
}

// alert returns nil for a dry run, which an operator is watching.
func (r RunRecord) alert(kind string, level alerts.Level, happened, text string) *alerts.Alert {
	if r.DryRun {
		return nil
	}
	return &alerts.Alert{
		Key: "run:" + r.ID + ":" + kind, Level: level,
		Title: fmt.Sprintf("Schedule %s %s", cmp.Or(r.Spec.Name, r.ScheduleID), happened),
		Text:  fmt.Sprintf("%s\nSchedule %s, run %s, due %s.", text, r.ScheduleID, r.ID, r.ScheduledAt.Format(time.RFC3339)),
	}
}
