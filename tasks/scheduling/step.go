package scheduling

import (
	"fmt"
	"time"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/alerts"
)

const (
	// lateAfter marks a run as late.
	lateAfter = 10 * time.Second
	// missedAfter counts a tick as missed: it is alerted, and runs only with catch_up.
	missedAfter = time.Minute
)

// Step is what the passing of time means for one schedule.
type Step struct {
	ScheduleID     string
	SettledThrough time.Time
	// LookAt is zero when nothing is coming.
	LookAt time.Time
	Run    *RunRecord
	Alert  *alerts.Alert
	// Closed counts the ticks dropped for a closed day.
	Closed int
	// Overlapped is set by the store when Run was not made, because the one before has not finished.
	Overlapped bool
}

func decideStep(schedule Schedule, timetables Timetables, now time.Time) Step {
	step := Step{ScheduleID: schedule.ID, SettledThrough: schedule.SettledThrough}
	if !schedule.Enabled {
		return step
	}
	nextMinute := now.Truncate(time.Minute).Add(time.Minute)
	table, err := timetables.of(schedule.Timing)
	if err != nil {
		step.LookAt = nextMinute
		step.Alert = &alerts.Alert{
			Key: fmt.Sprintf("schedule:%s:broken:%s", schedule.ID, now.UTC().Format(time.DateOnly)), Level: alerts.Failure,
			Title: fmt.Sprintf("Schedule %s cannot tick", schedule.Name),
			Text:  fmt.Sprintf("%v. Edit schedule %s, or restore what it needs in haru.yaml.", err, schedule.ID),
		}
		return step
	}

	due := table.Due(schedule.SettledThrough, now)
	step.SettledThrough, step.Closed = due.Through, due.Closed
	// The calendar is asked only when the tick comes, and again each minute while
	// a shifted one waits, so that a day closed or opened meanwhile counts.
	if step.LookAt = table.Cron.Next(due.Through, table.Zone); !step.LookAt.IsZero() && !step.LookAt.After(now) {
		step.LookAt = nextMinute
	}
	if due.Latest.IsZero() {
		return step
	}

	delay := now.Sub(due.Latest)
	if schedule.CatchUp || delay <= missedAfter {
		run := newRun(schedule, now)
		run.ScheduledAt, run.MissedTicks, run.Late = due.Latest, due.Earlier, due.Earlier > 0 || delay > lateAfter
		step.Run = &run
	}
	if due.Earlier > 0 || delay > missedAfter {
		step.Alert = missedAlert(schedule, due, step.Run != nil)
	}
	return step
}

func missedAlert(schedule Schedule, due domain.DueTicks, runs bool) *alerts.Alert {
	fate := "does not run, because catch_up is off"
	if runs {
		fate = "runs now"
	}
	latest := due.Latest.Format(time.RFC3339)
	return &alerts.Alert{
		Key: fmt.Sprintf("schedule:%s:missed:%s", schedule.ID, latest), Level: alerts.Warning,
		Title: fmt.Sprintf("Schedule %s missed a tick", schedule.Name),
		Text: fmt.Sprintf("The tick of %s %s; earlier ticks skipped: %d. No scheduler or no worker was running, or they could not reach Redis or PostgreSQL.",
			latest, fate, due.Earlier),
	}
}
