package app_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/haru/haru/internal/faultproxy"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

func TestARelayThatHangsUpOrIsDownCostsNoAttempts(t *testing.T) {
	r := newRig(t, setup{at: friday})
	r.relay.SetHook(func(e testrelay.Event) testrelay.Action {
		return testrelay.Action{HangUp: e.Stage == testrelay.AfterReply && e.Accepted%7 == 0}
	})
	r.worker()
	r.send("a", 500, email.Message{})
	r.eachArrivedOnce(500)

	r.relay.Stop()
	id := r.send("b", 500, email.Message{})
	testenv.Eventually(t, "the transport pauses", func() bool {
		return strings.Contains(must(r.Desk.Get(t.Context(), id))(t).Reason, "transport relay is paused")
	})
	r.sweeps(3)
	r.check(r.relay.Restart())
	r.eachArrivedOnce(1000)
	equal(t, "most attempts", r.count(`SELECT max(attempts) FROM haru.messages`), 1)
	equal(t, "charged", r.count(`SELECT ordinary FROM haru.daily_counts WHERE scope = 'sender'`), 1000)
}

func TestAMailThatMakesTheRelayHangUpHoldsNoOther(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 1"})
	r.relay.SetHook(func(e testrelay.Event) testrelay.Action {
		return testrelay.Action{HangUp: e.Stage == testrelay.AtRcpt && e.To == "poison0@example.com"}
	})
	r.send("poison", 1, email.Message{})
	r.send("a", 50, email.Message{})
	r.worker()
	r.eachArrivedOnce(50)
}

func TestNoAnswerToTheDotIsUnknownWithOneAlert(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "timeout: 1s"})
	r.relay.SetHook(testrelay.Always(testrelay.AfterAccept, testrelay.Action{Stall: testrelay.Forever}))
	r.workers(2)
	id := r.send("a", 1, email.Message{})
	r.await(1, email.Unknown)
	r.sweeps(7)
	equal(t, "copies", r.relay.Count(), 1)
	equal(t, "alerts", r.alerts("unknown"), 1)
	equal(t, "settled", must(r.Desk.Settle(t.Context(), email.Filter{IDs: []int64{id}}, "the test"))(t), 1)
	r.eachArrivedOnce(1)
}

func TestThePolicyResendSendsOnceMoreUnderTheSameMessageID(t *testing.T) {
	r := newRig(t, setup{at: friday, relay: testrelay.Options{KeepData: true}})
	r.relay.SetHook(testrelay.Always(testrelay.AfterAccept, testrelay.Action{HangUp: true}))
	r.worker()
	r.send("reset", 1, email.Message{Class: email.Transactional})
	r.await(1, email.Unknown)
	mails := r.relay.Mails()
	if len(mails) != 2 {
		t.Fatalf("%d copies arrived", len(mails))
	}
	equal(t, "Message-ID", parse(t, mails[1]).Get("Message-ID"), parse(t, mails[0]).Get("Message-ID"))
}

func TestARelayThatSwallowsEveryAnswerDoesNotTurnTheBacklogUnknown(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 2"})
	r.relay.SetHook(testrelay.Always(testrelay.AfterAccept, testrelay.Action{HangUp: true}))
	r.worker()
	r.send("a", 500, email.Message{})
	testenv.Eventually(t, "mail turns unknown", func() bool { return r.having(email.Unknown) > 0 })
	r.sweeps(3)
	if unknown := r.having(email.Unknown); unknown > 20 {
		t.Errorf("%d mails are unknown", unknown)
	}
}

func TestRepliesAtRCPT(t *testing.T) {
	r := newRig(t, setup{at: friday})
	var greylisted atomic.Bool
	r.relay.SetHook(func(e testrelay.Event) testrelay.Action {
		switch {
		case e.Stage != testrelay.AtRcpt:
		case e.To == "grey0@example.com" && !greylisted.Swap(true):
			return testrelay.Action{Reply: "451 4.7.1 try again later"}
		case e.To == "gone0@example.com":
			return testrelay.Action{Reply: "550 5.1.1 no such user"}
		case e.To == "full0@example.com":
			return testrelay.Action{Reply: "552 5.2.2 mailbox full"}
		}
		return testrelay.Action{}
	})
	r.worker()
	grey := r.send("grey", 1, email.Message{})
	r.send("gone", 1, email.Message{})
	r.send("full", 1, email.Message{})
	r.eachArrivedOnce(1)
	r.await(2, email.Failed)

	story := must(r.Desk.Show(t.Context(), grey))(t)
	equal(t, "attempts", story.Attempts, 2)
	contains(t, "story", story.Events[0].Text, "451 4.7.1")
	list := must(r.Desk.Suppressions(t.Context(), "", 0, 10))(t)
	if len(list) != 1 || list[0].Address != "gone0@example.com" || list[0].Cause != email.Bounced {
		t.Errorf("the suppression list is %v", list)
	}
	equal(t, "charged", r.count(`SELECT ordinary FROM haru.daily_counts WHERE scope = 'sender'`), 1)
}

func TestARefusedLoginPausesTheTransport(t *testing.T) {
	r := newRig(t, setup{at: friday, relay: testrelay.Options{Username: "haru", Password: "secret"}})
	r.relay.SetHook(testrelay.Always(testrelay.AtAuth, testrelay.Action{Reply: "535 5.7.8 authentication failed"}))
	r.workers(2)
	r.send("a", 100, email.Message{})
	testenv.Eventually(t, "an alert is raised", func() bool { return r.alerts("paused") > 0 })
	r.sweeps(2)
	r.relay.SetHook(nil)
	r.eachArrivedOnce(100)
	equal(t, "alerts", r.alerts("paused"), 1)
	equal(t, "suppressions", r.count(`SELECT count(*) FROM haru.suppressions`), 0)
	equal(t, "most attempts", r.count(`SELECT max(attempts) FROM haru.messages`), 1)
}

func TestMailPastItsExpiryIsNotSent(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	r.worker()
	r.send("late", 1, email.Message{ExpiresAt: kst(monday).Add(-time.Second)})
	r.send("good", 1, email.Message{ExpiresAt: kst(monday).Add(time.Hour)})
	r.clock.Set(kst(monday))
	r.eachArrivedOnce(1)
	r.await(1, email.Expired)
	equal(t, "recipient", r.arrivals()[0], "good0@example.com")
}

func TestManyFailedMailsAreListedAndResentThroughTheGates(t *testing.T) {
	const mails = 15_000
	r := newRig(t, setup{heavy: true, at: friday, transport: "connections: 32"})
	r.relay.SetHook(testrelay.Always(testrelay.AtRcpt, testrelay.Action{Reply: "554 5.7.1 not today"}))
	r.worker()
	first := r.send("a", mails, email.Message{})
	r.await(mails, email.Failed)
	listed := 0
	for before := int64(0); ; {
		page := must(r.Desk.List(t.Context(), email.Filter{Status: email.Failed}, before, 4000))(t)
		if len(page) == 0 {
			break
		}
		listed, before = listed+len(page), page[len(page)-1].ID
	}
	equal(t, "listed", listed, mails)

	r.relay.SetHook(nil)
	r.clock.Set(kst(saturday))
	equal(t, "resent", must(r.Desk.Resend(t.Context(), email.Filter{}, "the test"))(t), mails)
	r.awaitHold(first, "Saturday", monday)
	equal(t, "cancelled", must(r.Desk.Cancel(t.Context(), email.Filter{Recipient: "A7@example.com"}, "the test"))(t), 1)
	r.clock.Set(kst(monday))
	r.eachArrivedOnce(mails - 1)
	equal(t, "resent by a loose filter", must(r.Desk.Resend(t.Context(), email.Filter{Sender: "default"}, "the test"))(t), 0)
}

// holdWire makes the relay keep its answers to the dot until release is called.
func (r *rig) holdWire() (onWire func() int, release func()) {
	var held atomic.Int32
	gate := make(chan struct{})
	r.relay.SetHook(func(e testrelay.Event) testrelay.Action {
		if e.Stage == testrelay.AfterAccept {
			held.Add(1)
			<-gate
		}
		return testrelay.Action{}
	})
	release = sync.OnceFunc(func() { close(gate) })
	r.t.Cleanup(release)
	return func() int { return int(held.Load()) }, release
}

func TestADatabaseOutageWhileMailIsOnTheWire(t *testing.T) {
	r := newRig(t, setup{at: friday})
	onWire, release := r.holdWire()
	database, _ := r.workerBehind()
	r.send("a", 300, email.Message{OnUnknown: email.ResendUnknown})
	testenv.Eventually(t, "all connections carry mail", func() bool { return onWire() == 8 })
	if sending := r.having(email.Sending); sending > 4*8 {
		t.Errorf("%d mails are claimed for 8 connections", sending)
	}
	database.Set(faultproxy.Fault{Refuse: true})
	database.Cut()
	release()
	time.Sleep(30 * time.Second)
	database.Set(faultproxy.Fault{})
	r.eachArrivedOnce(300)
	equal(t, "alerts", r.alerts(""), 0)
}

func TestALateOutcomeReplacesUnknown(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 2"})
	onWire, release := r.holdWire()
	database, _ := r.workerBehind()
	r.send("a", 8, email.Message{})
	testenv.Eventually(t, "both connections carry mail", func() bool { return onWire() == 2 })
	database.Set(faultproxy.Fault{Refuse: true})
	database.Cut()
	r.worker()
	testenv.Eventually(t, "the sweep takes the worker for dead", func() bool { return r.having(email.Unknown) >= 2 })
	release()
	database.Set(faultproxy.Fault{})
	r.eachArrivedOnce(8)
	equal(t, "charged", r.count(`SELECT ordinary FROM haru.daily_counts WHERE scope = 'sender'`), 8)
}

func TestLostRepliesLoseAndRepeatNothing(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "rate: 500/s, daily_limit: 5000"})
	database, redis := r.workerBehind()
	r.send("a", 2000, email.Message{})
	for i, link := range []*faultproxy.Proxy{database, redis, database, database} {
		testenv.Eventually(t, "mail moves", func() bool { return r.relay.Count() > 300*(i+1) })
		link.Set(faultproxy.Fault{LoseReplies: true})
		time.Sleep(100 * time.Millisecond)
		link.Set(faultproxy.Fault{})
	}
	r.eachArrivedOnce(2000)
	equal(t, "charged", r.count(`SELECT ordinary FROM haru.daily_counts WHERE scope = 'sender'`), 2000)
}

func TestRollingStopsLoseAndRepeatNothing(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "concurrency: 6", relay: testrelay.Options{RoundTrip: 20 * time.Millisecond}})
	r.send("a", 1500, email.Message{})
	for range 3 {
		before, stop := r.relay.Count(), r.worker()
		testenv.Eventually(t, "mail moves", func() bool { return r.relay.Count() > before+20 })
		stop()
		equal(t, "sending or unknown after a stop", r.having(email.Sending)+r.having(email.Unknown), 0)
		equal(t, "leases after a stop", r.count(`SELECT count(*) FROM haru.leases`), 0)
	}
	r.worker()
	r.eachArrivedOnce(1500)
}

func TestABusyLaneSpreadsOverWorkers(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 2", relay: testrelay.Options{RoundTrip: 20 * time.Millisecond}})
	r.workers(3)
	r.send("a", 5000, email.Message{})
	testenv.Eventually(t, "three workers hold claims at once", func() bool {
		return r.count(`SELECT count(DISTINCT claim) FROM haru.deliveries WHERE claim <> 0`) == 3
	})
}
