package scenarios

import (
	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
)

func accept() Scenario {
	closed := systems.Setup{Closed: true}
	return Scenario{
		Name: "accept", Size: 100_000, Rounds: 3,
		About: "Recording %s mails on a closed day, in batches of 1,000 from two clients or as one file.",
		Entries: []Entry{
			{"haru-http", accepting(closed.Open(systems.HTTP()))},
			{"haru-sql", accepting(closed.Open(systems.SQL()))},
			{"haru-csv", accepting(closed.Open(systems.CSV()))},
			{"insert", accepting(systems.BareInsert)},
		},
		Targets: atLeast(0.5, mailRate, "insert", "haru-http", "haru-sql", "haru-csv"),
	}
}

func accepting(open systems.Opener) Measure {
	return func(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
		mailer, err := open(t, s)
		if err != nil {
			return nil, err
		}
		mails := mailsOf(t)
		submit, err := mailer.Pack(mails)
		if err != nil {
			return nil, err
		}
		if err := mailer.Start(); err != nil {
			return nil, err
		}
		usage, err := t.Measure(submit)
		if err != nil {
			return nil, err
		}
		queued, err := mailer.Record.Recipients(t, "queued")
		if err != nil {
			return nil, err
		}
		sample := report.Sample{figure(mailRate, float64(len(mails))/usage.Elapsed.Seconds())}
		return append(sample, costs(usage, len(mails), "mail")...), sink.EachOnce("in the record", mails, queued)
	}
}
