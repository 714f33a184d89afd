package scheduling_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/haru/haru/internal/testjobs"
	"github.com/haru/haru/tasks/scheduling"
)

func TestAnEditSurvivesARestartAndAChangedFileWins(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{"cron": "0 3 * * *"}`, succeed)
	deploy := func(config string) string {
		w.Configure(map[string]string{"chore": config})
		schedule, err := w.Service.Get(t.Context(), "chore")
		must(t, err)
		return fmt.Sprint(schedule.Cron, " ", schedule.Enabled, " ", schedule.Version)
	}
	edited := w.edit("chore", func(s *scheduling.Spec) { s.Cron, s.Enabled = "0 5 * * *", false })
	equal(t, "script", edited.ScriptData, `return container.getComponent("chore").execute(executor);`)

	equal(t, "after a restart", deploy(`{"cron": "0 3 * * *", "size": 2}`), "0 5 * * * false 2")
	findings, err := w.Service.Check(t.Context())
	mentions(t, fmt.Sprint(findings, err), `cron: "0 3 * * *" to "0 5 * * *"`, "enabled: true to false")
	equal(t, "after a change", deploy(`{"cron": "0 4 * * *"}`), "0 4 * * * false 3")
	equal(t, "after a rollback", deploy(`{"cron": "0 3 * * *"}`), "0 3 * * * false 4")
	refused(t, w.Service.Delete(t.Context(), "tester", "chore"), scheduling.ErrInvalid)
}

func TestReplicasSyncFilesTogether(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{}`, succeed)
	w.Configure(map[string]string{"a": `{"job": "chore"}`, "b": `{"job": "chore"}`})
	w.exec(`DELETE FROM haru.schedules`)
	var all errgroup.Group
	for range 5 {
		all.Go(func() error { return w.Service.SyncFiles(t.Context()) })
	}
	must(t, all.Wait())
	equal(t, "schedules", w.count(`SELECT count(*) FROM haru.schedules WHERE version = 1`), 3)
	w.Configure(nil)
	equal(t, "schedules once the folders are gone", w.count(`SELECT count(*) FROM haru.schedules`), 1)
}

func TestSeedingLeavesADeploymentsSchedulesAlone(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{}`, succeed)
	w.Configure(map[string]string{"chore": `{"cron": "0 3 * * *"}`, "theirs": `{"job": "chore"}`})
	laptop := w.Setup
	var err error
	laptop.Catalog, err = testjobs.Load(t, map[string]string{"chore": `{"cron": "0 4 * * *"}`, "mine": `{"job": "chore"}`}, chore(succeed))
	must(t, err)
	seed := func() (schedules string) {
		must(t, scheduling.NewService(laptop, w.store, nil).SeedFiles(t.Context()))
		must(t, w.DB.QueryRow(`SELECT string_agg(id || ':' || cron, ', ' ORDER BY id) FROM haru.schedules`).Scan(&schedules))
		return schedules
	}
	equal(t, "a deployment", seed(), "chore:0 3 * * *, theirs:")
	w.exec(`DELETE FROM haru.schedules`)
	equal(t, "a new database", seed(), "chore:0 4 * * *, mine:")
}

func TestAScheduleFromCreationToDeletion(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, `{}`, succeed), t.Context()
	id := w.create("0 9 * * mon", "task", `{"type": "report:build"}`)
	first := w.Await(w.Start(id, false))
	schedule := w.edit(id, func(s *scheduling.Spec) { s.Name, s.JobLogging = "a report", false })
	_, err := w.Service.Update(ctx, "tester", id, 1, schedule.Spec)
	refused(t, err, scheduling.ErrStale)
	second := w.Await(w.Start(id, false))
	w.DryRun(id)

	list, total, err := w.Service.List(ctx, scheduling.Page{Size: 1})
	must(t, err)
	equal(t, "list", fmt.Sprint(total, len(list), list[0].LastRun.ID, list[0].NextRun.UTC()), fmt.Sprint(2, 1, second.ID, seoul(t, "01-11 09:00:00")))
	logged, total, err := w.Service.Runs(ctx, scheduling.RunFilter{ScheduleID: id, LoggedOnly: true}, scheduling.Page{})
	must(t, err)
	equal(t, "job log", fmt.Sprint(total, logged[0].ID), fmt.Sprint(1, first.ID))
	stats, err := w.Service.Stats(ctx)
	must(t, err)
	for _, s := range stats {
		equal(t, "last success of "+s.ScheduleID, s.LastSuccess.Equal(second.FinishedAt), s.ScheduleID == id)
	}
	times, err := w.Service.Preview(ctx, schedule.Timing, 2)
	must(t, err)
	equal(t, "preview", times[1].UTC(), seoul(t, "01-18 09:00:00"))

	w.edit(id, func(s *scheduling.Spec) { s.Enabled = false })
	_, err = w.Service.Start(ctx, "tester", id, false)
	refused(t, err, scheduling.ErrDisabled)
	must(t, w.Service.DeleteRun(ctx, "tester", first.ID))
	must(t, w.Service.Delete(ctx, "tester", id))
	w.runs(2)
	for _, gone := range []string{id, "\x00"} {
		_, err = w.Service.Get(ctx, gone)
		refused(t, err, scheduling.ErrNotFound)
	}

	records, _, err := w.Service.Audit(ctx, scheduling.Page{})
	must(t, err)
	var actions []string
	for _, record := range records {
		actions = append(actions, record.Action)
	}
	equal(t, "audit", strings.Join(actions, " "), "delete delete-run update dry-run start update start create create")
}

func TestInvalidSpecsAreRefused(t *testing.T) {
	t.Parallel()
	w := newIdleWorld(t, `{}`, succeed)
	task := func(data string) func(*scheduling.Spec) {
		return func(s *scheduling.Spec) { s.ScriptType, s.ScriptData = "task", data }
	}
	for want, change := range map[string]func(*scheduling.Spec){
		"name is required":     func(s *scheduling.Spec) { s.Name = " " },
		"limit is 100":         func(s *scheduling.Spec) { s.Name = strings.Repeat("가", 101) },
		"NUL":                  func(s *scheduling.Spec) { s.ScriptData = "\x00" },
		"target names nothing": func(s *scheduling.Spec) { s.Target = "," },
		"sort_order":           func(s *scheduling.Spec) { s.SortOrder = -1 },
		"invalid cron":         func(s *scheduling.Spec) { s.Cron = "@daily" },
		"type is required":     task(`{}`),
		"internal":             task(`{"type": "haru:sweep"}`),
		"haru's own":           task(`{"type": "job:purge", "queue": "haru-jobs"}`),
	} {
		spec := scheduling.DefaultSpec()
		spec.Name = "x"
		change(&spec)
		_, err := w.Service.Create(t.Context(), "tester", spec)
		refused(t, err, scheduling.ErrInvalid)
		mentions(t, fmt.Sprint(err), want)
	}
}
