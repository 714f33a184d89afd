package app_test

import (
	"strings"
	"testing"

	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

func TestALoginCancelsTheDormancyWarningThatWaitsForMonday(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	must(r.db.Exec(`
		CREATE TABLE public.accounts (id int PRIMARY KEY, email text, status text, last_login_at timestamptz, created_at timestamptz);
		INSERT INTO public.accounts VALUES (1, 'returns@example.com', 'active', NULL, '2022-01-01'), (2, 'idle@example.com', 'active', NULL, '2022-01-01')`))(t)
	r.write("schedules/dormancy/config.json", `{"enabled": true, "cron": "", "login_url": "https://example.com/login"}`)
	env := r.env
	env.HTTPAddr = ""
	worker, _ := r.start(env, (*app.App).RunWorker)
	r.check(worker.Schedules.SyncFiles(t.Context()))

	run := must(r.Schedules.Start(t.Context(), "test", "dormancy", false))(t)
	testenv.Eventually(t, "the run ends", func() bool {
		run = must(r.Schedules.Run(t.Context(), run.ID))(t)
		return run.Status.Finished()
	})
	equal(t, "the run", run.Status, scheduling.RunOK)
	equal(t, "warnings", run.Counters["warned"], 2)
	warning := int64(r.count(`SELECT id FROM haru.messages WHERE recipient = 'returns@example.com'`))
	r.awaitHold(warning, "Saturday", monday)

	must(r.db.Exec(`UPDATE public.accounts SET last_login_at = $1 WHERE id = 1`, r.clock.Now()))(t)
	r.clock.Set(kst(monday))
	r.await(1, email.Skipped)
	r.eachArrivedOnce(1)
	equal(t, "arrivals", strings.Join(r.arrivals(), ","), "idle@example.com")
	equal(t, "the returned user's warning", must(r.Desk.Get(t.Context(), warning))(t).Status, email.Skipped)
}
