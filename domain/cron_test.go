package domain_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/haru/haru/domain"
)

// cron4jCases returns rows of expression, start, result and the next three times.
func cron4jCases(t testing.TB) (rows [][]string) {
	data, err := os.ReadFile("testdata/cron4j.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")[2:] {
		row := strings.Split(line, "\t")
		row[0] = strings.ReplaceAll(row[0], `\t`, "\t")
		rows = append(rows, row)
	}
	return rows
}

func cronZone(t rapid.TB, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func cronOf(t rapid.TB, expression string) domain.Cron {
	cron, err := domain.ParseCron(expression)
	if err != nil {
		t.Fatal(err)
	}
	return cron
}

func cronTime(t rapid.TB, text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func cronTicks(cron domain.Cron, after time.Time, zone *time.Location, count int) (ticks []string) {
	for range count {
		after = cron.Next(after, zone)
		ticks = append(ticks, after.Format(time.RFC3339))
	}
	return ticks
}

func TestCronAgreesWithCron4j(t *testing.T) {
	for _, row := range cron4jCases(t) {
		cron, err := domain.ParseCron(row[0])
		if row[2] != "ok" {
			if !errors.Is(err, domain.ErrInvalidCron) {
				t.Errorf("%q is %s, but got error %v", row[0], row[2], err)
			}
		} else if got := cronTicks(cron, cronTime(t, row[1]), cronZone(t, "Asia/Seoul"), 3); !slices.Equal(got, row[3:6]) {
			t.Errorf("%q from %s: got %v (%v), want %v", row[0], row[1], got, err, row[3:6])
		}
	}
}

func TestCronRefusalsSayWhatToWrite(t *testing.T) {
	for expression, want := range map[string]string{
		"0/15 * * * *":            "0-59",
		"0 0 * * 0-7":             "write *",
		"0 0 L-3 * *":             "28-L",
		"0 0 * * fri-tue/2":       "list the days",
		"0 0 0 * * ?":             "write five",
		"0 0 30 2 *":              "never fires",
		strings.Repeat("1,", 500): "100 characters",
	} {
		if _, err := domain.ParseCron(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want a mention of %q", expression, err, want)
		}
	}
}

func TestCronAcrossClockChanges(t *testing.T) {
	for name, tc := range map[string]struct{ zone, cron, after, want string }{
		"a gap fires as it ends":         {"America/New_York", "30 2 * * *", "2027-03-13T12:00:00Z", "2027-03-14T03:00:00-04:00 2027-03-15T02:30:00-04:00"},
		"seen from its last second":      {"America/New_York", "0 2 * * *", "2027-03-14T01:59:59-05:00", "2027-03-14T03:00:00-04:00 2027-03-15T02:00:00-04:00"},
		"several in a gap are one":       {"America/New_York", "0,30 2-3 * * *", "2027-03-14T00:00:00-05:00", "2027-03-14T03:00:00-04:00 2027-03-14T03:30:00-04:00"},
		"a repeat fires once":            {"America/New_York", "30 1 * * *", "2027-11-06T12:00:00Z", "2027-11-07T01:30:00-04:00 2027-11-08T01:30:00-05:00"},
		"seen from inside the repeat":    {"America/New_York", "30 1 * * *", "2027-11-07T01:10:00-05:00", "2027-11-08T01:30:00-05:00"},
		"hourly keeps its pace":          {"America/New_York", "30 * * * *", "2027-11-07T01:00:00-04:00", "2027-11-07T01:30:00-04:00 2027-11-07T01:30:00-05:00"},
		"a half-hour gap":                {"Australia/Lord_Howe", "15 2 * * *", "2027-10-02T12:00:00+10:30", "2027-10-03T02:30:00+11:00"},
		"a whole day missing":            {"Pacific/Apia", "0 9 * * *", "2011-12-29T10:00:00-10:00", "2011-12-31T00:00:00+14:00 2011-12-31T09:00:00+14:00"},
		"a distant leap year's last day": {"America/New_York", "0 9 * * *", "2040-12-31T03:00:00-05:00", "2040-12-31T09:00:00-05:00 2041-01-01T09:00:00-05:00"},
	} {
		want := strings.Fields(tc.want)
		if got := cronTicks(cronOf(t, tc.cron), cronTime(t, tc.after), cronZone(t, tc.zone), len(want)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestDailyCronFiresOnceOnEveryDay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := cronZone(t, rapid.SampledFrom([]string{"America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Santiago", "Asia/Seoul"}).Draw(t, "zone"))
		hour, minute := rapid.IntRange(0, 23).Draw(t, "hour"), rapid.IntRange(0, 59).Draw(t, "minute")
		cron := cronOf(t, fmt.Sprintf("%d %d * * *", minute, hour))
		day := domain.DateOf(time.Date(rapid.IntRange(2026, 2060).Draw(t, "year"), 1, 1, 0, 0, 0, 0, zone), zone)
		tick := day.Start(zone).Add(-time.Second)
		for range 370 {
			tick = cron.Next(tick, zone)
			gapEnd, _ := tick.ZoneBounds()
			if domain.DateOf(tick, zone) != day || (tick.Hour() != hour || tick.Minute() != minute) && !tick.Equal(gapEnd) {
				t.Fatalf("the tick for %v is %v", day, tick)
			}
			day = day.AddDays(1)
		}
	})
}

func FuzzParseCron(f *testing.F) {
	for _, row := range cron4jCases(f) {
		f.Add(row[0], uint32(1805007600))
	}
	f.Fuzz(func(t *testing.T, expression string, unix uint32) {
		cron, err := domain.ParseCron(expression)
		if err != nil {
			return
		}
		after, zone := time.Unix(int64(unix), 0), cronZone(t, "America/New_York")
		next := cron.Next(after, zone)
		if !next.After(after) || !cron.Next(next.Add(-time.Second), zone).Equal(next) {
			t.Fatalf("%q after %v: %v is not the next tick", expression, after, next)
		}
		// The covering expression can be longer than a user's may be.
		if covering, err := domain.ParseCron(cron.Covering()); err == nil {
			tick := cron.Next(after, time.UTC)
			if !covering.Next(tick.Add(-time.Second), time.UTC).Equal(tick) {
				t.Fatalf("%q does not cover %v of %q", cron.Covering(), tick, expression)
			}
		}
	})
}

func TestTimetable(t *testing.T) {
	calendars, _ := domain.NewCalendars(nil, time.UTC)
	korea, err := calendars.Lookup("KR")
	if err != nil {
		t.Fatal(err)
	}
	const friday = "2027-01-08T12:00:00+09:00"
	for name, tc := range map[string]struct {
		cron            string
		shift           bool
		now             string
		latest, next    string
		earlier, closed int
	}{
		"the weekend is dropped":          {"0 3 * * *", false, "01-10T23:00", "", "01-11T03:00", 0, 2},
		"a business day runs at any hour": {"0 3 * * *", false, "01-11T03:00", "01-11T03:00", "01-12T03:00", 0, 2},
		"shifted ticks wait":              {"0 3 * * *", true, "01-11T08:59", "", "01-11T09:00", 0, 0},
		"and become one run":              {"0 3 * * *", true, "01-11T09:00", "01-11T09:00", "01-12T03:00", 0, 0},
		"downtime is counted in runs":     {"0 3 * * *", true, "01-13T04:00", "01-13T03:00", "01-14T03:00", 2, 0},
		"Sundays never come":              {"0 3 * * sun", false, "01-11T09:00", "", "", 0, 1},
	} {
		at := func(text string) time.Time {
			if text == "" {
				return time.Time{}
			}
			return cronTime(t, "2027-"+text+":00+09:00")
		}
		table := domain.Timetable{Cron: cronOf(t, tc.cron), Zone: korea.Zone(), Calendar: &korea, Shift: tc.shift}
		due := table.Due(cronTime(t, friday), at(tc.now))
		if next := table.Next(due.Through); !due.Latest.Equal(at(tc.latest)) || due.Earlier != tc.earlier || due.Closed != tc.closed || !next.Equal(at(tc.next)) {
			t.Errorf("%s: got %+v, next %v", name, due, next)
		}
	}
}
