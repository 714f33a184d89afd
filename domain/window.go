package domain

import "time"

// SendWindow says whether mail may leave at some moment.
type SendWindow struct {
	Open bool
	// Until is when that changes, in the calendar's zone: the next opening if closed, else the close.
	// It is zero if the calendar never closes again.
	Until time.Time
	// Reason says why it is closed, such as "Saturday", "설날" or "outside 09:00-18:00".
	Reason string
}

// DecideSendWindow says whether mail may leave at now, and if not, when.
// The calendar's zone decides: Friday night in London is Saturday in Seoul.
func DecideSendWindow(now time.Time, cal Calendar) SendWindow {
	if cal.AlwaysOpen() {
		return SendWindow{Open: true}
	}
	today := DateOf(now, cal.zone)
	// This ends: a calendar has a workday, and only so many days are closed by date.
	for day := today; ; day = day.AddDays(1) {
		opens, closes, ok := cal.hoursOn(day)
		switch {
		case !ok || !now.Before(closes):
			continue
		case now.Before(opens):
			return SendWindow{Until: opens, Reason: cal.whyWaiting(now, today)}
		case cal.opens == 0 && cal.closes == endOfDay:
			return SendWindow{Open: true, Until: cal.endOfRun(day)}
		default:
			return SendWindow{Open: true, Until: closes}
		}
	}
}

// hoursOn returns when a day opens and closes, if it does.
func (c *Calendar) hoursOn(day Date) (opens, closes time.Time, ok bool) {
	if c.whyClosed(day) != "" {
		return opens, closes, false
	}
	start := c.opens
	if c.whyClosed(day.AddDays(-1)) != "" {
		start = c.resumes
	}
	opens, closes = day.reaches(start, c.zone), day.reaches(c.closes, c.zone)
	// Daylight saving can skip a short range whole.
	return opens, closes, opens.Before(closes)
}

// endOfRun returns when the business days that follow day without a break end, or zero if they never do.
func (c *Calendar) endOfRun(day Date) time.Time {
	closed, ok := c.nextClosedDay(day.AddDays(1))
	if !ok {
		return time.Time{}
	}
	return closed.Start(c.zone)
}

func (c *Calendar) whyWaiting(now time.Time, today Date) string {
	if why := c.whyClosed(today); why != "" {
		return why
	}
	yesterday := c.whyClosed(today.AddDays(-1))
	if yesterday != "" && c.resumes > c.opens && now.Before(today.reaches(c.resumes, c.zone)) {
		return "before " + c.resumes.String() + " after " + yesterday
	}
	return "outside " + c.opens.String() + "-" + c.closes.String()
}
