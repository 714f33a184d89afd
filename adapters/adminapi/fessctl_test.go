package adminapi_test

import "testing"

// TestWhatFessctlSends follows the requests behind fessctl's commands, and checks the fields that it reads.
func TestWhatFessctlSends(t *testing.T) {
	d := deploy(t)
	d.startWorker()
	api := d.replica()

	// ping sends no token.
	client{t: t, url: api.url}.ok("GET", "/api/v2/health", "").child("engine").want(t, object{"status": "green"})

	// scheduler create: options that were not given are empty strings, and available is a boolean.
	id := api.ok("POST", schedulerAPI+"/setting", `{"crud_mode":1,"name":"nightly","target":"all","script_type":"javascript",
		"sort_order":1,"cron_expression":"","script_data":"","crawler":"","job_logging":"","available":true,
		"created_by":"admin","created_time":1798900000000}`).text("id")

	// scheduler get converts both times with int().
	setting := api.setting(id)
	setting.want(t, object{"name": "nightly", "available": "true", "job_logging": "false", "version_no": 1})
	setting.time(t, "created_time")
	setting.time(t, "updated_time")

	// scheduler update sends back all that it read, haru's fields too, with the options laid over it.
	api.ok("PUT", schedulerAPI+"/setting", setting.with(object{
		"crud_mode": 2, "updated_by": "admin", "updated_time": 1798900000001, "job_logging": "true", "script_data": "'done'",
	}).String()).want(t, object{"id": id})
	api.setting(id).want(t, setting.with(object{"version_no": 2, "job_logging": "true", "script_data": "'done'", "updated_time": nil}))

	// Lists are a GET with the paging both in the query and in a body.
	const query, body = "?page=1&size=100", `{"page":1,"size":100}`
	if got := api.ok("GET", schedulerAPI+"/settings"+query, body).column("settings", "id"); got != id {
		t.Errorf("scheduler list shows %q", got)
	}

	// start and stop declare JSON and send no body.
	logID := api.ok("PUT", schedulerAPI+"/"+id+"/start", "").text("jobLogId")
	log := api.logOnce(logID, finished)
	log.want(t, object{"job_name": "nightly", "job_status": "ok", "script_result": "done"})
	log.time(t, "start_time")
	log.time(t, "end_time")
	api.ok("PUT", schedulerAPI+"/"+id+"/stop", "")

	if got := api.ok("GET", jobLogAPI+"/logs"+query, body).column("logs", "id"); got != logID {
		t.Errorf("joblog list shows %q", got)
	}
	api.ok("DELETE", jobLogAPI+"/log/"+logID, "")
	api.ok("DELETE", schedulerAPI+"/setting/"+id, "")
}
