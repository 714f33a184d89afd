package adminapi

import (
	"cmp"
	"net/http"

	"github.com/haru/haru/tasks/scheduling"
)

// jobLog is a run on the wire.
type jobLog struct {
	ID           string `json:"id"`
	JobName      string `json:"job_name"`
	JobStatus    string `json:"job_status"`
	Target       string `json:"target"`
	ScriptType   string `json:"script_type"`
	ScriptData   string `json:"script_data,omitempty"`
	ScriptResult string `json:"script_result,omitempty"`
	StartTime    string `json:"start_time"`
	EndTime      string `json:"end_time,omitempty"`

	// The rest are haru's own.
	ScheduleID    string               `json:"schedule_id"`
	RunStatus     scheduling.RunStatus `json:"run_status"`
	ScheduledTime string               `json:"scheduled_time"`
	StartedBy     string               `json:"started_by,omitempty"`
	DryRun        bool                 `json:"dry_run"`
	Late          bool                 `json:"late"`
	MissedTicks   int                  `json:"missed_ticks"`
	Attempts      int                  `json:"attempts"`
	Worker        string               `json:"worker,omitempty"`
	Counters      map[string]int64     `json:"counters,omitempty"`
	Detail        scheduling.RunDetail `json:"detail,omitzero"`
}

func showLog(r scheduling.RunRecord) jobLog {
	status, result := "running", r.Error
	if r.Status == scheduling.RunOK {
		status, result = "ok", r.Result
	} else if r.Status.Finished() {
		status = "fail"
	}
	return jobLog{
		ID: r.ID, JobName: r.Spec.Name, JobStatus: status, Target: r.Spec.Target,
		ScriptType: r.Spec.ScriptType, ScriptData: r.Spec.ScriptData, ScriptResult: result,
		// In Fess every log has a start, so a run that no worker has taken shows when it was due.
		StartTime: cmp.Or(millis(r.StartedAt), millis(r.ScheduledAt)), EndTime: millis(r.FinishedAt),

		ScheduleID: r.ScheduleID, RunStatus: r.Status, ScheduledTime: millis(r.ScheduledAt), StartedBy: r.StartedBy,
		DryRun: r.DryRun, Late: r.Late, MissedTicks: r.MissedTicks, Attempts: r.Attempts, Worker: r.Worker,
		Counters: r.Counters, Detail: r.Detail,
	}
}

func (a *api) listLogs(r *http.Request) (response, error) {
	filter := scheduling.RunFilter{LoggedOnly: true}
	f := readForm(r)
	f.id("schedule_id", &filter.ScheduleID)
	page := f.page()
	if f.err != nil {
		return response{}, f.err
	}
	runs, total, err := a.service.Runs(r.Context(), filter, page)
	return response{Logs: showAll(runs, showLog), Total: &total}, err
}

func (a *api) getLog(r *http.Request, id string) (response, error) {
	run, err := a.service.Run(r.Context(), id)
	return response{Log: new(showLog(run))}, err
}

func (a *api) deleteLog(r *http.Request, id string) (response, error) {
	return response{ID: id, Created: new(false)}, a.service.DeleteRun(r.Context(), actor(r), id)
}
