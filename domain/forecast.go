package domain

import "time"

// forecastYears bounds the work for a backlog that its limits would hold for ever.
const forecastYears = 10

// Backlog is waiting mail and what holds it.
type Backlog struct {
	Count    int
	Calendar Calendar
	// Rate is the slowest that applies. With none, sending is taken to need no time.
	Rate Rate
	// Limits all apply at once, such as the sender's and the transport's.
	Limits []DailyLimit
	// Zone is where the day of the limits turns.
	Zone *time.Location
}

// DailyLimit is a cap on one day's mail and how much of it today has used. A Limit of zero means none.
type DailyLimit struct {
	Limit, Used int
}

// Forecast says when the last mail of a backlog will leave, in b.Zone, if no other mail competes with it.
// It reports false when that is more than ten years away.
func Forecast(now time.Time, b Backlog) (last time.Time, ok bool) {
	at, left, interval := now, b.Count, b.Rate.Interval()
	day, room := DateOf(now, b.Zone), b.room(true)
	horizon := now.AddDate(forecastYears, 0, 0)
	for last = now; left > 0; {
		if at.After(horizon) {
			return time.Time{}, false
		}
		window := DecideSendWindow(at, b.Calendar)
		if !window.Open {
			at = window.Until
			continue
		}
		for !at.Before(day.AddDays(1).Start(b.Zone)) {
			day, room = day.AddDays(1), b.room(false)
		}
		end := day.AddDays(1).Start(b.Zone)
		if room <= 0 {
			at = end
			continue
		}
		if !window.Until.IsZero() && window.Until.Before(end) {
			end = window.Until
		}
		sent := min(left, room)
		if interval > 0 {
			sent = min(sent, int((end.Sub(at)+interval-1)/interval))
		}
		last = at.Add(time.Duration(sent-1) * interval)
		at, left, room = last.Add(interval), left-sent, room-sent
	}
	return last.In(b.Zone), true
}

// room returns how many of the mails the limits let out on one day.
func (b Backlog) room(today bool) int {
	room := b.Count
	for _, daily := range b.Limits {
		if !today {
			daily.Used = 0
		}
		if daily.Limit > 0 {
			room = min(room, daily.Limit-daily.Used)
		}
	}
	return room
}
