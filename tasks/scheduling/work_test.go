package scheduling_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"

	"github.com/haru/haru/adapters/queue"
	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

func TestADryRunChangesAndSendsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{"size": 7}`, func(ctx context.Context, run *scheduling.Run, _ settings) (string, error) {
		run.Event("began", "took", time.Second, "why", errors.New(`it's \u0000 and `+"\x00"))
		run.Report("%d%% due", 50)
		_, err := run.Send(ctx, []email.Message{{To: email.Recipients{"kim@example.com"}}})
		return "", errors.Join(err, run.Alert(ctx, alerts.Alert{Key: run.Key, Title: "many"}),
			run.Batch(ctx, scheduling.BatchOptions{Settings: map[string]string{"work_mem": "7MB"}}, func(ctx context.Context, batch *scheduling.Batch) error {
				batch.Add("rows", 1)
				_, err := batch.ExecContext(ctx, `INSERT INTO items VALUES (current_setting('work_mem'))`)
				return err
			}))
	})
	w.exec(`CREATE TABLE items (value text)`)
	for effects, dry := range []bool{true, false} {
		run := w.Await(w.Start("chore", dry))
		equal(t, "error", run.Error, "")
		equal(t, "rows", w.count(`SELECT count(*) FROM items WHERE value = '7MB'`), int64(effects))
		equal(t, "mail", len(w.Mail()), effects)
		equal(t, "alerts", len(w.Alerts()), effects)
		equal(t, "counter", run.Counters["rows"], 1)
		detail, err := json.Marshal(run.Detail)
		must(t, err)
		mentions(t, string(detail), `"name":"began"`, `"took":"1s"`, `it's \\u0000 and `, `"report":["50% due"]`, `"size":7`)
	}
	equal(t, "class", w.Mail()[0].Class, email.Bulk)
}

func TestATaskIsEnqueuedOncePerTick(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{}`, succeed)
	w.create("* * * * *", "task", `{"type": "report:build", "queue": "reports", "payload": {"id":12345678901234567890}}`)
	w.lookAt(seoul(t, "01-08 12:01:00"))
	run := w.finish(w.runs(1)[0].ID)
	// A worker that took the run over would do this.
	must(t, queue.NewRunQueue(w.Redis).EnqueueOnce(t.Context(), run.ID, scheduling.Task{Type: "report:build", Queue: "reports"}))

	tasks, err := asynq.NewInspectorFromRedisClient(w.Redis).ListPendingTasks("reports")
	must(t, err)
	equal(t, "tasks", len(tasks), 1)
	equal(t, "task", tasks[0].Type+string(tasks[0].Payload), `report:build{"id":12345678901234567890}`)

	run = w.finish(w.Start(w.create("", "groovy", "1"), false))
	mentions(t, run.Error, `"groovy" cannot be run`)
	equal(t, "attempts", run.Attempts, 1)
}

func TestAScriptExecutesJobsUnderTheirLock(t *testing.T) {
	t.Parallel()
	var w *world
	w = newIdleWorld(t, `{"enabled": false}`, func(ctx context.Context, run *scheduling.Run, s settings) (string, error) {
		run.Add("size", int64(s.Size))
		return fmt.Sprint(run.Counter("size"), run.DryRun, w.Redis.Exists(ctx, "haru:lock:test:chore").Val(), " ", run.Key), nil
	})
	config := w.WorkerConfig("worker")
	config.Scripts = scriptFunc(func(ctx context.Context, script scheduling.Script) (string, error) {
		var results []string
		for call := range strings.FieldsSeq(script.Source) {
			parts := strings.Split(call, ",")
			component, err := script.Container.Component(parts[0])
			if err == nil {
				err = component.Set(parts[1], json.RawMessage(parts[2]))
			}
			if err != nil {
				return "", err
			}
			result, err := component.Execute(ctx)
			if err != nil {
				return "", err
			}
			results = append(results, result)
		}
		return strings.Join(results, "; "), nil
	})
	w.StartWorker(config)

	id := w.create("", "JavaScript", "chore,size,3 chore,dryRun,true")
	run := w.Await(w.Start(id, false))
	equal(t, "result", run.Result, fmt.Sprintf("3 false 1 %s:%s:chore; 10 true 1 %[1]s:%[2]s:chore#2", id, run.ID))
	for script, want := range map[string]string{
		"other,size,3":      "the known ones are chore",
		"chore,table,1":     "it has dryRun, size, execute",
		`chore,size,"x"`:    "write a whole number",
		"chore,size,0":      "size must be 1 or more",
		"chore,dryRun,null": "write true or false",
	} {
		mentions(t, w.Await(w.Start(w.create("", "js", script), false)).Error, want)
	}
}

func TestPagesSeeEveryRowWhileTheJobChangesThem(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{}`, succeed)
	w.exec(`CREATE TABLE items AS SELECT generate_series(1, 1200) AS id`)
	fetch := func(ctx context.Context, after, limit int) (ids []int, err error) {
		var list []byte
		err = w.DB.QueryRowContext(ctx, `SELECT to_json(ARRAY(SELECT id FROM items WHERE id > $1 ORDER BY id LIMIT $2))`, after, limit).Scan(&list)
		return ids, errors.Join(err, json.Unmarshal(list, &ids))
	}
	seen := 0
	for ids, err := range scheduling.Pages(t.Context(), 0, 500, fetch, func(id int) int { return id }) {
		must(t, err)
		seen += len(ids)
		w.exec(`DELETE FROM items WHERE id <= $1 AND id % 2 = 0`, ids[len(ids)-1])
	}
	equal(t, "rows seen", seen, 1200)
}
