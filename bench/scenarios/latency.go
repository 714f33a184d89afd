package scenarios

import (
	"math/rand/v2"
	"time"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
	"github.com/haru/haru/bench/workload"
)

func latency() Scenario {
	idle := func(open systems.Opener) Measure {
		return func(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
			mailer, err := open(t, s)
			if err != nil {
				return nil, err
			}
			return trickle(t, s, mailer, workload.Mails(t.Round*(t.Size+1), t.Size+1))
		}
	}
	var targets []report.Target
	for _, entry := range []string{"haru-task", "haru-http"} {
		targets = append(targets,
			report.Target{Of: entry, Metric: metric(medianLatency), Against: []string{"asynq-default"}, AtMost: 0.1},
			report.Target{Of: entry, Metric: metric(p99Latency), Against: []string{"asynq-default"}, AtMost: 0.5})
	}
	return Scenario{
		Name: "latency", Size: 40, Rounds: 3,
		About: "From enqueue to relay on an idle system, for %s single mails 100 to 300 ms apart. Of under 100 mails, p99 is the slowest.",
		Entries: []Entry{
			{"haru-task", idle(haru(systems.TaskPerMail()))},
			{"haru-http", idle(haru(systems.HTTP()))},
			{"haru-sql", idle(haru(systems.SQL()))},
			{"asynq-default", idle(systems.DefaultAsynq)},
		},
		Targets: targets,
	}
}

// trickle submits mails at random moments, whether or not the last has arrived, so that they
// meet a polling loop in every phase. The first only shows that the workers are up, and is not timed.
func trickle(t *rig.Trial, s *sink.Sink, mailer systems.Mailer, mails []workload.Mail) (report.Sample, error) {
	if err := mailer.Start(); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(uint64(t.Round), 0))
	submitted := map[string]time.Time{}
	for i, mail := range mails {
		submit, err := mailer.Pack(mails[i : i+1])
		if err != nil {
			return nil, err
		}
		submitted[mail.To] = time.Now()
		if err := submit(); err != nil {
			return nil, err
		}
		if err := s.Await(t.Ctx, 1); err != nil {
			return nil, err
		}
		if err := t.Sleep(100*time.Millisecond + time.Duration(random.Int64N(int64(200*time.Millisecond)))); err != nil {
			return nil, err
		}
	}
	if err := finisher(t, s, mailer, mails)(); err != nil {
		return nil, err
	}
	var ms []float64
	for _, arrival := range s.Arrivals()[1:] {
		ms = append(ms, milliseconds(arrival.At.Sub(submitted[arrival.To])))
	}
	return latencies(ms), verify(t, s, mailer, mails)
}
