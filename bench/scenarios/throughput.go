package scenarios

import (
	"time"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
)

func haru(feed systems.Feed) systems.Opener { return systems.Setup{}.Open(feed) }

func bulk() Scenario {
	return Scenario{
		Name: "bulk", Size: 50_000, Rounds: 3,
		About: "%s mails over 32 connections, given to haru in batches of 1,000 or as one file, and to asynq a task each.",
		Entries: []Entry{
			{"haru-task", drain(haru(systems.TaskPerBatch()))},
			{"haru-http", drain(haru(systems.HTTP()))},
			{"haru-sql", drain(haru(systems.SQL()))},
			{"haru-csv", drain(haru(systems.CSV()))},
			{"asynq", drain(systems.Asynq)},
		},
		Targets: atLeast(5, mailRate, "asynq", "haru-task", "haru-http", "haru-sql", "haru-csv"),
	}
}

func oneTaskEach() []Entry {
	return []Entry{
		{"haru", drain(haru(systems.TaskPerMail()))},
		{"asynq", drain(systems.Asynq)},
		{"river", drain(systems.River)},
		{"bullmq", drain(systems.BullMQ)},
	}
}

func taskPerMail() Scenario {
	return Scenario{
		Name: "task", Size: 20_000, Rounds: 3, About: "%s mails over 32 connections, one task each.",
		Entries: oneTaskEach(),
		Targets: []report.Target{{Of: "haru", Metric: metric(mailRate), Against: []string{"asynq", "river", "bullmq"}, AtLeast: 2}},
	}
}

func remoteRelay() Scenario {
	return Scenario{
		Name: "remote", Size: 6000, Rounds: 3, About: "%s mails over 32 connections to a relay 10 ms away, one task each.",
		Sink:    sink.Options{RoundTrip: 10 * time.Millisecond},
		Entries: oneTaskEach(),
		Targets: atLeast(2, mailRate, "bullmq", "haru"),
	}
}

func scaleOut() Scenario {
	workers := func(n int) Measure {
		return resized(float64(n), drain(systems.Setup{Workers: n, Connections: 8}.Open(systems.HTTP())))
	}
	return Scenario{
		Name: "scale", Size: 1500, Rounds: 3, About: "%s mails per worker by HTTP, 8 connections each, to a relay 20 ms away.",
		Sink:    sink.Options{RoundTrip: 20 * time.Millisecond},
		Entries: []Entry{{"haru-1", workers(1)}, {"haru-4", workers(4)}},
		Targets: atLeast(3.6, mailRate, "haru-1", "haru-4"),
	}
}
