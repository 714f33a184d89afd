package runhistory_test

import (
	"testing"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testjobs"
	runhistory "github.com/haru/haru/tasks/schedules/run-history"
	"github.com/haru/haru/tasks/scheduling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestPrunesByAgeAndCountButKeepsTheLastSuccess(t *testing.T) {
	h := testjobs.New(t, testjobs.Options{Jobs: []scheduling.Definition{runhistory.Job()}, Config: map[string]string{
		"run-history": `{"max_runs": 100, "max_retries": 0}`, "live": `{"job": "run-history"}`,
	}})
	_, err := h.DB.Exec(`
		INSERT INTO haru.runs (id, schedule_id, spec, logged, status, started_by, dry_run, scheduled_at, created_at, finished_at, late, missed_ticks, dispatch_at)
		SELECT gen_random_uuid(), schedule, '{}', true, status, 'test', false, now(), now(), now() - days * interval '1 day', false, 0, now()
		FROM (VALUES ('live', 'ok', 200, 3), ('live', 'failed', 91, 4), ('live', 'failed', 89, 5),
			('deleted', 'ok', 91, 2), ('busy', 'ok', 1, 2500), ('waiting', 'pending', 200, 1)) v (schedule, status, days, runs),
			generate_series(1, runs);
		INSERT INTO haru.schedule_audit (at, actor, action, schedule_id, detail)
		SELECT now() - days * interval '1 day', 'test', 'update', 'live', '' FROM unnest('{366, 364}'::integer[]) days`)
	if err != nil {
		t.Fatal(err)
	}

	if run := h.Run("run-history"); run.Result != "deleted 2408 runs and 1 audit records" {
		t.Errorf("result %q, error %q", run.Result, run.Error)
	}
	var left string
	err = h.DB.QueryRow(`SELECT string_agg(kept, ', ' ORDER BY kept) FROM
		(SELECT concat_ws(' ', schedule_id, status, count(*)) AS kept FROM haru.runs GROUP BY schedule_id, status) k`).Scan(&left)
	if want := "busy ok 100, live failed 5, live ok 1, run-history ok 1, waiting pending 1"; left != want {
		t.Errorf("left: %s (%v), want %s", left, err, want)
	}
}
