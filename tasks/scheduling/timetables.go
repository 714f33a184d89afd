package scheduling

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/haru/haru/domain"
)

// Timetables is what turns a schedule's Timing into moments.
type Timetables struct {
	// Zone is for schedules that name none.
	Zone      *time.Location
	Calendars domain.Calendars
	// DayChanges returns the days that operators have closed or opened.
	// Without it, Calendars are taken as they are.
	DayChanges func(ctx context.Context) ([]domain.DayChange, error)
}

// current returns t with the operators' changes applied.
func (t Timetables) current(ctx context.Context) (Timetables, error) {
	if t.DayChanges == nil {
		return t, nil
	}
	changes, err := t.DayChanges(ctx)
	if err != nil {
		return t, fmt.Errorf("read the calendars' changes: %w", err)
	}
	t.Calendars = t.Calendars.WithChanges(changes)
	return t, nil
}

func (t Timetables) zone(timing Timing) (*time.Location, error) {
	if timing.Timezone == "" {
		return t.Zone, nil
	}
	zone, err := time.LoadLocation(timing.Timezone)
	// "Local" would differ from one replica to the next.
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("timezone %.100q is unknown; write an IANA name such as Asia/Seoul", timing.Timezone)
	}
	return zone, nil
}

// of gives a timetable that never fires for a blank cron.
func (t Timetables) of(timing Timing) (domain.Timetable, error) {
	zone, err := t.zone(timing)
	if err != nil {
		return domain.Timetable{}, err
	}
	table := domain.Timetable{Zone: zone, Shift: timing.OnClosed == ShiftClosed}
	if timing.Calendar != "" {
		calendar, err := t.Calendars.Lookup(timing.Calendar)
		if err != nil {
			return domain.Timetable{}, fmt.Errorf("calendar: %w", err)
		}
		table.Calendar = &calendar
	}
	if strings.TrimSpace(timing.Cron) != "" {
		table.Cron, err = domain.ParseCron(timing.Cron)
	}
	return table, err
}

const (
	mostRetries = 100
	longestRun  = 7 * 24 * time.Hour
)

func (t Timetables) validate(timing Timing) error {
	switch {
	case timing.OnClosed != SkipClosed && timing.OnClosed != ShiftClosed:
		return fmt.Errorf(`on_closed is %.100q; write "skip" or "shift"`, timing.OnClosed)
	case timing.MaxRetries < 0 || timing.MaxRetries > mostRetries:
		return fmt.Errorf("max_retries is %d; write a number from 0 to %d", timing.MaxRetries, mostRetries)
	case timing.RetryDelay < 0 || timing.RetryDelay > Duration(longestRetryDelay):
		return errors.New(`retry_delay is out of range; write a duration of up to "1h"`)
	case timing.MaxDuration <= 0 || timing.MaxDuration > Duration(longestRun):
		return errors.New(`max_duration is out of range; write a duration above zero and up to "168h", such as "30m"`)
	}
	_, err := t.of(timing)
	return err
}

const longestRetryDelay = time.Hour

// retryDelay is the wait after the given number of failed attempts.
func (t Timing) retryDelay(failures int) time.Duration {
	return min(time.Duration(t.RetryDelay)<<min(failures-1, 20), longestRetryDelay)
}

// sameTicks reports whether two timings call for runs at the same moments.
func (t Timing) sameTicks(other Timing) bool {
	return t.Enabled == other.Enabled && t.Cron == other.Cron && t.Timezone == other.Timezone &&
		t.Calendar == other.Calendar && t.OnClosed == other.OnClosed
}
