package domain

import (
	"slices"
	"time"
)

// NoCalendar names the calendar that is always open.
const NoCalendar = "none"

// Calendar says on which days and at which hours mail may leave. Get one from Calendars.Lookup.
// It is safe for concurrent use, and its zero value is the calendar none.
type Calendar struct {
	name string
	zone *time.Location
	// country is the ISO code whose holidays apply, if any.
	country  string
	holidays *holidayBook

	opens, closes timeOfDay
	// resumes takes the place of opens after a closed day.
	resumes timeOfDay

	own, inherited dayRules
}

// dayRules is what one calendar, a country's or a company's, says about days.
type dayRules struct {
	rests [7]bool
	// changed is set by operators and wins over configured, which comes from the settings.
	changed, configured map[Date]DayChange
}

func (r *dayRules) on(day Date) (DayChange, bool) {
	if change, ok := r.changed[day]; ok {
		return change, true
	}
	change, ok := r.configured[day]
	return change, ok
}

// DayChange closes or opens one day of a calendar, whatever its rules say.
type DayChange struct {
	Calendar string
	Date     Date
	Open     bool
	// Note is shown as the reason why a closed day is closed.
	Note string
}

func (c DayChange) reason() string {
	switch {
	case c.Open:
		return ""
	case c.Note == "":
		return "closed day"
	default:
		return c.Note
	}
}

// ClosedDay is a day on which no business mail leaves.
type ClosedDay struct {
	Date Date `json:"date"`
	// Name is the holiday's name, the note of whoever closed the day, or else the weekday.
	Name string `json:"name"`
	// Weekend is set when the day is closed only because of its weekday.
	Weekend bool `json:"weekend,omitempty"`
}

// Name returns the name in its canonical letter case.
func (c Calendar) Name() string {
	if c.AlwaysOpen() {
		return NoCalendar
	}
	return c.name
}

// Zone returns the zone in which the calendar's days and hours are counted; UTC for none.
func (c Calendar) Zone() *time.Location {
	if c.AlwaysOpen() {
		return time.UTC
	}
	return c.zone
}

// Country returns the ISO code of the country whose holidays apply, or "".
func (c Calendar) Country() string { return c.country }

// AlwaysOpen reports whether this is the calendar none, whose days cannot be closed.
func (c Calendar) AlwaysOpen() bool { return c.name == "" }

// IsBusinessDay reports whether the calendar opens at some time of that day.
func (c Calendar) IsBusinessDay(day Date) bool { return c.whyClosed(day) == "" }

// Holidays lists a year's holidays and other days closed by date, those on weekends too, in order.
// A holiday that has been opened is left out.
func (c Calendar) Holidays(year int) []ClosedDay {
	var days []ClosedDay
	for day := (Date{year, time.January, 1}); day.Year == year; day = day.AddDays(1) {
		if closed := c.describe(day); closed.Name != "" && !closed.Weekend {
			days = append(days, closed)
		}
	}
	return days
}

// ClosedDays lists the next n closed days, weekends included, starting with from itself.
// It returns fewer when the calendar never closes again.
func (c Calendar) ClosedDays(from Date, n int) []ClosedDay {
	var days []ClosedDay
	for len(days) < n {
		day, ok := c.nextClosedDay(from)
		if !ok {
			break
		}
		days = append(days, c.describe(day))
		from = day.AddDays(1)
	}
	return days
}

func (c *Calendar) describe(day Date) ClosedDay {
	why := c.whyClosed(day)
	return ClosedDay{Date: day, Name: why, Weekend: why == day.Weekday().String()}
}

// whyClosed returns "" for a business day.
func (c *Calendar) whyClosed(day Date) string {
	if change, ok := c.own.on(day); ok {
		return change.reason()
	}
	weekday := day.Weekday()
	if change, ok := c.inherited.on(day); ok {
		// A country that works on a Friday holiday does not open an office that never works on Fridays.
		if change.Open && c.own.rests[weekday] && !c.inherited.rests[weekday] {
			return weekday.String()
		}
		return change.reason()
	}
	if c.holidays != nil {
		if name, ok := c.holidays.year(day.Year)[day]; ok {
			return name
		}
	}
	if c.own.rests[weekday] {
		return weekday.String()
	}
	return ""
}

// nextClosedDay finds the first closed day that is not before from.
func (c *Calendar) nextClosedDay(from Date) (next Date, found bool) {
	if c.holidays != nil || slices.Contains(c.own.rests[:], true) {
		for c.whyClosed(from) == "" {
			from = from.AddDays(1)
		}
		return from, true
	}
	// Nothing recurs here, so a walk through the days might never end.
	for _, days := range []map[Date]DayChange{c.own.changed, c.own.configured} {
		for day := range days {
			if day.Compare(from) >= 0 && (!found || day.Compare(next) < 0) && c.whyClosed(day) != "" {
				next, found = day, true
			}
		}
	}
	return next, found
}
