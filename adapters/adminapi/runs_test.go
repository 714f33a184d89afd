package adminapi_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"

	"github.com/haru/haru/internal/testenv"
)

func TestStartAndItsLog(t *testing.T) {
	d := deploy(t)
	api := d.replica()
	id := api.create(object{"script_data": "return 6 * 7"})
	started := api.ok("PUT", schedulerAPI+"/"+id+"/start", "")
	logID := started.text("job_log_id")
	if !regexp.MustCompile(`^[0-9a-f]{32}$`).MatchString(logID) || started.text("jobLogId") != logID {
		t.Fatalf("start answered %s", started)
	}

	// No worker is up yet, so the run waits.
	waiting := api.ok("GET", jobLogAPI+"/log/"+logID, "").child("log")
	waiting.want(t, object{"job_status": "running", "end_time": nil})
	waiting.time(t, "start_time")
	api.setting(id).want(t, object{"running": true})
	api.refused("PUT", schedulerAPI+"/"+id+"/start", "", "running")
	api.refused("DELETE", jobLogAPI+"/log/"+logID, "", "running")

	d.startWorker()
	log := api.logOnce(logID, finished)
	log.want(t, object{
		"id": logID, "job_name": "report", "job_status": "ok", "target": "all", "script_type": "javascript",
		"script_data": "return 6 * 7", "script_result": "42", "schedule_id": id, "attempts": 1,
	})
	if log.time(t, "end_time").Before(log.time(t, "start_time")) {
		t.Errorf("the run ends before it starts: %s", log)
	}
	api.setting(id).want(t, object{"running": false})
}

func TestStartIsRefusedOrUnlogged(t *testing.T) {
	api := deploy(t).replica()
	disabled := api.create(object{"available": "false"})
	api.refused("PUT", schedulerAPI+"/"+disabled+"/start", "", "disabled")
	api.refused("PUT", schedulerAPI+"/nothing/start", "", "not found")

	unlogged := api.create(object{"job_logging": nil})
	api.refused("PUT", schedulerAPI+"/"+unlogged+"/start?dry_run=yes", "", "true or false")
	api.ok("PUT", schedulerAPI+"/"+unlogged+"/start", "").want(t, object{"job_log_id": nil, "jobLogId": nil})
	api.ok("GET", jobLogAPI+"/logs", "").want(t, object{"logs": []any{}, "total": 0})
}

func TestStopFromAnotherReplicaEndsALoop(t *testing.T) {
	d := deploy(t)
	d.startWorker()
	api, other := d.replica(), d.replica()
	id := api.create(object{"script_data": "while (true) {}"})
	other.ok("PUT", schedulerAPI+"/"+id+"/stop", "") // It is idle.
	other.refused("PUT", schedulerAPI+"/nothing/stop", "", "not found")

	runID := api.start(id)
	api.logOnce(runID, underWay)
	other.ok("PUT", schedulerAPI+"/"+id+"/stop", "")
	api.logOnce(runID, finished).want(t, object{"job_status": "fail", "run_status": "stopped", "attempts": 1})
}

func TestScriptOutcomes(t *testing.T) {
	d := deploy(t)
	d.startWorker()
	api := d.replica()
	for _, tc := range []struct {
		setting        object
		status, result string
	}{
		{object{"script_type": "JS"}, "ok", "^$"},
		{object{"script_data": "'가'.repeat(9000)"}, "ok", "^가+.$"},
		{object{"script_data": `'a\0b'`}, "ok", "^a.?b$"},
		{object{"script_data": "new Date(0).getHours()", "timezone": "Asia/Tokyo"}, "ok", "^9$"},
		{object{"script_data": "throw new Error('no stock')"}, "fail", "no stock"},
		{object{"script_type": "groovy"}, "fail", "groovy"},
		{object{"script_data": `container.getComponent("crawlJob").execute()`}, "fail", "crawlJob.*email"},
		{object{"script_data": "'x'.repeat(2**30)"}, "fail", "memory"},
		{object{"script_data": "for (;;) {}", "max_duration": "1s"}, "fail", "max_duration"},
	} {
		log := api.logOnce(api.start(api.create(tc.setting)), finished)
		log.want(t, object{"job_status": tc.status, "attempts": 1})
		if result := log.text("script_result"); !regexp.MustCompile(tc.result).MatchString(result) || len([]rune(result)) > 4000 {
			t.Errorf("%s gave %.200q", tc.setting, result)
		}
	}
}

func TestLogsOutliveTheirScheduleUntilDeleted(t *testing.T) {
	d := deploy(t)
	d.startWorker()
	api := d.replica()
	id, otherID := api.create(nil), api.create(nil)
	var runs []string
	for _, schedule := range []string{id, otherID, id} {
		runs = append(runs, api.logOnce(api.start(schedule), finished).text("id"))
	}

	api.ok("DELETE", schedulerAPI+"/setting/"+id, "").want(t, object{"id": id, "created": false})
	api.refused("GET", schedulerAPI+"/setting/"+id, "", "not found")
	api.refused("DELETE", schedulerAPI+"/setting/"+id, "", "not found")
	for query, want := range map[string][]string{
		"": {runs[2], runs[1], runs[0]}, "?size=2&page=2": {runs[0]}, "?schedule_id=" + id: {runs[2], runs[0]},
	} {
		if got := api.ok("GET", jobLogAPI+"/logs"+query, "").column("logs", "id"); got != strings.Join(want, " ") {
			t.Errorf("%q lists %s, want %s", query, got, want)
		}
	}

	api.ok("DELETE", jobLogAPI+"/log/"+runs[0], "").want(t, object{"id": runs[0], "created": false})
	api.ok("PUT", jobLogAPI+"/logs", `{"size": 1}`).want(t, object{"total": 2})
	for _, gone := range []string{runs[0], "not-hex"} {
		api.refused("GET", jobLogAPI+"/log/"+gone, "", "not found")
		api.refused("DELETE", jobLogAPI+"/log/"+gone, "", "not found")
	}
}

func TestAScriptSendsItsMailOncePerTick(t *testing.T) {
	d := deploy(t)
	for range 2 {
		d.startWorker()
		d.StartScheduler()
	}
	api := d.replica()
	id := api.create(object{
		"cron_expression": "0 * * * *",
		"script_data":     `container.getComponent("email").message({to: "team@example.com", subject: "Stand-up", text: "Now"}).execute()`,
	})
	dryRun := api.ok("PUT", schedulerAPI+"/"+id+"/start", `{"dry_run": true}`).text("run_id")
	api.logOnce(dryRun, finished).want(t, object{"job_status": "ok", "dry_run": true})

	for _, want := range []string{"ok ok", "ok ok ok", "ok ok ok ok"} {
		d.clock.Set(api.setting(id).time(t, "next_run_time").Add(time.Second))
		testenv.Eventually(t, "the tick's run succeeds", func() bool {
			return api.ok("GET", jobLogAPI+"/logs", "").column("logs", "job_status") == want
		})
	}

	sent, keys := d.Mail(), map[string]bool{}
	for _, message := range sent {
		if keys[message.Key] = true; message.To[0] != "team@example.com" || message.Subject != "Stand-up" || message.Text != "Now" {
			t.Errorf("sent %+v", message)
		}
	}
	if len(sent) != 3 || len(keys) != 3 {
		t.Errorf("three ticks sent %d mails under %d keys", len(sent), len(keys))
	}
}

func TestATaskScheduleEnqueuesForAnotherService(t *testing.T) {
	d := deploy(t)
	d.startWorker()
	api := d.replica()
	id := api.create(object{"script_type": "task", "script_data": `{"type": "report:build", "payload": {"period":"week"}}`})
	api.logOnce(api.start(id), finished).want(t, object{"job_status": "ok"})

	tasks, err := asynq.NewInspectorFromRedisClient(d.Redis).ListPendingTasks("default")
	if err != nil || len(tasks) != 1 || tasks[0].Type != "report:build" || string(tasks[0].Payload) != `{"period":"week"}` {
		t.Errorf("the queue holds %+v, %v", tasks, err)
	}
}
