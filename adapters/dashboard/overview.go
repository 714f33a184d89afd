package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// The overview shows the top of each list, so that it stays one screen however much there is.
const (
	lanesShown     = 8
	limitsShown    = 6
	schedulesShown = 6
	alertsShown    = 5
	hoursShown     = 48
)

type overviewView struct {
	Attention              []concern
	Waiting, Sent, Failed  int
	Empty                  time.Time
	Lanes                  []email.LaneStanding
	Limits                 []email.LimitUse
	Schedules              []scheduling.Schedule
	AllLanes, AllSchedules int
	Alerts                 []alerts.Recorded
	Hours                  chart
}

func (d *dashboard) overview(w http.ResponseWriter, r *http.Request) error {
	mail, err := d.Desk.Overview(r.Context())
	if err != nil {
		return err
	}
	schedules, allSchedules, err := d.Schedules.List(r.Context(), scheduling.Page{Size: 1000})
	if err != nil {
		return err
	}
	recent, err := d.Alerts.Recent(r.Context(), alertsShown)
	if err != nil {
		return err
	}
	view := overviewView{Attention: d.concerns(mail, schedules), AllLanes: len(mail.Lanes), AllSchedules: allSchedules, Alerts: recent}
	view.Waiting, view.Empty = backlog(mail.Lanes)
	view.Hours, view.Sent, view.Failed = d.hourly(mail.Hours)

	slices.SortStableFunc(mail.Lanes, func(a, b email.LaneStanding) int { return b.Waiting - a.Waiting })
	slices.SortStableFunc(mail.Limits, func(a, b email.LimitUse) int { return cmp.Or(cmp.Compare(share(b), share(a)), b.Used-a.Used) })
	slices.SortStableFunc(schedules, func(a, b scheduling.Schedule) int { return interest(b) - interest(a) })
	view.Lanes, view.Limits, view.Schedules = firstOf(mail.Lanes, lanesShown), firstOf(mail.Limits, limitsShown), firstOf(schedules, schedulesShown)
	return d.render(w, r, page{Name: "overview", Section: "overview", Title: "Overview", Refresh: 5}, view)
}

// backlog gives a zero time unless every lane has a forecast.
func backlog(lanes []email.LaneStanding) (waiting int, empty time.Time) {
	for _, lane := range lanes {
		waiting += lane.Waiting
		if lane.Empty.After(empty) {
			empty = lane.Empty
		}
	}
	if slices.ContainsFunc(lanes, func(lane email.LaneStanding) bool { return lane.Empty.IsZero() }) {
		return waiting, time.Time{}
	}
	return waiting, empty
}

func share(use email.LimitUse) float64 {
	if use.Limit == 0 {
		return -1
	}
	return float64(use.Used) / float64(use.Limit)
}

func interest(s scheduling.Schedule) int {
	switch {
	case s.Running():
		return 3
	case s.Enabled && s.LastRun != nil && failed(*s.LastRun):
		return 2
	case s.Enabled:
		return 1
	}
	return 0
}

// hourly also totals the last 24 hours.
func (d *dashboard) hourly(counts []email.HourCount) (c chart, sent, failed int) {
	first := d.Now().Truncate(time.Hour).Add(-(hoursShown - 1) * time.Hour)
	byHour := map[int64]email.HourCount{}
	for _, count := range counts {
		byHour[count.Hour.Truncate(time.Hour).Unix()] = count
	}
	columns := make([]column, hoursShown)
	for i := range columns {
		hour := first.Add(time.Duration(i) * time.Hour).In(d.clock.zone)
		count := byHour[hour.Unix()]
		columns[i] = column{
			Good: float64(count.Sent), Bad: float64(count.Failed),
			Tooltip: fmt.Sprintf("%s: %s sent, %s failed", d.clock.when(hour), number(count.Sent), number(count.Failed)),
		}
		switch hour.Hour() {
		case 0:
			columns[i].Label = hour.Format("Mon 2")
		case 12:
			columns[i].Label = hour.Format("15:04")
		}
		if i >= hoursShown-24 {
			sent, failed = sent+count.Sent, failed+count.Failed
		}
	}
	return newChart("Mail per hour", "", columns), sent, failed
}
