package domain

import "time"

// Timetable is a cron expression in a zone, and what a calendar does to its ticks.
type Timetable struct {
	Cron Cron
	Zone *time.Location
	// Calendar is nil when every day will do.
	Calendar *Calendar
	// Shift moves a tick that finds the calendar closed to the moment it opens.
	// Otherwise a tick on a closed day is dropped, and business hours play no part.
	Shift bool
}

// DueTicks is what has come due on a timetable.
type DueTicks struct {
	// Latest is the last moment that called for a run, or zero if none did.
	Latest time.Time
	// Earlier counts the moments before Latest that called for one.
	Earlier int
	// Closed counts the ticks dropped for a closed day.
	Closed int
	// Through is the moment up to which nothing more is owed. It stays before a
	// shifted tick until that is due, so that a change to the calendar still moves it.
	Through time.Time
}

// Due returns what came due after through, up to and including now.
func (t Timetable) Due(through, now time.Time) DueTicks {
	due := DueTicks{Through: through}
	for tick := t.Cron.Next(through, t.Zone); !tick.IsZero() && !tick.After(now); tick = t.Cron.Next(tick, t.Zone) {
		at := t.runsAt(tick)
		switch {
		case at.After(now):
			return due
		case at.IsZero():
			due.Closed++
		case due.Latest.IsZero():
			due.Latest = at
		case at.After(due.Latest):
			due.Latest = at
			due.Earlier++
		}
		due.Through = tick
	}
	return due
}

// Next returns when the first tick later than through calls for a run. It is zero
// if the calendar drops them all, as it does those of a schedule for Sundays.
func (t Timetable) Next(through time.Time) time.Time {
	const daysToTry = 400
	for range daysToTry {
		tick := t.Cron.Next(through, t.Zone)
		if tick.IsZero() {
			break
		}
		if at := t.runsAt(tick); !at.IsZero() {
			return at
		}
		zone := t.Calendar.Zone()
		through = DateOf(tick, zone).AddDays(1).Start(zone).Add(-time.Second)
	}
	return time.Time{}
}

// runsAt returns zero for a dropped tick.
func (t Timetable) runsAt(tick time.Time) time.Time {
	switch {
	case t.Calendar == nil:
	case t.Shift:
		if window := DecideSendWindow(tick, *t.Calendar); !window.Open {
			return window.Until.In(t.Zone)
		}
	case !t.Calendar.IsBusinessDay(DateOf(tick, t.Calendar.Zone())):
		return time.Time{}
	}
	return tick
}
