package adminapi

import "github.com/haru/haru/tasks/scheduling"

// setting is a schedule on the wire. Clients send it back, changed, to update.
type setting struct {
	ID             string `json:"id"`
	Name           string `json:"name"`
	Target         string `json:"target"`
	CronExpression string `json:"cron_expression,omitempty"`
	ScriptType     string `json:"script_type"`
	ScriptData     string `json:"script_data,omitempty"`
	JobLogging     bool   `json:"job_logging,string"`
	Crawler        bool   `json:"crawler,string"`
	Available      bool   `json:"available,string"`
	SortOrder      int    `json:"sort_order"`
	VersionNo      int    `json:"version_no"`
	Running        bool   `json:"running"`
	CreatedBy      string `json:"created_by"`
	CreatedTime    string `json:"created_time"`
	UpdatedBy      string `json:"updated_by"`
	UpdatedTime    string `json:"updated_time"`

	// The rest are haru's own.
	Timezone    string              `json:"timezone,omitempty"`
	Calendar    string              `json:"calendar,omitempty"`
	OnClosed    scheduling.OnClosed `json:"on_closed"`
	CatchUp     bool                `json:"catch_up"`
	MaxRetries  int                 `json:"max_retries"`
	RetryDelay  scheduling.Duration `json:"retry_delay"`
	MaxDuration scheduling.Duration `json:"max_duration"`
	Job         string              `json:"job,omitempty"`
	NextRunTime string              `json:"next_run_time,omitempty"`
}

func showSetting(s scheduling.Schedule) setting {
	return setting{
		ID: s.ID, Name: s.Name, Target: s.Target, CronExpression: s.Cron,
		ScriptType: s.ScriptType, ScriptData: s.ScriptData,
		JobLogging: s.JobLogging, Crawler: s.Crawler, Available: s.Enabled,
		SortOrder: s.SortOrder, VersionNo: s.Version, Running: s.Running(),
		CreatedBy: s.CreatedBy, CreatedTime: millis(s.CreatedAt), UpdatedBy: s.UpdatedBy, UpdatedTime: millis(s.UpdatedAt),

		Timezone: s.Timezone, Calendar: s.Calendar, OnClosed: s.OnClosed, CatchUp: s.CatchUp,
		MaxRetries: s.MaxRetries, RetryDelay: s.RetryDelay, MaxDuration: s.MaxDuration,
		Job: s.Job, NextRunTime: millis(s.NextRun),
	}
}

// spec reads a setting. Fess's fields are replaced, so an omitted one turns
// blank or off. haru's own, which Fess's clients do not know, default to those of kept.
func (f *form) spec(kept scheduling.Timing) scheduling.Spec {
	spec := scheduling.Spec{Timing: kept}
	spec.Cron, spec.Enabled = "", false

	f.require("name", "target", "script_type", "sort_order")
	f.text("name", &spec.Name)
	f.text("target", &spec.Target)
	f.text("cron_expression", &spec.Cron)
	f.text("script_type", &spec.ScriptType)
	f.text("script_data", &spec.ScriptData)
	f.flag("job_logging", &spec.JobLogging)
	f.flag("crawler", &spec.Crawler)
	f.flag("available", &spec.Enabled)
	f.number("sort_order", &spec.SortOrder)

	f.text("timezone", &spec.Timezone)
	f.text("calendar", &spec.Calendar)
	f.text("on_closed", (*string)(&spec.OnClosed))
	f.boolean("catch_up", &spec.CatchUp)
	f.number("max_retries", &spec.MaxRetries)
	f.duration("retry_delay", &spec.RetryDelay)
	f.duration("max_duration", &spec.MaxDuration)
	return spec
}
