package scenarios

import (
	"fmt"
	"strconv"
	"time"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
	"github.com/haru/haru/bench/workload"
)

const (
	redisMemory  = "Redis MB in use"
	workerMemory = "worker's peak MB"
	idleCPU      = "idle CPU, % of a core"
	// unchanged is how much more than its baseline a figure may be, given the noise of so small a quantity.
	unchanged = 1.25
)

func parked() Scenario {
	empty := []string{"haru-empty"}
	return Scenario{
		Name: "parked", Size: 1_000_000, Rounds: 1,
		About: "%s mails wait for a business day, after coming by HTTP. Idle CPU is that of worker, scheduler, PostgreSQL and Redis. " +
			"Latency is another sender's, by HTTP.",
		Entries: []Entry{{"haru-empty", waiting(false)}, {"haru-parked", waiting(true)}},
		Targets: []report.Target{
			{Of: "haru-parked", Metric: metric(redisMemory), AtMost: 5},
			{Of: "haru-parked", Metric: metric(workerMemory), AtMost: 100},
			{Of: "haru-parked", Metric: metric(idleCPU), Against: empty, AtMost: unchanged},
			{Of: "haru-parked", Metric: metric(medianLatency), Against: empty, AtMost: unchanged},
		},
	}
}

func waiting(withBacklog bool) Measure {
	const timedMails = 30
	return func(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
		h, err := startHaru(t, s, systems.Setup{})
		if err != nil {
			return nil, err
		}
		if withBacklog {
			if err := park(t, h, timedMails); err != nil {
				return nil, err
			}
		}
		sample, err := atRest(t)
		if err != nil {
			return nil, err
		}
		mailer, err := h.Mailer(systems.HTTP())
		if err != nil {
			return nil, err
		}
		timed, err := trickle(t, s, mailer, workload.Mails(0, timedMails))
		return append(sample, timed...), err
	}
}

// startHaru starts a whole deployment, and waits until it is ready.
func startHaru(t *rig.Trial, s *sink.Sink, setup systems.Setup) (*systems.Haru, error) {
	h, err := systems.StartHaru(t, s, setup)
	if err != nil {
		return nil, err
	}
	return h, h.StartWorkers()
}

func park(t *rig.Trial, h *systems.Haru, first int) error {
	const atOnce = 50_000
	mailer, err := h.Mailer(systems.HTTP())
	if err != nil {
		return err
	}
	for done := 0; done < t.Size; done += atOnce {
		mails := workload.Mails(first+done, min(atOnce, t.Size-done))
		for i := range mails {
			mails[i].Sender = systems.ClosedSender
		}
		submit, err := mailer.Pack(mails)
		if err != nil {
			return err
		}
		if err := submit(); err != nil {
			return err
		}
	}
	// Autovacuum would do this once, soon after, and be taken for the cost of waiting.
	if err := t.Exec("VACUUM ANALYZE"); err != nil {
		return err
	}
	return expectCount(t, t.Size, "haru.messages WHERE status = 'queued'")
}

func atRest(t *rig.Trial) (report.Sample, error) {
	if err := t.Sleep(2 * time.Second); err != nil {
		return nil, err
	}
	usage, err := t.Measure(func() error { return t.Sleep(10 * time.Second) })
	if err != nil {
		return nil, err
	}
	used, err := strconv.ParseFloat(t.Redis.InfoMap(t.Ctx, "memory").Item("Memory", "used_memory"), 64)
	if err != nil {
		return nil, fmt.Errorf("read Redis's memory: %w", err)
	}
	cpu := usage.CPU[rig.Worker] + usage.CPU[rig.Scheduler] + usage.CPU[rig.Postgres] + usage.CPU[rig.Redis]
	return append(report.Sample{
		figure(redisMemory, used/megabyte),
		figure(workerMemory, float64(usage.PeakBytes[rig.Worker])/megabyte),
		figure(idleCPU, 100*cpu.Seconds()/usage.Elapsed.Seconds()),
	}, costs(usage, int(usage.Elapsed.Seconds()), "idle second")...), nil
}

// expectCount checks how many rows a FROM clause has.
func expectCount(t *rig.Trial, want int, from string) error {
	var got int
	if err := t.DB.QueryRow(t.Ctx, "SELECT count(*) FROM "+from).Scan(&got); err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("%s has %d rows, and should have %d", from, got, want)
	}
	return nil
}
