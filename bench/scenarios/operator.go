package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
)

func adminAPI() Scenario {
	return Scenario{
		Name: "admin", Size: 2000, Rounds: 1, About: "Median ms of a request, with %s schedules and with a hundredth of that.",
		Entries: smallAndLarge(callAdminAPI),
	}
}

func commandLine() Scenario {
	return Scenario{
		Name: "cli", Size: 100_000, Rounds: 1, About: "Median ms from start to exit, with %s mails waiting and with a hundredth of that.",
		Entries: smallAndLarge(runCommands),
	}
}

// timeCalls gives the median time of a call that is made that many times.
func timeCalls(name string, times int, call func() error) (report.Figure, error) {
	ms := make([]float64, times)
	for i := range ms {
		began := time.Now()
		if err := call(); err != nil {
			return report.Figure{}, err
		}
		ms[i] = milliseconds(time.Since(began))
	}
	return figure(name, report.Median(ms)), nil
}

func callAdminAPI(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
	h, err := startHaru(t, s, systems.Setup{})
	if err != nil {
		return nil, err
	}
	setting := fmt.Appendf(nil, `{"name": "Report", "target": "all", "sort_order": 0, "available": true, "job_logging": true,
		"cron_expression": "0 0 1 %d *", "script_type": "javascript", "script_data": "1 + 1"}`, time.Now().AddDate(0, 6, 0).Month())
	var created struct{ Response struct{ ID string } }
	get := func(path string) error { return h.Call(http.MethodGet, "/api/admin"+path, nil, nil) }
	var sample report.Sample
	for _, step := range []struct {
		name  string
		times int
		call  func() error
	}{
		{"create", t.Size, func() error { return h.Call(http.MethodPost, "/api/admin/scheduler/setting", setting, &created) }},
		{"read one", 50, func() error { return get("/scheduler/setting/" + created.Response.ID) }},
		{"list a page", 50, func() error { return get("/scheduler/settings") }},
		{"list all", 5, func() error { return get("/scheduler/settings?size=10000") }},
		{"run a script to its end", 5, func() error { _, err := h.RunJob(created.Response.ID); return err }},
		{"list logs", 50, func() error { return get("/joblog/logs") }},
	} {
		timed, err := timeCalls(step.name, step.times, step.call)
		if err != nil {
			return nil, err
		}
		sample = append(sample, timed)
	}
	return sample, nil
}

func runCommands(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
	h, err := startHaru(t, s, systems.Setup{})
	if err != nil {
		return nil, err
	}
	if err := park(t, h, 0); err != nil {
		return nil, err
	}
	var sample report.Sample
	const at = "2027-02-05T18:00:00+09:00"
	for _, args := range [][]string{
		{"--help"}, {"migrate"}, {"schedule", "list"}, {"mail", "list"}, {"window", "--calendar", "KR", "--at", at},
		{"calendar", "holidays", "KR", "--year", "2027"}, {"cron", "next", "0 3 * * *", "--from", at},
	} {
		timed, err := timeCalls("`"+strings.Join(args[:min(2, len(args))], " ")+"`", 7, func() error { return h.Command(args...) })
		if err != nil {
			return nil, err
		}
		sample = append(sample, timed)
	}
	return sample, nil
}
