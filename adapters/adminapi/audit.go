package adminapi

import (
	"net/http"

	"github.com/haru/haru/tasks/scheduling"
)

type auditRecord struct {
	Time       string `json:"time"`
	Actor      string `json:"actor"`
	Action     string `json:"action"`
	ScheduleID string `json:"schedule_id"`
	Detail     string `json:"detail,omitempty"`
}

func showAuditRecord(r scheduling.AuditRecord) auditRecord {
	return auditRecord{Time: millis(r.At), Actor: r.Actor, Action: r.Action, ScheduleID: r.ScheduleID, Detail: r.Detail}
}

func (a *api) listAudit(r *http.Request) (response, error) {
	f := readForm(r)
	page := f.page()
	if f.err != nil {
		return response{}, f.err
	}
	records, total, err := a.service.Audit(r.Context(), page)
	return response{Records: showAll(records, showAuditRecord), Total: &total}, err
}
