package datajob_test

import (
	"fmt"
	"testing"

	"github.com/haru/haru/adapters/script"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testtables"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type counts = map[string]int64

// schema has 2,500 products that are due, and 1,200 accounts that have long been idle.
const schema = `
	CREATE TABLE products (id int PRIMARY KEY, deleted_at timestamptz);
	INSERT INTO products SELECT i, now() - interval '8 days' FROM generate_series(1, 2500) i;
	CREATE TABLE orders (product_id int REFERENCES products); INSERT INTO orders VALUES (7);
	CREATE TABLE accounts (id int PRIMARY KEY, email text, status text, last_login_at timestamptz, created_at timestamptz);
	INSERT INTO accounts SELECT i, 'user' || i || '@example.com', 'active', NULL, now() - interval '5 years' FROM generate_series(1, 1200) i;`

func deploy(s *testtables.Site) {
	s.Deploy("purge", `"pause": 0`, "dormancy", ``, "data-retention", `"action": "delete"`)
}

func TestAllThreeJobsWorkThroughPgBouncer(t *testing.T) {
	t.Parallel()
	s := testtables.NewPooled(t, schema)
	deploy(s)
	s.Reported(s.DryRun("purge"), "would delete 2499 rows")
	s.Succeed("purge", counts{"deleted": 2499, "skipped": 1, "batches": 3})
	s.Expect(`SELECT id FROM products`, "7")

	s.Succeed("dormancy", counts{"warned": 1200})
	s.FinishMail(email.Sent)
	s.Days(32)
	s.Succeed("dormancy", counts{"dormant": 1200})

	s.Days(1096)
	s.Succeed("data-retention", nil)
	s.Expect(`SELECT count(*) FROM accounts`, "0")
	s.Expect(`SELECT sum(accounts) || ' ' || sum(mails) FROM haru.erasures`, "1200 1200")

	// The pooler takes its connections in turn, and hands them to the application too.
	for range 3 {
		s.Expect(`SELECT count(*) FROM pg_settings WHERE source = 'session' AND name LIKE ANY ('{%timeout,%cost,jit}')`, "0")
	}
}

func TestAScriptCannotWidenAJob(t *testing.T) {
	t.Parallel()
	s := testtables.New(t, schema)
	deploy(s)
	engine := script.NewEngine()
	t.Cleanup(engine.Close)
	worker := s.WorkerConfig("scripts")
	worker.Scripts, worker.Targets = engine, "scripts"
	s.StartWorker(worker)
	create := func(source string) string {
		spec := scheduling.DefaultSpec()
		spec.Name, spec.Target, spec.ScriptData, spec.MaxRetries, spec.Enabled = "script", "scripts", source, 0, true
		schedule, err := s.Service.Create(t.Context(), "test", spec)
		if err != nil {
			t.Fatal(err)
		}
		return schedule.ID
	}

	for job, size := range map[string]int{"purge": 1000, "dormancy": 500, "data-retention": 500} {
		s.Refused(create(fmt.Sprintf(`container.getComponent(%q).retentionDays(1).execute()`, job)), "it has batchSize, dryRun, execute, pause")
		s.Refused(create(fmt.Sprintf(`container.getComponent(%q).batchSize(%d).execute()`, job, size+1)), "can only lower")
	}
	s.Succeed(create(`const purge = container.getComponent("purge").batchSize(500);
		try { purge.batchSize(5000) } catch (refused) {}
		return purge.execute()`), counts{"purge.deleted": 2499, "purge.batches": 5})
}
