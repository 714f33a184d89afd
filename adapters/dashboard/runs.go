package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

func failed(run scheduling.RunRecord) bool {
	return run.Status == scheduling.RunFailed || run.Status == scheduling.RunTimedOut
}

func (d *dashboard) history(r *http.Request, scheduleID string) (listView[scheduling.RunRecord], error) {
	runs, total, err := d.Schedules.Runs(r.Context(), scheduling.RunFilter{ScheduleID: scheduleID}, pageOf(r))
	return listView[scheduling.RunRecord]{runs, total, pagerOf(r, total)}, err
}

func (d *dashboard) runs(w http.ResponseWriter, r *http.Request) error {
	view, err := d.history(r, "")
	if err != nil {
		return err
	}
	return d.render(w, r, page{Name: "runs", Section: "schedules", Title: "Runs", Refresh: 3}, view)
}

func (d *dashboard) run(w http.ResponseWriter, r *http.Request) error {
	run, err := d.Schedules.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	p := page{Name: "run", Section: "schedules", Title: "Run of " + run.Spec.Name}
	if !run.Status.Finished() {
		p.Refresh = 1
	}
	return d.render(w, r, p, run)
}

// runCharts draws the finished real runs, oldest first.
func (d *dashboard) runCharts(newestFirst []scheduling.RunRecord) (rows, duration chart) {
	runs := slices.DeleteFunc(slices.Clone(newestFirst), func(run scheduling.RunRecord) bool { return run.DryRun || !run.Status.Finished() })
	slices.Reverse(runs)
	columns := func(measure func(scheduling.RunRecord) (float64, string)) (all []column) {
		for i, run := range runs {
			value, text := measure(run)
			c := column{Good: value, Link: "/runs/" + run.ID, Tooltip: fmt.Sprintf("%s, %s: %s", d.clock.when(run.ScheduledAt), words(run.Status), text)}
			if failed(run) {
				c.Good, c.Bad = 0, value
			}
			if i%max(3, len(runs)/4) == 0 {
				c.Label = run.ScheduledAt.In(d.clock.zone).Format("2 Jan")
			}
			all = append(all, c)
		}
		return all
	}
	if counter := mainCounter(runs); counter != "" {
		rows = newChart("Rows: "+words(counter), "", columns(func(run scheduling.RunRecord) (float64, string) {
			return float64(run.Counters[counter]), number(run.Counters[counter]) + " " + words(counter)
		}))
	}
	return rows, newChart("Duration", " s", columns(func(run scheduling.RunRecord) (float64, string) {
		return time.Duration(run.Worked).Seconds(), span(time.Duration(run.Worked))
	}))
}

// mainCounter is the largest of a job's own counters. Those that all data jobs keep beside theirs are left out.
func mainCounter(runs []scheduling.RunRecord) string {
	totals := map[string]int64{}
	for _, run := range runs {
		for name, n := range run.Counters {
			if !slices.Contains([]string{"batches", "skipped", "related_deleted"}, name) {
				totals[name] += n
			}
		}
	}
	return cmp.Or(slices.SortedFunc(maps.Keys(totals), func(a, b string) int {
		return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b))
	})...)
}
