package dashboard

import (
	"net/http"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

const timesShown = 5

// listView is one page of a list.
type listView[T any] struct {
	Items []T
	Total int
	Pager pager
}

type scheduleView struct {
	scheduling.Schedule
	Coming         comingRuns
	Runs           listView[scheduling.RunRecord]
	Rows, Duration chart
}

// comingRuns are a timing's next runs, or why it has none.
type comingRuns struct {
	Times   []time.Time
	Problem string
}

func (d *dashboard) schedules(w http.ResponseWriter, r *http.Request) error {
	schedules, total, err := d.Schedules.List(r.Context(), pageOf(r))
	if err != nil {
		return err
	}
	return d.render(w, r, page{Name: "schedules", Section: "schedules", Title: "Schedules", Refresh: 3},
		listView[scheduling.Schedule]{schedules, total, pagerOf(r, total)})
}

func (d *dashboard) schedule(w http.ResponseWriter, r *http.Request) (err error) {
	var view scheduleView
	if view.Schedule, err = d.Schedules.Get(r.Context(), r.PathValue("id")); err != nil {
		return err
	}
	if view.Coming, err = d.coming(r, view.Timing); err != nil {
		return err
	}
	if view.Runs, err = d.history(r, view.ID); err != nil {
		return err
	}
	view.Rows, view.Duration = d.runCharts(view.Runs.Items)
	p := page{Name: "schedule", Section: "schedules", Title: view.Name, Refresh: 5}
	if view.Running() {
		p.Refresh = 1
	}
	return d.render(w, r, p, view)
}

func (d *dashboard) coming(r *http.Request, timing scheduling.Timing) (comingRuns, error) {
	times, err := d.Schedules.Preview(r.Context(), timing, timesShown)
	if scheduling.IsRefusal(err) {
		return comingRuns{Problem: err.Error()}, nil
	}
	return comingRuns{Times: times}, err
}

func (d *dashboard) startRun(dry bool) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		run, err := d.Schedules.Start(r.Context(), actor, r.PathValue("id"), dry)
		if err != nil {
			return err
		}
		http.Redirect(w, r, "/runs/"+run.ID, http.StatusSeeOther)
		return nil
	}
}

func (d *dashboard) stopRun(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if err := d.Schedules.Stop(r.Context(), actor, id); err != nil {
		return err
	}
	return done(w, r, schedulePath(id), "The run was asked to stop. It will not be retried.")
}

func (d *dashboard) audit(w http.ResponseWriter, r *http.Request) error {
	records, total, err := d.Schedules.Audit(r.Context(), pageOf(r))
	if err != nil {
		return err
	}
	return d.render(w, r, page{Name: "audit", Section: "schedules", Title: "Audit"},
		listView[scheduling.AuditRecord]{records, total, pagerOf(r, total)})
}
