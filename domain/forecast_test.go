package domain_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/haru/haru/domain"
)

func TestForecast(t *testing.T) {
	kr := lookupCalendar(t, "KR", nil)
	friday := calendarTime(t, "2027-01-08 15:00", kr)
	hourly := domain.Rate{Count: 1, Per: time.Hour}
	for name, tc := range map[string]struct {
		backlog domain.Backlog
		want    string
	}{
		"nothing waits":            {domain.Backlog{Calendar: kr}, "2027-01-08 15:00"},
		"nothing holds it":         {domain.Backlog{Count: 1e6, Calendar: kr}, "2027-01-08 15:00"},
		"a limit skips a weekend":  {domain.Backlog{Count: 250, Calendar: kr, Limits: []domain.DailyLimit{{Limit: 100}}}, "2027-01-12 00:00"},
		"today is overspent":       {domain.Backlog{Count: 1, Limits: []domain.DailyLimit{{}, {Limit: 5, Used: 9}}}, "2027-01-09 00:00"},
		"the last fits on Friday":  {domain.Backlog{Count: 9, Calendar: kr, Rate: hourly}, "2027-01-08 23:00"},
		"one more goes on Monday":  {domain.Backlog{Count: 10, Calendar: kr, Rate: hourly}, "2027-01-11 09:00"},
		"a billion takes no while": {domain.Backlog{Count: 1e9, Rate: domain.Rate{Count: 1000, Per: time.Second}}, "2027-01-20 04:46"},
	} {
		tc.backlog.Zone = kr.Zone()
		if got, ok := domain.Forecast(friday, tc.backlog); !ok || got.Format("2006-01-02 15:04") != tc.want {
			t.Errorf("%s: got %s, %v", name, got, ok)
		}
	}
	if got, ok := domain.Forecast(friday, domain.Backlog{Count: 1e9, Calendar: kr, Rate: hourly, Zone: kr.Zone()}); ok {
		t.Errorf("a hundred thousand years of mail ends on %s", got)
	}
}

func TestForecastAgreesWithSendingOneByOne(t *testing.T) {
	zones := []*time.Location{time.UTC, lookupCalendar(t, "KR", nil).Zone(), lookupCalendar(t, "US", nil).Zone()}
	rapid.Check(t, func(t *rapid.T) {
		calendar, now := drawCalendar(t)
		limit := domain.DailyLimit{Limit: rapid.IntRange(0, 40).Draw(t, "limit"), Used: rapid.IntRange(0, 50).Draw(t, "used")}
		backlog := domain.Backlog{
			Count: rapid.IntRange(1, 150).Draw(t, "count"), Calendar: calendar, Limits: []domain.DailyLimit{limit},
			Rate: domain.Rate{Count: rapid.IntRange(0, 30).Draw(t, "rate"), Per: time.Hour},
			Zone: zones[rapid.IntRange(0, len(zones)-1).Draw(t, "limit's zone")],
		}
		used := map[domain.Date]int{domain.DateOf(now, backlog.Zone): limit.Used}
		var want time.Time
		for at, sent := now, 0; sent < backlog.Count; {
			day := domain.DateOf(at, backlog.Zone)
			if window := domain.DecideSendWindow(at, calendar); !window.Open {
				at = window.Until
			} else if limit.Limit > 0 && used[day] >= limit.Limit {
				at = day.AddDays(1).Start(backlog.Zone)
			} else {
				used[day]++
				want, at, sent = at, at.Add(backlog.Rate.Interval()), sent+1
			}
		}
		if got, ok := domain.Forecast(now, backlog); !ok || !got.Equal(want) {
			t.Fatalf("got %s, %v; want %s", got, ok, want)
		}
	})
}
