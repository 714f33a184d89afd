package scenarios

import (
	"errors"
	"time"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
	"github.com/haru/haru/bench/workload"
)

// tail is how many of the last mails to arrive are watched in the record. No system has more unrecorded at once.
const tail = 512

// mailsOf are the same for every system in a round, and new in each round.
func mailsOf(t *rig.Trial) []workload.Mail { return workload.Mails(t.Round*t.Size, t.Size) }

// drain measures how fast a system sends the usual mail.
func drain(open systems.Opener) Measure { return drainEdited(open, func(int, *workload.Mail) {}) }

// drainEdited passes each mail through edit first.
func drainEdited(open systems.Opener, edit func(int, *workload.Mail)) Measure {
	return func(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
		mails := mailsOf(t)
		for i := range mails {
			edit(i, &mails[i])
		}
		mailer, err := open(t, s)
		if err != nil {
			return nil, err
		}
		usage, err := send(t, s, mailer, mails)
		if err != nil {
			return nil, err
		}
		sample := report.Sample{
			figure(mailRate, float64(len(mails))/usage.Elapsed.Seconds()),
			figure("mails/s, first to last arrival", arrivalRate(s.Arrivals())),
		}
		if s.Relay != nil {
			sample = append(sample, figure("round trips per mail", float64(s.Relay.RoundTrips())/float64(len(mails))))
		}
		return append(sample, costs(usage, len(mails), "mail")...), nil
	}
}

// arrivalRate leaves out start-up, which weighs on a short run.
func arrivalRate(arrivals []sink.Arrival) float64 {
	if len(arrivals) < 2 {
		return 0
	}
	return float64(len(arrivals)-1) / arrivals[len(arrivals)-1].At.Sub(arrivals[0].At).Seconds()
}

// send times a system from starting its workers on a full queue, or from the first request,
// to the last recorded outcome. It leaves the database alone until the sink has all the mail.
func send(t *rig.Trial, s *sink.Sink, mailer systems.Mailer, mails []workload.Mail) (rig.Usage, error) {
	submit, err := mailer.Pack(mails)
	if err != nil {
		return rig.Usage{}, err
	}
	prepare, begin := mailer.Start, (func() error)(submit)
	if mailer.Queues {
		prepare, begin = begin, prepare
	}
	if err := prepare(); err != nil {
		return rig.Usage{}, err
	}
	finish := finisher(t, s, mailer, mails)
	usage, err := t.Measure(func() error {
		if err := begin(); err != nil {
			return err
		}
		return finish()
	})
	if err != nil {
		return usage, err
	}
	return usage, verify(t, s, mailer, mails)
}

// finisher returns a function that waits until the mails have arrived and the last of them are recorded.
func finisher(t *rig.Trial, s *sink.Sink, mailer systems.Mailer, mails []workload.Mail) func() error {
	numbers := make(map[string]int, len(mails))
	for i, mail := range mails {
		numbers[mail.To] = i
	}
	return func() error {
		if err := s.Await(t.Ctx, len(mails)); err != nil {
			return err
		}
		var last []workload.Mail
		for _, arrival := range s.Last(tail) {
			last = append(last, mails[numbers[arrival.To]])
		}
		deadline := time.Now().Add(30 * time.Second)
		return t.Poll(2*time.Millisecond, func() (bool, error) {
			if time.Now().After(deadline) {
				return false, errors.New("mail that has arrived is not recorded as sent")
			}
			return mailer.Record.AllSent(t, last)
		})
	}
}

// verify reads the record at once, so that the clock cannot have stopped much too early,
// and the sink only when nothing more can come.
func verify(t *rig.Trial, s *sink.Sink, mailer systems.Mailer, mails []workload.Mail) error {
	recorded, err := mailer.Record.Recipients(t, "sent")
	if err != nil {
		return err
	}
	t.StopProcesses()
	return sink.ExactlyOnce(mails, s.Arrivals(), recorded)
}
