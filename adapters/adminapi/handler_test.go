package adminapi_test

import (
	"net/http"
	"strings"
	"testing"
)

func eachRoute(id string, visit func(method, path, body string)) {
	body := valid().with(object{"id": id, "version_no": 1}).String()
	for _, route := range []string{
		"GET /scheduler/settings", "GET /scheduler/setting/ID", "POST /scheduler/setting", "PUT /scheduler/setting",
		"DELETE /scheduler/setting/ID", "PUT /scheduler/ID/start", "PUT /scheduler/ID/stop", "GET /scheduler/audit",
		"GET /joblog/logs", "GET /joblog/log/ID", "DELETE /joblog/log/ID",
	} {
		method, path, _ := strings.Cut(route, " ")
		visit(method, "/api/admin"+strings.Replace(path, "ID", id, 1), body)
	}
}

func TestEveryRouteNeedsTheAdminToken(t *testing.T) {
	api := deploy(t).replica()
	id := api.create(nil)
	for _, authorization := range []string{"", "Bearer ", "Bearer wrong", "Bearer " + sendToken} {
		stranger := client{t: t, url: api.url, authorization: authorization}
		eachRoute(id, func(method, path, body string) {
			if code, response := stranger.call(method, path, body); code != http.StatusUnauthorized || response["status"] != 3.0 || len(response) != 3 {
				t.Errorf("%s %s with %q: HTTP %d, %s", method, path, authorization, code, response)
			}
		})
	}
	api.authorization = adminToken // Without "Bearer".
	api.ok("GET", schedulerAPI+"/audit", "").want(t, object{"total": 1})
}

func TestUnknownRoutesAndMethodsGetJSON(t *testing.T) {
	api := deploy(t).replica()
	for _, route := range []string{
		"GET /api/admin/", "GET /api/admin/webconfig/settings", "GET /api/admin/scheduler/setting", "GET /api/admin/scheduler/setting/",
		"PATCH /api/admin/scheduler/setting", "DELETE /api/admin/scheduler/settings", "GET /api/admin/scheduler/x/start",
		"PUT /api/admin/scheduler//start", "PUT /api/admin/joblog/log/x", "POST /api/v2/health",
	} {
		method, path, _ := strings.Cut(route, " ")
		api.refused(method, path, "", "there is no route "+route)
	}
}

func TestAnOutageIsOurFaultAndTurnsHealthRed(t *testing.T) {
	d := deploy(t)
	api := d.replica()
	id := api.create(nil)
	stranger := client{t: t, url: api.url}
	stranger.ok("GET", "/api/v2/health", "").child("engine").want(t, object{"status": "green"})

	if err := d.DB.Close(); err != nil {
		t.Fatal(err)
	}
	code, health := stranger.call("GET", "/api/v2/health", "")
	health.child("engine").want(t, object{"status": "red"})
	if code != http.StatusServiceUnavailable || strings.Contains(health.String(), "sql") {
		t.Errorf("health: HTTP %d, %s", code, health)
	}
	eachRoute(id, func(method, path, body string) {
		if code, response := api.call(method, path, body); code != http.StatusInternalServerError || response["status"] != 2.0 || len(response) != 3 {
			t.Errorf("%s %s: HTTP %d, %s", method, path, code, response)
		}
	})
}
