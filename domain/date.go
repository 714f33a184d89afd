package domain

import (
	"cmp"
	"fmt"
	"time"
)

// Date is a day with no time and no zone. Dates can be compared with == and used as map keys.
type Date struct {
	Year  int
	Month time.Month
	Day   int
}

// DateOf returns the day that it is in zone at t.
func DateOf(t time.Time, zone *time.Location) Date {
	year, month, day := t.In(zone).Date()
	return Date{year, month, day}
}

// ParseDate reads a date such as 2027-08-02.
func ParseDate(text string) (Date, error) {
	t, err := time.Parse(time.DateOnly, text)
	// PostgreSQL has no year 0.
	if err != nil || t.Year() == 0 {
		return Date{}, fmt.Errorf("%q is not a date; write year, month and day, as in 2027-08-02", text)
	}
	return DateOf(t, time.UTC), nil
}

// String gives the form that ParseDate reads.
func (d Date) String() string { return d.utc().Format(time.DateOnly) }

// MarshalText makes a date a string in JSON.
func (d Date) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (d *Date) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDate(string(text))
	return err
}

// AddDays returns the date n days later, or earlier if n is negative.
func (d Date) AddDays(n int) Date {
	d.Day += n
	return DateOf(d.utc(), time.UTC)
}

// Weekday returns the day of the week.
func (d Date) Weekday() time.Weekday { return d.utc().Weekday() }

// Compare returns -1, 0 or 1 as d is before, the same as or after other.
func (d Date) Compare(other Date) int {
	return cmp.Or(cmp.Compare(d.Year, other.Year), cmp.Compare(d.Month, other.Month), cmp.Compare(d.Day, other.Day))
}

// Start returns the day's first moment in zone: 01:00 where daylight saving skips midnight.
func (d Date) Start(zone *time.Location) time.Time { return d.reaches(0, zone) }

// reaches returns the first moment at which zone's clocks show that time of this day, or a later one.
// time.Date will not do: for a time that is skipped or repeated it may pick either side of the change.
func (d Date) reaches(clock timeOfDay, zone *time.Location) time.Time {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	wall := d.utc().Add(time.Duration(clock) * time.Minute)
	before := offset(wall.Add(-24 * time.Hour))
	first := wall.Add(-before).In(zone)
	after := offset(first)
	if after == before {
		return first
	}
	if second := wall.Add(-after).In(zone); offset(second) == after {
		return second
	}
	jump, _ := first.ZoneBounds()
	return jump
}

func (d Date) utc() time.Time { return time.Date(d.Year, d.Month, d.Day, 0, 0, 0, 0, time.UTC) }

// timeOfDay is a reading of the clock, in minutes after 00:00.
type timeOfDay int

const endOfDay timeOfDay = 24 * 60

func (t timeOfDay) String() string { return fmt.Sprintf("%02d:%02d", t/60, t%60) }
