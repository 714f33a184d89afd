package tables_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/adapters/postgres/tables"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testtables"
	"github.com/haru/haru/tasks/schedules/purge"
	"github.com/haru/haru/tasks/scheduling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func demoFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../../cmd/haru/demo/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryJobHasWorkInTheDemo(t *testing.T) {
	t.Parallel()
	s := testtables.New(t, demoFile(t, "demo.sql"))
	s.Exec(demoFile(t, "demo.sql"))
	var schedules []string
	for _, name := range []string{"purge", "dormancy", "data-retention"} {
		object := strings.TrimSpace(demoFile(t, "config/schedules/"+name+"/config.example.json"))
		schedules = append(schedules, name, object[1:len(object)-1])
	}
	s.Deploy(schedules...)
	s.Succeed("purge", map[string]int64{"deleted": 2500, "related_deleted": 2500})
	s.Succeed("dormancy", map[string]int64{"warned": 3})
	s.Succeed("data-retention", map[string]int64{"anonymized": 4, "related_deleted": 4})
}

func TestCheckNamesWhatTheRoleAndTheTableLack(t *testing.T) {
	t.Parallel()
	owner, url := testenv.Postgres(t)
	owner.MustExec(`CREATE TABLE public.products (id int PRIMARY KEY, deleted_at timestamptz); CREATE ROLE purger`)
	db, err := postgres.Open(t.Context(), url, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	db.MustExec(`SET ROLE purger`)
	job, env := purge.Job(), scheduling.Env{Now: time.Now, Ports: tables.Ports(db)}
	for _, step := range []struct{ grant, problem string }{
		{`GRANT SELECT ON products TO purger`, "permission denied"},
		{`GRANT DELETE ON products TO purger`, "needs SELECT and UPDATE"},
		{`GRANT UPDATE ON products TO purger`, "has no index on deleted_at"},
		{`ALTER TABLE products ENABLE ROW LEVEL SECURITY`, "row security"},
		{`CREATE RULE soft AS ON DELETE TO products DO INSTEAD NOTHING`, "has a rule"},
	} {
		owner.MustExec(step.grant)
		findings, err := job.Check(t.Context(), env, job.Defaults())
		if err != nil || len(findings) != 1 || !strings.Contains(findings[0].Problem, step.problem) {
			t.Errorf("after %s: %v, %v", step.grant, findings, err)
		}
	}
}
