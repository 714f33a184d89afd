package dashboard

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

type editView struct {
	Schedule scheduling.Schedule
	// Form is what was typed, so that a refused edit loses nothing.
	Form      url.Values
	Calendars []string
	Coming    comingRuns
	Problem   string
	Stale     bool
}

func formOf(s scheduling.Schedule) url.Values {
	return url.Values{
		"version": {strconv.Itoa(s.Version)}, "name": {s.Name}, "enabled": {strconv.FormatBool(s.Enabled)},
		"cron": {s.Cron}, "timezone": {s.Timezone}, "calendar": {s.Calendar}, "on_closed": {string(s.OnClosed)},
		"catch_up": {strconv.FormatBool(s.CatchUp)}, "max_retries": {strconv.Itoa(s.MaxRetries)},
		"retry_delay": {time.Duration(s.RetryDelay).String()}, "max_duration": {time.Duration(s.MaxDuration).String()},
		"target": {s.Target}, "script_type": {s.ScriptType}, "script_data": {s.ScriptData},
	}
}

// ticksOf reads the fields that decide when a schedule runs.
func ticksOf(form url.Values) scheduling.Timing {
	return scheduling.Timing{
		Enabled: form.Get("enabled") == "true", CatchUp: form.Get("catch_up") == "true",
		Cron: strings.TrimSpace(form.Get("cron")), Timezone: strings.TrimSpace(form.Get("timezone")),
		Calendar: strings.TrimSpace(form.Get("calendar")), OnClosed: scheduling.OnClosed(form.Get("on_closed")),
	}
}

// specOf keeps those fields of spec that the form does not have.
func specOf(form url.Values, spec scheduling.Spec) (_ scheduling.Spec, err error) {
	spec.Timing, spec.Name, spec.Target, spec.ScriptType = ticksOf(form), form.Get("name"), form.Get("target"), form.Get("script_type")
	// Browsers send a textarea's lines with CR LF.
	spec.ScriptData = strings.ReplaceAll(form.Get("script_data"), "\r\n", "\n")
	if spec.MaxRetries, err = strconv.Atoi(form.Get("max_retries")); err != nil {
		return spec, refusal{http.StatusBadRequest, "max_retries must be a whole number"}
	}
	for name, field := range map[string]*scheduling.Duration{"retry_delay": &spec.RetryDelay, "max_duration": &spec.MaxDuration} {
		duration, err := time.ParseDuration(strings.TrimSpace(form.Get(name)))
		if err != nil {
			return spec, refusal{http.StatusBadRequest, name + " must be a duration such as 30s or 1h30m"}
		}
		*field = scheduling.Duration(duration)
	}
	return spec, nil
}

func (d *dashboard) editSchedule(w http.ResponseWriter, r *http.Request) error {
	schedule, err := d.Schedules.Get(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return d.showForm(w, r, http.StatusOK, editView{Schedule: schedule, Form: formOf(schedule)})
}

func (d *dashboard) saveSchedule(w http.ResponseWriter, r *http.Request) error {
	schedule, err := d.Schedules.Get(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	version, _ := strconv.Atoi(r.PostFormValue("version"))
	spec, err := specOf(r.PostForm, schedule.Spec)
	if err == nil {
		_, err = d.Schedules.Update(r.Context(), actor, schedule.ID, version, spec)
	}
	if err == nil {
		return done(w, r, schedulePath(schedule.ID), "Saved.")
	}
	if statusOf(err) == http.StatusServiceUnavailable {
		return err
	}
	return d.showForm(w, r, statusOf(err),
		editView{Schedule: schedule, Form: r.PostForm, Problem: err.Error(), Stale: errors.Is(err, scheduling.ErrStale)})
}

func (d *dashboard) showForm(w http.ResponseWriter, r *http.Request, status int, view editView) (err error) {
	view.Calendars = d.Desk.Settings.Calendars.Names()
	if view.Coming, err = d.coming(r, ticksOf(view.Form)); err != nil {
		return err
	}
	return d.render(w, r, page{Name: "edit", Section: "schedules", Title: fmt.Sprint("Edit ", view.Schedule.Name), Status: status}, view)
}

// nextTimes is the part of the form that follows the typing.
func (d *dashboard) nextTimes(w http.ResponseWriter, r *http.Request) error {
	coming, err := d.coming(r, ticksOf(r.Form))
	if err != nil {
		return err
	}
	return writeHTML(w, http.StatusOK, d.pages["edit"].Lookup("coming"), coming)
}
