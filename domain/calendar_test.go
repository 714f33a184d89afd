package domain_test

import (
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/domain"
)

// The same cases on every run; -rapid.seed on the command line still picks others.
func init() { _ = flag.Set("rapid.seed", "2027") }

type calendarSpecs = map[string]domain.CalendarSpec

type fataler interface{ Fatal(...any) }

func lookupCalendar(t fataler, name string, specs calendarSpecs, changes ...domain.DayChange) domain.Calendar {
	all, err := domain.NewCalendars(specs, time.FixedZone("KST", 9*60*60))
	if err != nil {
		t.Fatal(err)
	}
	calendar, err := all.WithChanges(changes).Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return calendar
}

func calendarDate(t fataler, text string) domain.Date {
	day, err := domain.ParseDate(text)
	if err != nil {
		t.Fatal(err)
	}
	return day
}

func closedDayLines(days []domain.ClosedDay) []string {
	var lines []string
	for _, day := range days {
		lines = append(lines, day.Date.String()+"\t"+day.Name)
	}
	return lines
}

func TestKoreanHolidaysAreTheAnnouncedOnes(t *testing.T) {
	file, err := os.ReadFile("testdata/kr-holidays.tsv")
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Split(strings.TrimSpace(string(file)), "\n")[1:]
	kr := lookupCalendar(t, "KR", nil)
	got := closedDayLines(slices.Concat(kr.Holidays(2023), kr.Holidays(2025), kr.Holidays(2027)))
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestKoreanSubstitutesFollowTheLawOfTheirYear(t *testing.T) {
	kr := lookupCalendar(t, "KR", nil)
	for year, want := range map[int]string{
		2020: "01-27",                   // 광복절 and 개천절 on Saturdays earned nothing yet
		2021: "08-16 10-04 10-11",       // nor did Christmas
		2022: "09-12 10-10",             // nor 부처님 오신 날
		2024: "02-12 05-06",             // one for 설날, though it covers a whole weekend
		2026: "03-02 05-25 08-17 10-05", // none for 추석's Saturday or for 현충일
		2028: "10-05",                   // 추석 falls on 개천절
	} {
		var got []string
		for _, day := range kr.Holidays(year) {
			if strings.HasPrefix(day.Name, "대체공휴일") {
				got = append(got, day.Date.String()[5:])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%d: got %v, want %s", year, got, want)
		}
	}
}

func TestLunarHolidaysEndWithTheCoveredYears(t *testing.T) {
	kr := lookupCalendar(t, "KR", nil)
	for year := domain.KoreaCoveredFrom - 1; year <= domain.KoreaCoveredThrough+1; year++ {
		names := strings.Join(closedDayLines(kr.Holidays(year)), "\n")
		covered := year >= 2020 && year <= 2050
		for _, lunar := range []string{"설날 전날", "부처님 오신 날", "추석 다음 날"} {
			if strings.Contains(names, lunar) != covered {
				t.Errorf("%d: %s listed = %v", year, lunar, !covered)
			}
		}
	}
}

func TestEveryCountryHasAZoneHolidaysAndAWeekend(t *testing.T) {
	var builtIn domain.Calendars
	names := builtIn.Names()
	if len(names) != 50 || names[49] != "none" {
		t.Fatalf("names = %v", names)
	}
	for _, code := range names[:49] {
		calendar, err := builtIn.Lookup(strings.ToLower(code))
		if err != nil {
			t.Fatal(err)
		}
		if calendar.Name() != code || calendar.Country() != code || !strings.Contains(calendar.Zone().String(), "/") {
			t.Errorf("%s: name %q, country %q, zone %s", code, calendar.Name(), calendar.Country(), calendar.Zone())
		}
		if n := len(calendar.Holidays(2027)); n < 7 || n > 25 || calendar.IsBusinessDay(calendarDate(t, "2027-01-10")) {
			t.Errorf("%s: %d holidays, or open on a Sunday", code, n)
		}
	}
}

func TestCountriesCloseOnPublicAndObservedDays(t *testing.T) {
	for _, tc := range []struct {
		country, date string
		open          bool
	}{
		{"US", "2027-07-05", false}, // observed
		{"US", "2027-12-31", false}, // observed for the next year
		{"US", "2027-11-26", true},
		{"GB", "2027-12-28", false}, // a bank holiday
		{"IE", "2027-03-17", false}, // has no type in the library
		{"JP", "2026-09-22", false}, // between two holidays
		{"SE", "2027-12-31", true},  // customary only
		{"CH", "2027-03-19", true},  // some cantons only
	} {
		if got := lookupCalendar(t, tc.country, nil).IsBusinessDay(calendarDate(t, tc.date)); got != tc.open {
			t.Errorf("%s %s: open = %v", tc.country, tc.date, got)
		}
	}
}

func TestTheNearestWordOnADayWins(t *testing.T) {
	specs := calendarSpecs{
		"kr":     {Closed: []string{"2027-08-03"}},
		"Office": {Country: "kr", Workdays: []string{"Mon", "tuesday", "wed", "thu"}, Closed: []string{"2027-08-04"}, Open: []string{"2027-08-05"}},
		"plain":  {},
	}
	change := func(calendar, date string, open bool) domain.DayChange {
		return domain.DayChange{Calendar: calendar, Date: calendarDate(t, date), Open: open}
	}
	changes := []domain.DayChange{
		change("KR", "2027-08-02", false), change("KR", "2027-08-04", true), change("KR", "2027-08-05", false),
		change("kr", "2027-08-07", true), change("KR", "2027-01-01", true), change("KR", "2027-08-16", true),
		change("KR", "2027-08-09", false), change("OFFICE", "2027-08-09", true), change("office", "2027-08-10", false),
		change("gone", "2027-08-11", false), change("none", "2027-08-02", false),
	}
	for date, want := range map[string]string{
		"2027-08-02": "plain none",
		"2027-08-03": "plain none",
		"2027-08-04": "KR plain none",
		"2027-08-05": "Office plain none",
		"2027-08-07": "KR Office none",
		"2027-08-09": "Office plain none",
		"2027-08-10": "KR plain none",
		"2027-08-11": "KR Office plain none",
		"2027-08-16": "KR Office plain none",
		"2027-01-01": "KR plain none", // a Friday, on which the office never works
	} {
		var open []string
		for _, name := range []string{"KR", "office", "plain", "NONE"} {
			if calendar := lookupCalendar(t, name, specs, changes...); calendar.IsBusinessDay(calendarDate(t, date)) {
				open = append(open, calendar.Name())
			}
		}
		if got := strings.Join(open, " "); got != want {
			t.Errorf("%s: open are %q, want %q", date, got, want)
		}
	}
}

func TestChangesCanBeUndoneAndLeaveTheOriginalAlone(t *testing.T) {
	monday := calendarDate(t, "2027-01-11")
	base, _ := domain.NewCalendars(nil, time.UTC)
	closed := base.WithChanges([]domain.DayChange{{Calendar: "KR", Date: monday}})
	for i, all := range []domain.Calendars{closed, base, closed.WithChanges(nil)} {
		if kr, _ := all.Lookup("KR"); kr.IsBusinessDay(monday) != (i > 0) {
			t.Errorf("calendars %d: open = %v", i, kr.IsBusinessDay(monday))
		}
	}
}

func TestACountrysDefaultsCanBeOverridden(t *testing.T) {
	specs := calendarSpecs{"us": {Timezone: "America/Chicago"}, "Austin": {Country: "US"}}
	for _, name := range []string{"US", "Austin"} {
		calendar := lookupCalendar(t, name, specs)
		if calendar.Name() != name || calendar.Zone().String() != "America/Chicago" || len(calendar.Holidays(2027)) == 0 {
			t.Errorf("%s is %s in %s", name, calendar.Name(), calendar.Zone())
		}
	}
}

func TestClosedDays(t *testing.T) {
	from := calendarDate(t, "2027-07-11")
	kr := lookupCalendar(t, "KR", nil, domain.DayChange{Calendar: "KR", Date: from.AddDays(3), Note: "창립일"})
	days := kr.ClosedDays(from, 4)
	want := []string{"2027-07-11\tSunday", "2027-07-14\t창립일", "2027-07-17\t제헌절", "2027-07-18\tSunday"}
	if !slices.Equal(closedDayLines(days), want) || !days[0].Weekend || days[2].Weekend {
		t.Errorf("got %v", days)
	}
	daily := lookupCalendar(t, "daily", calendarSpecs{"daily": {Workdays: everyWorkday, Closed: []string{"2027-01-01", "2999-01-01"}}})
	if got := closedDayLines(daily.ClosedDays(from, 5)); !slices.Equal(got, []string{"2999-01-01\tclosed day"}) {
		t.Errorf("got %v", got)
	}
	if got := lookupCalendar(t, "none", nil).ClosedDays(from, 5); got != nil {
		t.Errorf("none closes on %v", got)
	}
}

func TestBadCalendarsAreRefusedByKey(t *testing.T) {
	for want, specs := range map[string]calendarSpecs{
		`calendars.a.country: "UK" is not built in`: {"a": {Country: "UK"}},
		`calendars.hr.country: hr is itself`:        {"hr": {Country: "KR"}},
		`calendars.a.timezone: "KST"`:               {"a": {Timezone: "KST"}},
		`calendars.a.timezone: "Local"`:             {"a": {Timezone: "Local"}},
		`calendars.a.workdays: the list is empty`:   {"a": {Workdays: []string{}}},
		`calendars.a.workdays: "mo"`:                {"a": {Workdays: []string{"mo"}}},
		`calendars.a.hours: "9-18" is not`:          {"a": {Hours: "9-18"}},
		`calendars.a.hours: "22:00-06:00" never`:    {"a": {Hours: "22:00-06:00"}},
		`calendars.a.resume_at: "25:00"`:            {"a": {ResumeAt: "25:00"}},
		`calendars.a.resume_at: 18:00 is not`:       {"a": {ResumeAt: "18:00", Hours: "09:00-18:00"}},
		`calendars.a.closed: "2027-02-29"`:          {"a": {Closed: []string{"2027-02-29"}}},
		`calendars.a.open: 2027-08-02 is listed`:    {"a": {Closed: []string{"2027-08-02"}, Open: []string{"2027-08-02"}}},
		`calendars.None: none is built in`:          {"None": {}},
		`calendars.a b: give it a name`:             {"a b": {}},
		`calendars.A and calendars.a differ`:        {"a": {}, "A": {}},
	} {
		if _, err := domain.NewCalendars(specs, time.UTC); !errors.Is(err, domain.ErrInvalidCalendar) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := (domain.Calendars{}).Lookup("Korea"); !errors.Is(err, domain.ErrUnknownCalendar) || !strings.Contains(err.Error(), "KR") {
		t.Errorf("got %v", err)
	}
}

func TestADayStartsAtItsFirstMoment(t *testing.T) {
	for _, tc := range []struct{ zone, date, want string }{
		{"Asia/Seoul", "2027-01-09", "2027-01-09T00:00:00+09:00"},
		{"America/Sao_Paulo", "2018-11-04", "2018-11-04T01:00:00-02:00"}, // midnight is skipped
		{"Atlantic/Azores", "2023-10-29", "2023-10-29T00:00:00Z"},        // midnight comes twice
		{"Pacific/Apia", "2011-12-30", "2011-12-31T00:00:00+14:00"},      // the whole day is skipped
	} {
		zone := lookupCalendar(t, "a", calendarSpecs{"a": {Timezone: tc.zone}}).Zone()
		if got := calendarDate(t, tc.date).Start(zone).Format(time.RFC3339); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.zone, got, tc.want)
		}
	}
}
