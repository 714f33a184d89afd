package adminapi_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestCreateAndGet(t *testing.T) {
	api := deploy(t).replica()
	created := api.ok("POST", schedulerAPI+"/setting", valid().with(object{
		"name": "보고서", "cron_expression": "0 3 * * *", "script_data": "return 1", "id": "ignored", "version_no": 7, "running": true,
	}).String())
	created.want(t, object{"created": true})

	got := api.setting(created.text("id"))
	got.want(t, object{
		"id": created.text("id"), "name": "보고서", "target": "all", "cron_expression": "0 3 * * *",
		"script_type": "javascript", "script_data": "return 1", "job_logging": "true", "crawler": "false", "available": "true",
		"sort_order": 1, "version_no": 1, "running": false, "max_retries": 3, "max_duration": "30m0s", "catch_up": true,
	})
	if next := got.time(t, "next_run_time").UTC(); next.Format("15:04") != "18:00" || !next.After(got.time(t, "created_time")) {
		t.Errorf("the next run is at %s, want 03:00 in Seoul", next.Format(time.RFC3339))
	}
	if twin := api.create(object{"name": "보고서"}); twin == created.text("id") {
		t.Error("a repeated name gave the same ID")
	}

	api.refused("GET", schedulerAPI+"/setting/nothing", "", "not found")
	api.refused("GET", schedulerAPI+"/setting/%00", "", "plain text")
	api.refused("GET", schedulerAPI+"/setting/%ff", "", "plain text")
}

func TestValuesAreReadAsFessReadsThem(t *testing.T) {
	api := deploy(t).replica()
	for given, want := range map[any]string{"on": "true", "ON": "true", "True": "true", true: "true", false: "false", "": "false", "yes": "false", 1: "false"} {
		id := api.create(object{"available": given, "crawler": given, "job_logging": given})
		api.setting(id).want(t, object{"available": want, "crawler": want, "job_logging": want})
	}
	longest := strings.Repeat("😀", 10_000)
	id := api.create(object{"name": 2027, "target": true, "sort_order": "2147483647", "script_type": "groovy", "script_data": longest, "extra": []int{1}})
	api.setting(id).want(t, object{"name": "2027", "target": "true", "sort_order": 2147483647, "script_type": "groovy", "script_data": longest})

	id = api.ok("POST", schedulerAPI+"/setting", "\ufeff"+`{"name":"n","target":"all","script_type":"js","sort_order":0,"cron_expression":null}`).text("id")
	api.setting(id).want(t, object{"sort_order": 0, "cron_expression": nil, "next_run_time": nil})
}

func TestInvalidSettingsAreRefused(t *testing.T) {
	api := deploy(t).replica()
	id := api.create(nil)
	total := api.ok("GET", schedulerAPI+"/settings", "")["total"]
	long := strings.Repeat("가", 101)
	for _, tc := range []struct {
		change object
		want   string
	}{
		{object{"name": nil}, "name is required"},
		{object{"name": " "}, "name is required"},
		{object{"target": nil}, "target is required"},
		{object{"script_type": ""}, "script_type is required"},
		{object{"sort_order": nil}, "sort_order is required"},
		{object{"name": long}, "name is too long"},
		{object{"target": long}, "target is too long"},
		{object{"script_type": long}, "script_type is too long"},
		{object{"cron_expression": long}, "cron_expression is too long"},
		{object{"script_data": strings.Repeat("x", 10_001)}, "script_data is too long"},
		{object{"script_data": strings.Repeat("x", 300<<10)}, "256 KiB"},
		{object{"script_data": object{"type": "a"}}, "put JSON inside a string"},
		{object{"name": "a\x00b"}, "NUL"},
		{object{"sort_order": -1}, "sort_order"},
		{object{"sort_order": 2147483648}, "sort_order"},
		{object{"sort_order": 1.5}, "whole number"},
		{object{"sort_order": "first"}, "whole number"},
		{object{"cron_expression": "0 0 3 * * ?"}, "cron"},
		{object{"cron_expression": "@daily"}, "cron"},
		{object{"cron_expression": "0/15 * * * *"}, "cron"},
		{object{"script_type": "task", "script_data": "{}"}, "type is required"},
		{object{"timezone": "Mars/Olympus"}, "Mars/Olympus"},
		{object{"calendar": "nowhere"}, "nowhere"},
		{object{"on_closed": "wait"}, "on_closed"},
		{object{"catch_up": "maybe"}, "true or false"},
		{object{"max_retries": -1}, "max_retries"},
		{object{"max_duration": 30}, "a duration such as"},
	} {
		body := valid().with(tc.change)
		api.refused("POST", schedulerAPI+"/setting", body.String(), tc.want)
		api.refused("PUT", schedulerAPI+"/setting", body.with(object{"id": id, "version_no": 1}).String(), tc.want)
	}
	for body, want := range map[string]string{
		"": "is required", "null": "is required", "[]": "one JSON object", `{"name":`: "not JSON", "{} {}": "not JSON",
		"{\"name\":\"\xb0\xa1\"}": "UTF-8", strings.Repeat("[", 100_000): "not JSON",
	} {
		api.refused("POST", schedulerAPI+"/setting", body, want)
	}
	api.setting(id).want(t, object{"version_no": 1})
	api.ok("GET", schedulerAPI+"/settings", "").want(t, object{"total": total})
}

func TestUpdateReplacesFessFieldsAndKeepsOurs(t *testing.T) {
	d := deploy(t)
	api, other := d.replica(), d.replica()
	ours := object{
		"timezone": "Europe/London", "calendar": "KR", "on_closed": "shift", "catch_up": false,
		"max_retries": 0, "retry_delay": "1s", "max_duration": "2h0m0s",
	}
	id := api.create(ours.with(object{"cron_expression": "0 3 * * *", "script_data": "1", "crawler": "on"}))

	bare := valid().with(object{"id": id, "version_no": "1", "name": "renamed", "available": nil, "job_logging": nil})
	api.ok("PUT", schedulerAPI+"/setting", bare.String()).want(t, object{"id": id, "created": false})
	other.setting(id).want(t, ours.with(object{"name": "renamed", "version_no": 2}))
	other.setting(id).want(t, object{"available": "false", "job_logging": "false", "crawler": "false", "cron_expression": nil, "script_data": nil})

	api.ok("PUT", schedulerAPI+"/setting", bare.with(object{"version_no": 2, "calendar": ""}).String())
	other.setting(id).want(t, object{"calendar": nil, "timezone": "Europe/London"})

	for want, change := range map[string]object{
		"version_no is 3, not 1": {},
		"id is required":         {"id": nil},
		"version_no is required": {"version_no": nil},
		"not found":              {"id": "nothing"},
		"1000 characters":        {"id": strings.Repeat("x", 1001)},
	} {
		api.refused("PUT", schedulerAPI+"/setting", bare.with(change).String(), want)
	}
}

func TestOneOfRacingUpdatesWins(t *testing.T) {
	d := deploy(t)
	api := d.replica()
	id := api.create(nil)
	var won, lost atomic.Int32
	var racers sync.WaitGroup
	for i := range 8 {
		racer := d.replica()
		racers.Go(func() {
			switch code, _ := racer.call("PUT", schedulerAPI+"/setting", valid().with(object{"id": id, "version_no": 1, "name": i}).String()); code {
			case http.StatusOK:
				won.Add(1)
			case http.StatusBadRequest:
				lost.Add(1)
			}
		})
	}
	racers.Wait()
	if won.Load() != 1 || lost.Load() != 7 {
		t.Errorf("%d won and %d were refused", won.Load(), lost.Load())
	}
	api.setting(id).want(t, object{"version_no": 2})
}

func TestListIsOrderedAndPaged(t *testing.T) {
	api := deploy(t).replica()
	api.ok("GET", schedulerAPI+"/settings", "").want(t, object{"settings": []any{}, "total": 0})
	for name, order := range map[string]int{"b": 1, "a": 1, "c": 0, "d": 2} {
		api.create(object{"name": name, "sort_order": order})
	}
	for range 22 {
		api.create(object{"name": "z", "sort_order": 10})
	}
	firstPage := "c a b d" + strings.Repeat(" z", 21)
	for _, tc := range []struct{ method, query, body, want string }{
		{"GET", "", "", firstPage},
		{"GET", "?size=0&page=-1", "", firstPage},
		{"GET", "?page=2", "", "z"},
		{"GET", "?size=2&page=2", "", "b d"},
		{"GET", "", `{"size": 2, "page": 2}`, "b d"},
		{"PUT", "", `{"size": "3"}`, "c a b"},
		{"POST", "?size=9&page=2", `{"size": 1}`, "a"},
		{"GET", "?size=9223372036854775807&page=9223372036854775807", "", ""},
	} {
		list := api.ok(tc.method, schedulerAPI+"/settings"+tc.query, tc.body)
		list.want(t, object{"total": 26})
		if got := list.column("settings", "name"); got != tc.want {
			t.Errorf("%+v lists %q", tc, got)
		}
	}
	for _, list := range []string{schedulerAPI + "/settings", schedulerAPI + "/audit", jobLogAPI + "/logs"} {
		api.refused("GET", list+"?size=many", "", "whole number")
		api.refused("GET", list+"?size=%zz", "", "malformed")
		api.refused("POST", list, "size=2", "not JSON")
	}
}

func TestChangesAndStartsAreAudited(t *testing.T) {
	api := deploy(t).replica()
	id := api.create(nil)
	api.ok("PUT", schedulerAPI+"/setting", api.setting(id).with(object{"sort_order": 5}).String())
	api.start(id)
	api.ok("PUT", schedulerAPI+"/"+id+"/stop", "")
	api.ok("DELETE", schedulerAPI+"/setting/"+id, "")

	audit := api.ok("GET", schedulerAPI+"/audit", "")
	if got := audit.column("records", "action"); got != "delete stop start update create" {
		t.Errorf("audited %s", got)
	}
	audit = api.ok("GET", schedulerAPI+"/audit?size=1&page=4", "")
	audit.want(t, object{"total": 5})
	if audit.column("records", "actor") != "api from 127.0.0.1" || audit.column("records", "schedule_id") != id ||
		!strings.Contains(audit.column("records", "detail"), "sort_order") {
		t.Errorf("the update's record is %s", audit)
	}
}

func TestAConfiguredJobCanBeEditedButNotDeleted(t *testing.T) {
	d := deploy(t)
	d.Configure(map[string]string{"weekly": `{"job": "email", "message": {"to": "team@example.com", "subject": "Hi", "text": "Hi"}}`})
	api := d.replica()
	api.ok("PUT", schedulerAPI+"/setting", api.setting("weekly").with(object{"available": "false"}).String())
	api.setting("weekly").want(t, object{"job": "email", "available": "false"})
	api.refused("DELETE", schedulerAPI+"/setting/weekly", "", "disable it instead")
}
