package scenarios

import (
	"time"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
)

const (
	shareOfLimit = "% of the limit"
	busiestSpan  = "busiest 10 s, in seconds' worth"
)

func throttle() Scenario {
	s := Scenario{
		Name: "throttle", Size: 15, Rounds: 1,
		About:   "%s seconds' worth of mail under a limit of 20/s and of 2,000/s, over three workers, from first to last arrival.",
		Entries: []Entry{{"haru-20", throttled(20)}, {"haru-2000", throttled(2000)}},
	}
	for _, entry := range s.Entries {
		s.Targets = append(s.Targets,
			report.Target{Of: entry.Name, Metric: metric(shareOfLimit), AtLeast: 97},
			report.Target{Of: entry.Name, Metric: metric(busiestSpan), AtMost: 11})
	}
	return s
}

func throttled(perSecond int) Measure {
	limit := float64(perSecond)
	return resized(limit, func(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
		mailer, err := systems.Setup{Workers: 3, Rate: perSecond}.Open(systems.HTTP())(t, s)
		if err != nil {
			return nil, err
		}
		usage, err := send(t, s, mailer, mailsOf(t))
		if err != nil {
			return nil, err
		}
		arrivals := s.Arrivals()
		return append(report.Sample{
			figure(shareOfLimit, 100*arrivalRate(arrivals)/limit),
			figure(busiestSpan, float64(mostWithin(10*time.Second, arrivals))/limit),
		}, costs(usage, t.Size, "mail")...), nil
	})
}

func mostWithin(span time.Duration, arrivals []sink.Arrival) (most int) {
	first := 0
	for last, arrival := range arrivals {
		for arrival.At.Sub(arrivals[first].At) >= span {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}
