package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

func call(ctx context.Context, client *http.Client, method, url, token string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.300s", method, url, response.Status, reply)
	}
	return reply, err
}

// startSchedules adds the scripts, and starts the slow work at once so that the first faults find it running.
func (s *site) startSchedules(ctx context.Context) error {
	api := s.fleet.schedulers[0].url + "/api/admin/scheduler/"
	ids := []string{purge}
	for name, script := range scripts() {
		reply, err := call(ctx, s.http, http.MethodPost, api+"setting", s.adminToken, encode(map[string]string{
			"name": name, "target": "all", "sort_order": "0", "available": "true", "job_logging": "true",
			"cron_expression": "* * * * *", "script_type": "javascript", "script_data": script,
		}))
		if err != nil {
			return err
		}
		var created struct{ Response struct{ ID string } }
		if err := json.Unmarshal(reply, &created); err != nil {
			return err
		}
		ids = append(ids, created.Response.ID)
	}
	for _, id := range ids {
		_, err := call(ctx, s.http, http.MethodPut, api+id+"/start", s.adminToken, nil)
		// A start is refused if a tick came first.
		if err != nil && !s.holds(ctx, `SELECT EXISTS (SELECT FROM haru.runs WHERE schedule_id = $1)`, id) {
			return err
		}
	}
	return nil
}

// encode is for the drill's own strings, maps and structs, which always have a JSON form.
func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
