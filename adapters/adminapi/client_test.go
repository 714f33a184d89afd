package adminapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/internal/testenv"
)

const (
	schedulerAPI = "/api/admin/scheduler"
	jobLogAPI    = "/api/admin/joblog"
)

// object is JSON as a client sees it, without the server's types.
type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) child(key string) object {
	child, _ := o[key].(map[string]any)
	return child
}

// column returns one field of each object in a list, joined by spaces.
func (o object) column(list, key string) string {
	var values []string
	items, _ := o[list].([]any)
	for _, item := range items {
		values = append(values, fmt.Sprint(item.(map[string]any)[key]))
	}
	return strings.Join(values, " ")
}

// with returns a changed copy. A nil value removes its key.
func (o object) with(changes object) object {
	changed := maps.Clone(o)
	for key, value := range changes {
		if changed[key] = value; value == nil {
			delete(changed, key)
		}
	}
	return changed
}

func (o object) String() string {
	encoded, _ := json.Marshal(map[string]any(o))
	return string(encoded)
}

// want compares fields as JSON, so types count. A nil value wants its key absent.
func (o object) want(t *testing.T, fields object) {
	t.Helper()
	for key, want := range fields {
		got, present := o[key]
		if present != (want != nil) || (object{key: got}).String() != (object{key: want}).String() {
			t.Errorf("%s is %#v, want %#v, in %.600s", key, got, want, o)
		}
	}
}

func (o object) time(t *testing.T, key string) time.Time {
	t.Helper()
	millis, err := strconv.ParseInt(o.text(key), 10, 64)
	if err != nil {
		t.Fatalf("%s is %#v, want epoch milliseconds as a string", key, o[key])
	}
	return time.UnixMilli(millis)
}

// client talks to one replica.
type client struct {
	t                  *testing.T
	url, authorization string
}

// call checks what every reply has in common and returns the inside of the envelope.
func (c client) call(method, path, body string) (int, object) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", c.authorization)
	reply, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer reply.Body.Close()
	raw, _ := io.ReadAll(reply.Body)
	var envelope object
	if json.Unmarshal(raw, &envelope) != nil || len(envelope) != 1 || reply.Header.Get("Content-Type") != "application/json" {
		c.t.Fatalf("%s %s: HTTP %d with %s", method, path, reply.StatusCode, raw)
	}
	if strings.Contains(string(raw), `":null`) {
		c.t.Errorf("%s %s: a null in %s", method, path, raw)
	}
	envelope.child("response").want(c.t, object{"version": "15.9"})
	return reply.StatusCode, envelope.child("response")
}

func (c client) ok(method, path, body string) object {
	c.t.Helper()
	code, response := c.call(method, path, body)
	if code != http.StatusOK {
		c.t.Fatalf("%s %s: HTTP %d with %s", method, path, code, response)
	}
	response.want(c.t, object{"status": 0, "message": nil})
	return response
}

func (c client) refused(method, path, body, message string) {
	c.t.Helper()
	code, response := c.call(method, path, body)
	if code != http.StatusBadRequest || response["status"] != 1.0 || len(response) != 3 || !strings.Contains(response.text("message"), message) {
		c.t.Errorf("%s %.80s %.200s: HTTP %d with %s; want a refusal with %q", method, path, body, code, response, message)
	}
}

// valid is the body of a create that succeeds, and can be started.
func valid() object {
	return object{"name": "report", "target": "all", "script_type": "javascript", "sort_order": 1, "available": "true", "job_logging": "true"}
}

func (c client) create(changes object) (id string) {
	c.t.Helper()
	return c.ok("POST", schedulerAPI+"/setting", valid().with(changes).String()).text("id")
}

func (c client) setting(id string) object {
	c.t.Helper()
	return c.ok("GET", schedulerAPI+"/setting/"+id, "").child("setting")
}

func (c client) start(id string) (runID string) {
	c.t.Helper()
	return c.ok("PUT", schedulerAPI+"/"+id+"/start", "").text("run_id")
}

// logOnce returns a run's log once done accepts it.
func (c client) logOnce(runID string, done func(log object) bool) (log object) {
	c.t.Helper()
	testenv.Eventually(c.t, "run "+runID+" gets there", func() bool {
		log = c.ok("GET", jobLogAPI+"/log/"+runID, "").child("log")
		return done(log)
	})
	return log
}

func underWay(log object) bool { return log.text("run_status") == "running" }
func finished(log object) bool { return log.text("job_status") != "running" }
