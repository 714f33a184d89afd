package domain

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// Cron is a parsed cron4j expression. Its zero value never fires.
type Cron struct {
	patterns []cronPattern
}

// cronPattern is one alternative. All five of its fields must match.
type cronPattern struct {
	minutes, hours, days, months, weekdays cronSet
}

// cronSet has bit n set when the field matches n.
type cronSet uint64

// lastDay stands for L among the days of the month.
const lastDay = 32

func (s cronSet) has(n int) bool { return s>>n&1 == 1 }

// from returns the least member that is n or more, or 64 or more if there is none.
func (s cronSet) from(n int) int { return n + bits.TrailingZeros64(uint64(s>>n)) }

// Next returns the first tick later than after, in zone.
//
// Where daylight saving skips a time, it fires as the gap ends, and a time that
// comes twice fires the first time. A pattern for every hour of the day names no
// time of day, so it keeps its pace through both.
func (c Cron) Next(after time.Time, zone *time.Location) time.Time {
	var first time.Time
	for _, pattern := range c.patterns {
		if next := pattern.next(after.In(zone)); first.IsZero() || next.Before(first) {
			first = next
		}
	}
	return first
}

// next walks the stretches in which the zone's offset is constant.
// Wall-clock readings are held as times in UTC.
func (p cronPattern) next(at time.Time) time.Time {
	namesTimeOfDay := p.hours != 1<<24-1
	earliest := wallClock(at, at).Truncate(time.Minute).Add(time.Minute)
	for {
		start, end := at.ZoneBounds()
		if !end.IsZero() && !end.After(at) {
			// Past a zone's table of changes, Go ends a leap year's last stretch a day early.
			end = at.Add(24 * time.Hour)
		}
		if namesTimeOfDay && !start.IsZero() {
			if seen := wallClock(start, start.Add(-time.Second)); seen.After(earliest) {
				earliest = seen
			}
		}
		wall := p.nextWall(earliest)
		tick := at.Add(wall.Sub(wallClock(at, at)))
		if end.IsZero() || tick.Before(end) {
			return tick.Round(0)
		}
		at, earliest = end, wallClock(end, end)
		if namesTimeOfDay && wall.Before(earliest) {
			return end
		}
	}
}

// wallClock is what a clock that keeps the offset in force at offsetAt shows at t.
func wallClock(t, offsetAt time.Time) time.Time {
	_, offset := offsetAt.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// nextWall returns the first matching minute at or after from. It ends because
// the parser keeps only patterns with a real date, and each date meets each weekday.
func (p cronPattern) nextWall(from time.Time) time.Time {
	from = from.Add(time.Minute - 1).Truncate(time.Minute)
	hour, minute := from.Hour(), from.Minute()
	for day := from.Truncate(24 * time.Hour); ; day, hour, minute = day.Add(24*time.Hour), 0, 0 {
		if !p.matchesDay(day) {
			continue
		}
		if !p.hours.has(hour) || p.minutes.from(minute) > 59 {
			hour, minute = p.hours.from(hour+1), 0
		}
		if hour < 24 {
			return day.Add(time.Duration(hour*60+p.minutes.from(minute)) * time.Minute)
		}
	}
}

func (p cronPattern) matchesDay(day time.Time) bool {
	_, month, number := day.Date()
	return p.months.has(int(month)) && p.weekdays.has(int(day.Weekday())) &&
		(p.days.has(number) || p.days.has(lastDay) && day.Add(24*time.Hour).Day() == 1)
}

func (p cronPattern) hasRealDate() bool {
	const leapYear = 2000
	for month := 1; month <= 12; month++ {
		length := time.Date(leapYear, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
		if p.months.has(month) && (p.days.has(lastDay) || p.days.from(1) <= length) {
			return true
		}
	}
	return false
}

// Covering returns a classic five-field expression, without | or L, that matches
// every minute that c matches and perhaps more, whether its reader joins day of
// month and weekday by AND or by OR.
func (c Cron) Covering() string {
	var all cronPattern
	for _, p := range c.patterns {
		all = cronPattern{all.minutes | p.minutes, all.hours | p.hours, all.days | p.days, all.months | p.months, all.weekdays | p.weekdays}
	}
	if all.days.has(lastDay) {
		all.days |= 0b1111 << 28
	}
	return fmt.Sprintf("%s %s %s %s %s",
		all.minutes.list(0, 59), all.hours.list(0, 23), all.days.list(1, 31), all.months.list(1, 12), all.weekdays.list(0, 6))
}

func (s cronSet) list(low, high int) string {
	var members []string
	for n := s.from(low); n <= high; n = s.from(n + 1) {
		members = append(members, strconv.Itoa(n))
	}
	if len(members) == high-low+1 {
		return "*"
	}
	return strings.Join(members, ",")
}
