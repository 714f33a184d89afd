package domain_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/haru/haru/domain"
)

var everyWorkday = []string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"}

func calendarTime(t fataler, text string, calendar domain.Calendar) time.Time {
	at, err := time.ParseInLocation("2006-01-02 15:04", text, calendar.Zone())
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestDecideSendWindow(t *testing.T) {
	specs := calendarSpecs{
		"office":  {Country: "KR", Hours: "09:00-18:00"},
		"early":   {Hours: "7:00-17:00"},
		"late":    {Hours: "07:00-17:00", ResumeAt: "10:30"},
		"daily":   {Workdays: everyWorkday},
		"skipped": {Timezone: "America/New_York", Workdays: everyWorkday, Hours: "02:10-02:50"},
		"night":   {Timezone: "America/New_York", Workdays: everyWorkday, Hours: "02:30-04:00"},
	}
	for name, tc := range map[string]struct{ calendar, now, until, reason string }{
		"Friday's last minute sends":     {"KR", "2027-01-08 23:59", "2027-01-09T00:00:00+09:00", ""},
		"Saturday's first minute waits":  {"KR", "2027-01-09 00:00", "2027-01-11T09:00:00+09:00", "Saturday"},
		"Monday morning waits":           {"KR", "2027-01-11 08:59", "2027-01-11T09:00:00+09:00", "before 09:00 after Sunday"},
		"Monday at nine sends all week":  {"KR", "2027-01-11 09:00", "2027-01-16T00:00:00+09:00", ""},
		"Tuesday night sends":            {"KR", "2027-01-12 02:00", "2027-01-16T00:00:00+09:00", ""},
		"Seollal waits":                  {"KR", "2027-02-07 10:00", "2027-02-10T09:00:00+09:00", "설날"},
		"a substitute day is waited out": {"KR", "2027-07-17 12:00", "2027-07-20T09:00:00+09:00", "제헌절"},
		"office hours end":               {"office", "2027-01-12 17:59", "2027-01-12T18:00:00+09:00", ""},
		"the evening waits":              {"office", "2027-01-08 18:00", "2027-01-11T09:00:00+09:00", "outside 09:00-18:00"},
		"hours set the resume time":      {"early", "2027-01-11 06:00", "2027-01-11T07:00:00+09:00", "outside 07:00-17:00"},
		"resume_at wins on Monday":       {"late", "2027-01-11 08:00", "2027-01-11T10:30:00+09:00", "before 10:30 after Sunday"},
		"but not on Tuesday":             {"late", "2027-01-11 17:00", "2027-01-12T07:00:00+09:00", "outside 07:00-17:00"},
		"none never closes":              {"none", "2027-01-09 00:00", "0001-01-01T00:00:00Z", ""},
		"nor does a seven-day week":      {"daily", "2027-01-09 00:00", "0001-01-01T00:00:00Z", ""},
		"a weekend of 47 hours":          {"US", "2027-03-13 12:00", "2027-03-15T09:00:00-04:00", "Saturday"},
		"an opening that is skipped":     {"night", "2027-03-14 01:00", "2027-03-14T03:00:00-04:00", "outside 02:30-04:00"},
		"hours that are skipped whole":   {"skipped", "2027-03-14 01:00", "2027-03-15T02:10:00-04:00", "outside 02:10-02:50"},
	} {
		calendar := lookupCalendar(t, tc.calendar, specs)
		got := domain.DecideSendWindow(calendarTime(t, tc.now, calendar).UTC(), calendar)
		if got.Open != (tc.reason == "") || got.Reason != tc.reason || got.Until.Format(time.RFC3339) != tc.until {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

// drawCalendar makes a calendar and a moment, often close to a change of the clocks.
func drawCalendar(t *rapid.T) (domain.Calendar, time.Time) {
	around := calendarDate(t, rapid.SampledFrom([]string{
		"2027-03-14", "2027-03-28", "2027-04-04", "2027-09-05", "2027-09-15", "2027-10-31", "2027-11-07", "2040-12-31",
	}).Draw(t, "around"))
	spec := domain.CalendarSpec{
		Country: rapid.SampledFrom([]string{"", "KR", "US", "JP"}).Draw(t, "country"),
		Timezone: rapid.SampledFrom([]string{
			"", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Europe/London", "Pacific/Kiritimati",
		}).Draw(t, "zone"),
		Workdays: rapid.OneOf(rapid.Just(everyWorkday), rapid.SliceOfN(rapid.SampledFrom(everyWorkday), 1, 12)).Draw(t, "workdays"),
	}
	clock := func(halfHours int) string { return fmt.Sprintf("%02d:%02d", halfHours/2, halfHours%2*30) }
	closes := 48
	if rapid.Bool().Draw(t, "has hours") {
		closes = rapid.IntRange(1, 48).Draw(t, "closes")
		spec.Hours = clock(rapid.IntRange(0, closes-1).Draw(t, "opens")) + "-" + clock(closes)
	}
	if rapid.Bool().Draw(t, "has resume_at") {
		spec.ResumeAt = clock(rapid.IntRange(0, closes-1).Draw(t, "resumes"))
	}
	var changes []domain.DayChange
	for _, offset := range rapid.SliceOfN(rapid.IntRange(-5, 10), 0, 4).Draw(t, "changed days") {
		changes = append(changes, domain.DayChange{Calendar: "a", Date: around.AddDays(offset), Open: rapid.Bool().Draw(t, "open")})
	}
	now := around.Start(time.UTC).Add(time.Duration(rapid.IntRange(-3000, 3000).Draw(t, "minutes")) * time.Minute)
	return lookupCalendar(t, "a", calendarSpecs{"a": spec}, changes...), now
}

func TestAWindowHoldsUntilItsEndAndThenTurns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		calendar, now := drawCalendar(t)
		window := domain.DecideSendWindow(now, calendar)
		if window.Open != (window.Reason == "") || window.Open && !calendar.IsBusinessDay(domain.DateOf(now, calendar.Zone())) {
			t.Fatalf("at %s: %+v", now, window)
		}
		end := window.Until
		if end.IsZero() {
			end = now.AddDate(0, 1, 0)
		} else if !end.After(now) || domain.DecideSendWindow(end, calendar).Open == window.Open {
			t.Fatalf("at %s: %+v, but nothing changes then", now, window)
		}
		for at := end.Add(-1); at.After(now); at = at.Add(-max(29*time.Minute, end.Sub(now)/100)) {
			if got := domain.DecideSendWindow(at, calendar); got.Open != window.Open || !got.Until.Equal(window.Until) {
				t.Fatalf("at %s: %+v, but at %s: %+v", now, window, at, got)
			}
		}
	})
}

func BenchmarkDecideSendWindow(b *testing.B) {
	kr := lookupCalendar(b, "KR", nil)
	now := calendarTime(b, "2027-01-12 10:00", kr)
	for b.Loop() {
		domain.DecideSendWindow(now, kr)
	}
}
