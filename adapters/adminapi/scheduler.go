package adminapi

import (
	"net/http"

	"github.com/haru/haru/tasks/scheduling"
)

func (a *api) listSettings(r *http.Request) (response, error) {
	f := readForm(r)
	page := f.page()
	if f.err != nil {
		return response{}, f.err
	}
	schedules, total, err := a.service.List(r.Context(), page)
	return response{Settings: showAll(schedules, showSetting), Total: &total}, err
}

func (a *api) getSetting(r *http.Request, id string) (response, error) {
	schedule, err := a.service.Get(r.Context(), id)
	return response{Setting: new(showSetting(schedule))}, err
}

func (a *api) createSetting(r *http.Request) (response, error) {
	f := readForm(r)
	spec := f.spec(scheduling.DefaultSpec().Timing)
	if f.err != nil {
		return response{}, f.err
	}
	schedule, err := a.service.Create(r.Context(), actor(r), spec)
	return response{ID: schedule.ID, Created: new(true)}, err
}

func (a *api) updateSetting(r *http.Request) (response, error) {
	var id string
	var version int
	f := readForm(r)
	f.require("id", "version_no")
	f.id("id", &id)
	f.number("version_no", &version)
	if f.err != nil {
		return response{}, f.err
	}
	old, err := a.service.Get(r.Context(), id)
	if err != nil {
		return response{}, err
	}
	spec := f.spec(old.Timing)
	if f.err != nil {
		return response{}, f.err
	}
	_, err = a.service.Update(r.Context(), actor(r), id, version, spec)
	return response{ID: id, Created: new(false)}, err
}

func (a *api) deleteSetting(r *http.Request, id string) (response, error) {
	return response{ID: id, Created: new(false)}, a.service.Delete(r.Context(), actor(r), id)
}

func (a *api) start(r *http.Request, id string) (response, error) {
	var dryRun bool
	f := readForm(r)
	if f.boolean("dry_run", &dryRun); f.err != nil {
		return response{}, f.err
	}
	run, err := a.service.Start(r.Context(), actor(r), id, dryRun)
	answer := response{RunID: run.ID}
	if run.Spec.JobLogging {
		answer.JobLogID, answer.JobLogIDCamel = run.ID, run.ID
	}
	return answer, err
}

func (a *api) stop(r *http.Request, id string) (response, error) {
	return response{}, a.service.Stop(r.Context(), actor(r), id)
}
