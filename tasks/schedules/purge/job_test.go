package purge_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testtables"
	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/scheduling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type counts = map[string]int64

const (
	old       = `now() - interval '8 days'`
	remaining = `SELECT id FROM products ORDER BY id`
)

// products has due rows 1 to n, and 0, which is live.
func products(n int) string {
	return fmt.Sprintf(`CREATE TABLE products (id int PRIMARY KEY, deleted_at timestamptz);
		INSERT INTO products SELECT i, CASE WHEN i > 0 THEN %s END FROM generate_series(0, %d) i;`, old, n)
}

func site(t *testing.T, schema, keys string) *testtables.Site {
	t.Helper()
	t.Parallel()
	s := testtables.New(t, schema)
	s.Deploy("purge", keys)
	return s
}

func started(run scheduling.RunRecord) bool { return run.Counters["batches"] > 0 }

func TestRowsHeldByAForeignKeyAreReportedAndTheRestGo(t *testing.T) {
	s := site(t, products(2500)+`
		CREATE TABLE orders (product_id int CONSTRAINT orders_product REFERENCES products);
		INSERT INTO orders VALUES (7), (7), (1500), (2500);`, `"pause": "1ms"`)
	run := s.Succeed("purge", counts{"deleted": 2497, "skipped": 3, "batches": 3})
	s.Reported(run, "3 rows skipped: foreign key orders_product")
	s.Expect(remaining, "0,7,1500,2500")

	summary := s.LogLines("purge finished")
	if len(summary) != 1 || len(s.LogLines("purge batch")) != 3 {
		t.Fatalf("summary lines: %v; batch lines: %v", summary, s.LogLines("purge batch"))
	}
	line := summary[0]
	if line["job"] != "product_permanent_delete" || line["status"] != "success" || line["totalDeleted"] != 2497.0 ||
		line["batchCount"] != 3.0 || line["startedAt"] == nil || line["completedAt"] == nil || line["duration"] == nil {
		t.Errorf("summary: %v", line)
	}
	expectEvents(t, run, "started(scheduled_time) completed(duration,total_deleted)")
	if len(s.Alerts()) != 0 {
		t.Errorf("a small purge alerted: %v", s.Alerts())
	}
}

func expectEvents(t *testing.T, run scheduling.RunRecord, want string) {
	t.Helper()
	var got []string
	for _, event := range run.Detail.Events {
		if name, ours := strings.CutPrefix(event.Name, "batch_permanent_delete_"); ours {
			got = append(got, name+"("+strings.Join(slices.Sorted(maps.Keys(event.Fields)), ",")+")")
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("events: %v, want %s", got, want)
	}
}

func TestARowRestoredDuringTheRunSurvives(t *testing.T) {
	s := site(t, products(4)+`
		CREATE FUNCTION restore() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN UPDATE products SET deleted_at = NULL WHERE id = 3; RETURN NULL; END $$;
		CREATE TRIGGER restore AFTER DELETE ON products FOR EACH ROW WHEN (OLD.id = 1) EXECUTE FUNCTION restore();`,
		`"batch_size": 2, "pause": 0`)
	restoring := s.Hold(`UPDATE products SET deleted_at = NULL WHERE id = 4`)
	s.Succeed("purge", counts{"deleted": 2, "skipped": 1})
	restoring()
	s.Succeed("purge", counts{"deleted": 0, "skipped": 0})
	s.Expect(remaining, "0,3,4")
}

func TestABatchThatTimesOutGetsSmaller(t *testing.T) {
	// Row 5 is too slow alone; the others only in company.
	s := site(t, products(12)+`
		CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF (SELECT count(*) > 3 OR bool_or(id = 5) FROM gone) THEN PERFORM pg_sleep(60); END IF; RETURN NULL; END $$;
		CREATE TRIGGER slow AFTER DELETE ON products REFERENCING OLD TABLE AS gone EXECUTE FUNCTION slow();`,
		`"batch_size": 6, "pause": 0, "statement_timeout": "500ms"`)
	s.Reported(s.Succeed("purge", counts{"deleted": 11, "skipped": 1}), "too slow for statement_timeout")
	s.Expect(remaining, "0,5")
}

func TestColumnsWithoutAZoneNeedOne(t *testing.T) {
	s := site(t, `
		CREATE TABLE products (id int, deleted_at timestamp, deleted_on date);
		INSERT INTO products VALUES (1, '2027-03-01 02:00:00', '2027-02-28'), (2, '2027-03-01 03:00:00', '2027-03-01'),
			(3, '0001-01-01', '1970-01-01'), (4, 'infinity', 'infinity'), (5, '2027-03-01 02:59:59', '2027-03-02');
		CREATE TABLE by_date AS TABLE products;`, ``)
	s.Refused("purge", "public.products.deleted_at", "column_timezone")

	// Seven days and half a second after row 5, however long the run takes to start.
	s.Now = func() time.Time { return time.Date(2027, 3, 7, 17, 59, 59, 5e8, time.UTC) }
	s.Deploy("purge", `"column_timezone": "Asia/Seoul"`,
		"dates", `"job": "purge", "table": "by_date", "deleted_at_column": "deleted_on", "column_timezone": "Asia/Seoul"`)
	s.Succeed("purge", counts{"deleted": 2})
	s.Expect(remaining, "2,3,4")
	s.Succeed("dates", counts{"deleted": 1})
	s.Expect(`SELECT id FROM by_date ORDER BY id`, "2,3,4,5")
}

func TestAStoppedRunIsContinuedByTheNext(t *testing.T) {
	s := site(t, products(6)+`
		CREATE TABLE orders (product_id int REFERENCES products);
		INSERT INTO orders VALUES (1), (2);`, `"batch_size": 2, "pause": "1h", "max_duration": "2s"`)
	if run := s.Run("purge"); run.Status != scheduling.RunTimedOut || run.Counters["skipped"] != 2 {
		t.Fatalf("first run: %+v", run)
	}
	if lines := s.LogLines("purge finished"); len(lines) != 1 || lines[0]["status"] != "timed_out" {
		t.Errorf("summary: %v", lines)
	}
	s.Run("purge")
	s.Expect(remaining, "0,1,2,5,6")

	// A run that begins in the middle still comes round to the first rows.
	s.Exec(`DELETE FROM orders`)
	s.Deploy("purge", `"pause": 0`)
	s.Succeed("purge", counts{"deleted": 4})
}

func TestMaxRowsAndTheAlertForManyRows(t *testing.T) {
	s := site(t, products(40001)+`CREATE INDEX ON products (deleted_at);`, `"pause": 0, "batch_size": 3000, "max_rows": 10000`)
	s.Reported(s.Succeed("purge", counts{"deleted": 10000, "batches": 4}), "max_rows")
	if len(s.Alerts()) != 0 {
		t.Fatalf("10,000 rows alerted: %v", s.Alerts())
	}
	s.Deploy("purge", `"pause": 0, "batch_size": 3000`)
	s.Succeed("purge", counts{"deleted": 30001})
	if got := s.Alerts(); len(got) != 1 || got[0].Level != alerts.Info || !strings.Contains(got[0].Text, "30001") {
		t.Errorf("alerts: %v", got)
	}
}

func TestTotalsAreExactAcrossADeployAndARetry(t *testing.T) {
	s := site(t, products(50)+`
		CREATE SEQUENCE tries;
		CREATE FUNCTION flaky() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('tries') = 1 THEN PERFORM pg_read_file('no such file'); END IF;
			RETURN NULL; END $$;
		CREATE TRIGGER flaky AFTER DELETE ON products FOR EACH ROW WHEN (OLD.id = 35) EXECUTE FUNCTION flaky();`,
		`"batch_size": 10, "pause": "1h", "max_retries": 1, "retry_delay": "1s"`)
	s.StartScheduler()
	id := s.Start("purge", false)
	s.AwaitState(id, "the first batch", started)
	s.Deploy("purge", `"batch_size": 10, "pause": 0, "max_retries": 1, "retry_delay": "1s"`)
	run := s.Await(id)
	if run.Status != scheduling.RunOK || run.Counters["deleted"] != 50 || run.Counters["batches"] != 5 {
		t.Fatalf("run: %+v", run)
	}
	expectEvents(t, run, "started(scheduled_time) started(scheduled_time) failed(error_message,retry_count) "+
		"started(scheduled_time) completed(duration,total_deleted)")
	if lines := s.LogLines("purge finished"); len(lines) != 1 || lines[0]["totalDeleted"] != 50.0 {
		t.Errorf("summary: %v", lines)
	}
}

func TestADryRunTellsAndChangesNothing(t *testing.T) {
	s := site(t, products(5)+`
		CREATE TABLE reviews (product_id int REFERENCES products ON DELETE CASCADE);
		CREATE TABLE orders (product_id int CONSTRAINT ordered REFERENCES products);
		CREATE TABLE banners (product_id int REFERENCES products ON DELETE SET NULL);
		INSERT INTO reviews VALUES (1), (1), (2), (0); INSERT INTO orders VALUES (2); INSERT INTO banners VALUES (3);
		CREATE SEQUENCE fired;
		CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('fired'); RETURN NULL; END $$;
		CREATE TRIGGER audit AFTER DELETE ON products EXECUTE FUNCTION audit();`, `"children": ["reviews"]`)
	run := s.DryRun("purge")
	s.Reported(run, "would delete 4 rows", "2 related rows would be deleted from public.reviews",
		"1 rows would be skipped: foreign key ordered", "1 rows of public.banners would lose their reference", "trigger audit",
		"CREATE INDEX CONCURRENTLY ON public.products (deleted_at);", "CREATE INDEX CONCURRENTLY ON public.orders (product_id);")
	expectEvents(t, run, "")
	s.Expect(`SELECT (SELECT count(*) FROM products) || ' ' || (SELECT count(*) FROM reviews) || ' ' || is_called FROM fired`, "6 4 false")

	for _, line := range run.Detail.Report {
		if _, statement, found := strings.Cut(line, "CREATE INDEX"); found {
			s.Exec("CREATE INDEX" + statement)
		}
	}
	if report := strings.Join(s.DryRun("purge").Detail.Report, "\n"); strings.Contains(report, "INDEX") {
		t.Errorf("advice remains:\n%s", report)
	}
	s.Succeed("purge", counts{"deleted": 4, "related_deleted": 2, "skipped": 1})
	s.Expect(`SELECT count(*) FROM banners WHERE product_id IS NULL`, "1")
}
