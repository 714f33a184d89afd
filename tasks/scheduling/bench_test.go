package scheduling_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/haru/haru/adapters/postgres/runstore"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testjobs"
	"github.com/haru/haru/tasks/scheduling"
)

// BenchmarkTickDelay measures from tick to start, with three schedulers and three
// workers on the database's clock. Each iteration waits for a real minute's tick.
func BenchmarkTickDelay(b *testing.B) {
	for _, schedules := range []int{1000, 1} {
		b.Run(fmt.Sprint(schedules, "_schedules"), func(b *testing.B) {
			config := map[string]string{}
			for i := range schedules {
				config[fmt.Sprint("chore-", i)] = `{"job": "chore", "cron": "* * * * *"}`
			}
			db, _ := testenv.Postgres(b)
			now, err := runstore.FollowClock(b.Context(), db.DB)
			must(b, err)
			h := testjobs.NewIdle(b, testjobs.Options{Jobs: []scheduling.Definition{chore(succeed)}, Config: config, DB: db.DB, Now: now, Log: slog.New(slog.DiscardHandler)})
			for i := range 3 {
				h.StartWorker(h.WorkerConfig(fmt.Sprint("worker-", i)))
				h.StartScheduler()
			}
			tick := now().Add(5 * time.Second).Truncate(time.Minute)
			first := tick.Add(time.Minute)
			for b.Loop() {
				tick = tick.Add(time.Minute)
				time.Sleep(tick.Sub(now()) + 3*time.Second)
				testenv.Eventually(b, "every schedule's run", func() bool {
					var ok int
					must(b, db.Get(&ok, `SELECT count(*) FROM haru.runs WHERE scheduled_at = $1 AND status = 'ok'`, tick))
					return ok == schedules
				})
			}
			for name, fraction := range map[string]float64{"p50-ms": 0.5, "p99-ms": 0.99} {
				var delay float64
				must(b, db.Get(&delay, `SELECT 1000 * extract(epoch FROM percentile_disc($1::float8) WITHIN GROUP (ORDER BY started_at - scheduled_at))
					FROM haru.runs WHERE scheduled_at >= $2`, fraction, first))
				b.ReportMetric(delay, name)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkHistory reads pages with 100,000 runs stored.
func BenchmarkHistory(b *testing.B) {
	w := newIdleWorld(b, `{}`, succeed)
	w.exec(`INSERT INTO haru.runs (id, schedule_id, spec, logged, status, started_by, dry_run, scheduled_at, created_at, finished_at, late, missed_ticks, dispatch_at)
		SELECT md5(n::text), id, spec, true, 'ok', '', false, now() + n * interval '1 minute', now(), now(), false, 0, now()
		FROM haru.schedules, generate_series(1, 100000) n; ANALYZE haru.runs`)
	runs := func(filter scheduling.RunFilter, page int) func(context.Context) error {
		return func(ctx context.Context) error {
			_, _, err := w.Service.Runs(ctx, filter, scheduling.Page{Number: page})
			return err
		}
	}
	for name, read := range map[string]func(context.Context) error{
		"first page":      runs(scheduling.RunFilter{LoggedOnly: true}, 1),
		"last page":       runs(scheduling.RunFilter{ScheduleID: "chore"}, 4000),
		"one schedule":    func(ctx context.Context) error { _, err := w.Service.Get(ctx, "chore"); return err },
		"an idle look":    w.ticker(w.Setup).Look,
		"metrics' values": func(ctx context.Context) error { _, err := w.Service.Stats(ctx); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, read(b.Context()))
			}
		})
	}
}
