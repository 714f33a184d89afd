package domain

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const maxCalendarName = 64

// CalendarSpec is a calendar as haru.yaml writes it. A field left empty takes its country's value.
type CalendarSpec struct {
	// Country is the ISO code whose holidays apply. Empty means no holidays.
	Country string `json:"country,omitempty" yaml:"country"`
	// Timezone is an IANA name. With no country it defaults to the zone given to NewCalendars.
	Timezone string `json:"timezone,omitempty" yaml:"timezone"`
	// Workdays are English day names, short or in full. Nil means Monday to Friday.
	Workdays []string `json:"workdays,omitempty" yaml:"workdays"`
	// ResumeAt is when the first business day after a closed day opens: by default 09:00, or the start of Hours.
	ResumeAt string `json:"resume_at,omitempty" yaml:"resume_at"`
	// Hours is a range within one day, such as 09:00-18:00.
	Hours string `json:"hours,omitempty" yaml:"hours"`
	// Closed and Open are dates.
	Closed []string `json:"closed,omitempty" yaml:"closed"`
	Open   []string `json:"open,omitempty" yaml:"open"`
}

// build's errors continue the path calendars.NAME, so they start with ".key:" or ":".
func (s CalendarSpec) build(name string, all Calendars, zone *time.Location) (Calendar, error) {
	if err := checkCalendarName(name); err != nil {
		return Calendar{}, fmt.Errorf(": %w", err)
	}
	calendar, err := s.base(name, all, zone)
	if err != nil {
		return Calendar{}, fmt.Errorf(".country: %w", err)
	}
	for _, step := range []struct {
		key   string
		apply func(*Calendar) error
	}{
		{"timezone", s.applyTimezone},
		{"workdays", s.applyWorkdays},
		{"hours", s.applyHours},
		{"resume_at", s.applyResumeAt},
		{"closed", func(c *Calendar) error { return c.configure(s.Closed, false) }},
		{"open", func(c *Calendar) error { return c.configure(s.Open, true) }},
	} {
		if err := step.apply(&calendar); err != nil {
			return Calendar{}, fmt.Errorf(".%s: %w", step.key, err)
		}
	}
	return calendar, nil
}

func checkCalendarName(name string) error {
	if strings.EqualFold(name, NoCalendar) {
		return errors.New("none is built in and always open; choose another name")
	}
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }
	if name == "" || utf8.RuneCountInString(name) > maxCalendarName || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("give it a name of 1 to %d letters, digits, - and _", maxCalendarName)
	}
	return nil
}

// base returns the calendar that the spec's other fields then change.
func (s CalendarSpec) base(name string, all Calendars, zone *time.Location) (Calendar, error) {
	switch {
	case IsCountry(name) && s.Country != "" && !strings.EqualFold(s.Country, name):
		return Calendar{}, fmt.Errorf("%s is itself a country's code, so it cannot follow %s; rename the calendar", name, s.Country)
	case IsCountry(name):
		return all.Lookup(name)
	case s.Country == "":
		return weekdayCalendar(name, zone), nil
	case !IsCountry(s.Country):
		return Calendar{}, fmt.Errorf("%q is not built in; use one of %s, or leave it out and list the holidays under closed",
			s.Country, strings.Join(countryCodes(), ", "))
	}
	calendar, err := all.Lookup(s.Country)
	calendar.name = name
	calendar.own, calendar.inherited = dayRules{rests: calendar.own.rests}, calendar.own
	return calendar, err
}

func (s CalendarSpec) applyTimezone(c *Calendar) (err error) {
	if s.Timezone == "" {
		return nil
	}
	// "Local" would let pods disagree.
	if c.zone, err = time.LoadLocation(s.Timezone); err != nil || s.Timezone == "Local" {
		return fmt.Errorf("%q is not a time zone; use an IANA name such as Asia/Seoul", s.Timezone)
	}
	return nil
}

func (s CalendarSpec) applyWorkdays(c *Calendar) error {
	if s.Workdays == nil {
		return nil
	}
	if len(s.Workdays) == 0 {
		return errors.New("the list is empty, so the calendar would never open; name a day, or leave it out for mon to fri")
	}
	c.own.rests = [7]bool{true, true, true, true, true, true, true}
	for _, name := range s.Workdays {
		day, ok := parseWorkday(strings.TrimSpace(name))
		if !ok {
			return fmt.Errorf("%q is not a day; use mon, tue, wed, thu, fri, sat or sun", name)
		}
		c.own.rests[day] = false
	}
	return nil
}

func parseWorkday(name string) (time.Weekday, bool) {
	for day := range time.Saturday + 1 {
		if strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3]) {
			return day, true
		}
	}
	return 0, false
}

func (s CalendarSpec) applyHours(c *Calendar) error {
	if s.Hours == "" {
		return nil
	}
	from, to, _ := strings.Cut(s.Hours, "-")
	opens, okFrom := parseTimeOfDay(from)
	closes, okTo := parseTimeOfDay(to)
	if !okFrom || !okTo {
		return fmt.Errorf(`%q is not a range of hours; write it as "09:00-18:00"`, s.Hours)
	}
	if opens >= closes {
		return fmt.Errorf("%q never opens; the end must be later on the same day, and midnight is 24:00", s.Hours)
	}
	c.opens, c.resumes, c.closes = opens, opens, closes
	return nil
}

func (s CalendarSpec) applyResumeAt(c *Calendar) error {
	if s.ResumeAt == "" {
		return nil
	}
	resumes, ok := parseTimeOfDay(s.ResumeAt)
	if !ok {
		return fmt.Errorf(`%q is not a time of day; write it as "09:00"`, s.ResumeAt)
	}
	if resumes >= c.closes {
		return fmt.Errorf("%s is not before the close at %s, so that day would never open; choose an earlier time", resumes, c.closes)
	}
	c.resumes = max(resumes, c.opens)
	return nil
}

func parseTimeOfDay(text string) (timeOfDay, bool) {
	text = strings.TrimSpace(text)
	if text == "24:00" {
		return endOfDay, true
	}
	t, err := time.Parse("15:04", text)
	return timeOfDay(t.Hour()*60 + t.Minute()), err == nil
}

func (c *Calendar) configure(dates []string, open bool) error {
	if c.own.configured == nil {
		c.own.configured = map[Date]DayChange{}
	}
	for _, text := range dates {
		day, err := ParseDate(text)
		if err != nil {
			return err
		}
		if earlier, ok := c.own.configured[day]; ok && earlier.Open != open {
			return fmt.Errorf("%s is listed under closed too; remove one of them", day)
		}
		c.own.configured[day] = DayChange{Calendar: c.name, Date: day, Open: open}
	}
	return nil
}
