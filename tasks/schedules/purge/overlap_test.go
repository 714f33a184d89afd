package purge_test

import (
	"testing"

	"github.com/haru/haru/tasks/scheduling"
)

// With no pause and no triggers, two batches are under way at once. A condition that
// calls meet(id) lets a test step in when a batch deletes that row, and not when the scan sees it.
func meeting(body string) string {
	return `CREATE SEQUENCE met;
		CREATE FUNCTION meet(id int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
			IF current_setting('transaction_read_only') = 'off' THEN ` + body + ` END IF;
			RETURN true; END $$;`
}

const overlapping = `"batch_size": 10, "pause": 0, "where": "meet(id)"`

func TestOverlappingBatchesSkipHeldRowsAndCountInOrder(t *testing.T) {
	s := site(t, products(1000)+`
		CREATE TABLE orders (product_id int REFERENCES products); INSERT INTO orders VALUES (10), (11);`,
		`"batch_size": 10, "pause": 0`)
	defer s.Hold(`SELECT FROM products WHERE id = 500 FOR UPDATE`)()
	s.Succeed("purge", counts{"deleted": 997, "skipped": 3, "batches": 100})
	s.Expect(remaining, "0,10,11,500")
	for i, line := range s.LogLines("purge batch") {
		if line["batch"] != float64(i+1) {
			t.Fatalf("line %d: %v", i+1, line)
		}
	}
}

func TestABatchThatFailsTakesTheNextWithIt(t *testing.T) {
	s := site(t, products(100)+meeting(`
		IF id = 35 THEN PERFORM pg_sleep(0.2); PERFORM pg_read_file('no such file'); END IF;`), overlapping)
	if run := s.Run("purge"); run.Status != scheduling.RunFailed || run.Counters["deleted"] != 30 {
		t.Fatalf("run: %+v", run)
	}
	s.Expect(`SELECT min(id) || ' ' || count(*) FROM products WHERE id > 0`, "31 70")
}

func TestABatchGivesWayToASlowOneBeforeIt(t *testing.T) {
	s := site(t, products(100)+meeting(`IF id = 35 THEN PERFORM pg_sleep(1.5); END IF;`), overlapping)
	s.Succeed("purge", counts{"deleted": 100, "batches": 10})
	s.Expect(remaining, "0")
}

func TestFourRollingDeploysSpendNoRetry(t *testing.T) {
	for name, pause := range map[string]string{"paced": `"1ms"`, "overlapping": `0`} {
		t.Run(name, func(t *testing.T) {
			// The rows take far longer than the deploys, until the test lifts the brake.
			s := site(t, products(100_000)+meeting(`
				IF id % 100 = 0 AND NOT (SELECT is_called FROM met) THEN PERFORM pg_sleep(0.1); END IF;`),
				`"batch_size": 500, "where": "meet(id)", "pause": `+pause)
			s.StartScheduler()
			id := s.Start("purge", false)
			var deleted int64
			for range 4 {
				s.AwaitState(id, "this worker's first batch", func(run scheduling.RunRecord) bool { return run.Counters["deleted"] > deleted })
				s.Roll()
				deleted = s.AwaitState(id, "the run", started).Counters["deleted"]
			}
			s.Exec(`SELECT nextval('met')`)
			run := s.Await(id)
			if run.Status != scheduling.RunOK || run.Claims < 5 || run.Attempts != 1 || run.Failures != 0 ||
				run.Counters["deleted"] != 100_000 || run.Counters["batches"] != 200 {
				t.Fatalf("run: %+v", run)
			}
			s.Expect(remaining, "0")
			if lines := s.LogLines("purge finished"); len(lines) != 1 || lines[0]["totalDeleted"] != 100_000.0 {
				t.Errorf("summary: %v", lines)
			}
		})
	}
}
