package app_test

import (
	"testing"
	"time"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

func TestASlowConnectDoesNotCostASlowThrottleItsTurn(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "rate: 1/h"})
	r.relay.SetHook(testrelay.Always(testrelay.AtGreeting, testrelay.Action{Stall: 1500 * time.Millisecond}))
	r.worker()
	r.send("a", 3, email.Message{})
	r.eachArrivedOnce(1)
	r.sweeps(2)
	equal(t, "mails within the hour", r.relay.Count(), 1)
}

func TestAStopWithdrawsThePipelinedMail(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 1"})
	r.relay.SetHook(testrelay.Always(testrelay.AfterAccept, testrelay.Action{Stall: 7 * time.Second}))
	r.send("a", 4, email.Message{})
	stop := r.worker()
	testenv.Eventually(t, "the first mail is on the wire", func() bool { return r.relay.Count() == 1 })
	stop()
	r.eachArrivedOnce(1)
	r.await(3, email.Queued)
}

func TestAPipelinedMailStaysWhenTheWindowCloses(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 1"})
	onWire, release := r.holdWire()
	second := r.send("a", 4, email.Message{}) + 1
	r.worker()
	testenv.Eventually(t, "the first mail is on the wire", func() bool { return onWire() == 1 })
	r.clock.Set(kst(saturday))
	release()
	r.awaitHold(second, "Saturday", monday)
	r.eachArrivedOnce(1)
}

func TestAWorkerThatClaimsItsOwnResendKeepsOneCopy(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "concurrency: 2"})
	onWire, release := r.holdWire()
	r.worker()
	r.send("a", 1, email.Message{OnUnknown: email.ResendUnknown})
	testenv.Eventually(t, "the mail is on the wire", func() bool { return onWire() == 1 })
	testenv.Eventually(t, "the lease is taken for dead", func() bool {
		r.db.MustExec(`UPDATE haru.sweeps SET steady_since = 'epoch'; UPDATE haru.leases SET expires_at = 'epoch'`)
		return r.count(`SELECT coalesce(haru.settle_lease('10s', $1), 0) + max(attempts) FROM haru.deliveries`, r.clock.Now()) > 0
	})
	testenv.Eventually(t, "the mail is claimed again", func() bool { return r.having(email.Sending) == 1 })
	r.sweeps(1)
	release()
	r.eachArrivedOnce(1)
	testenv.Eventually(t, "the slot is given back", func() bool { return r.redis.Exists(t.Context(), "haru:{limits}:slots:default").Val() == 0 })
}

func TestLargeMailsDoNotAllLeaveAtOnce(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 8", heavy: true})
	r.relay.SetHook(testrelay.Always(testrelay.AtDot, testrelay.Action{Stall: time.Second}))
	message := note()
	message.Attachments = []email.Attachment{{Filename: "scan.pdf", Content: make([]byte, 17<<20)}}
	for n := range 5 {
		message.To = append(message.To, address("a", n))
	}
	must(r.Acceptor.Send(t.Context(), []email.Message{message}))(t)
	r.worker()
	r.eachArrivedOnce(5)
	if most := r.relay.MaxInFlight(); most > 3 {
		t.Errorf("%d mails of 23 MB were on the wire at once", most)
	}
}

func TestALaneIsNotShutOutByTheWorkerThatHoldsItsSendersSlots(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "concurrency: 1", relay: testrelay.Options{RoundTrip: 20 * time.Millisecond}})
	r.send("a", 5000, email.Message{Class: email.Bulk})
	r.worker()
	testenv.Eventually(t, "the first worker holds the slot", func() bool { return r.relay.Count() > 0 })
	r.workers(2)
	// Each calendar is a lane of its own, and some of their tasks land on a worker without the slot.
	for _, calendar := range []string{"none", "JP", "AU", "NZ", "DE", "FR"} {
		r.send(calendar, 1, email.Message{Class: email.Bulk, Calendar: calendar})
	}
	before := r.relay.Count()
	testenv.Eventually(t, "the small lanes have gone", func() bool {
		return r.count(`SELECT sum(waiting) FROM haru.lanes WHERE calendar <> 'KR'`) == 0
	})
	// A lane that had to wait for its next turn would let some 240 pass.
	if passed := r.relay.Count() - before; passed > 200 {
		t.Errorf("%d mails of the large lane went first", passed)
	}
}
