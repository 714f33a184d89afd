package app_test

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/internal/faultproxy"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

const secondSender = "  other: {from: other@example.com, transport: relay, "

func TestASaturdayTaskWithoutRetriesLeavesOnMonday(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	r.workers(2)
	r.enqueue(`{"to": "kim@example.com", "subject": "s", "text": "t"}`, asynq.MaxRetry(0))
	r.await(1, email.Queued)
	r.awaitHold(1, "Saturday", monday)

	var scheduled []*asynq.TaskInfo
	testenv.Eventually(t, "the lane's task is scheduled", func() bool {
		scheduled, _ = r.inspector().ListScheduledTasks("haru-deliver")
		return len(scheduled) == 1
	})
	var wake email.Wake
	r.check(json.Unmarshal(scheduled[0].Payload, &wake))
	equal(t, "waiting", wake.Waiting, 1)
	contains(t, "reason", wake.Reason, "Saturday")

	r.check(r.inspector().RunTask("haru-deliver", scheduled[0].ID))
	r.sweeps(2)
	equal(t, "mails after run now", r.relay.Count(), 0)

	r.clock.Set(kst(monday))
	r.eachArrivedOnce(1)
	for _, queue := range []string{"haru", "haru-deliver"} {
		info := must(r.inspector().GetQueueInfo(queue))(t)
		equal(t, queue+": archived and failed", info.Archived+info.FailedTotal, 0)
	}
	equal(t, "alerts", r.alerts(""), 0)
}

func TestTransactionalMailPassesAWeekendBacklog(t *testing.T) {
	r := newRig(t, setup{heavy: true, at: saturday})
	r.worker()
	r.awaitHold(r.send("business", 100_000, email.Message{}), "Saturday", monday)
	r.send("reset", 1, email.Message{Class: email.Transactional})
	r.eachArrivedOnce(1)
	equal(t, "recipient", r.arrivals()[0], "reset0@example.com")
	testenv.Eventually(t, "Redis holds one task for the backlog", func() bool {
		return must(r.inspector().GetQueueInfo("haru-deliver"))(t).Size == 1
	})
}

func TestTransactionalMailPassesASpentSenderLimitAndUsesTheReserve(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "daily_limit: 5", transport: "daily_limit: 12, reserve: 4", more: secondSender + "}"})
	r.worker()
	r.awaitHold(r.send("a", 9, email.Message{})+8, "sender default has reached its daily limit of 5", monday)
	r.awaitHold(r.send("b", 9, email.Message{Sender: "other"})+8, "transport relay has reached", monday)
	r.await(8, email.Sent)
	r.awaitHold(r.send("reset", 5, email.Message{Class: email.Transactional})+4, "daily limit of 12", "2027-01-09 00:00:00")
	r.eachArrivedOnce(12)
}

func TestBusinessMailIsNextBehindABulkBacklog(t *testing.T) {
	r := newRig(t, setup{heavy: true, at: friday, sender: "rate: 1/s"})
	r.send("warning", 400_000, email.Message{Class: email.Bulk})
	r.workers(2)
	testenv.Eventually(t, "the backlog moves", func() bool { return r.relay.Count() >= 2 })
	r.send("shipped", 3, email.Message{})
	accepted := r.relay.Count()
	testenv.Eventually(t, "the notices arrive", func() bool { return slices.Contains(r.arrivals(), "shipped2@example.com") })
	// One warning may have had its grant already, and one more while the lane's task was on its way.
	first := slices.Index(r.arrivals(), "shipped0@example.com")
	if first > accepted+2 || r.arrivals()[first+2] != "shipped2@example.com" {
		t.Errorf("%d mails had left when the notices came, and then: %v", accepted, r.arrivals()[accepted:])
	}
}

func TestBusinessMailGetsADailyLimitBeforeBulk(t *testing.T) {
	r := newRig(t, setup{at: saturday, sender: "daily_limit: 60"})
	r.workers(2)
	bulk := r.send("bulk", 100, email.Message{Class: email.Bulk})
	r.awaitHold(r.send("business", 50, email.Message{}), "Saturday", monday)
	r.clock.Set(kst(monday))
	r.awaitHold(bulk+99, "daily limit of 60", tuesday)
	r.eachArrivedOnce(60)
	equal(t, "business mails sent", r.count(`SELECT count(*) FROM haru.messages WHERE class = 'business' AND status = 'sent'`), 50)
}

func TestNothingStartsAfterTheWindowCloses(t *testing.T) {
	r := newRig(t, setup{at: friday, transport: "connections: 2"})
	var late atomic.Int32
	r.relay.SetHook(func(e testrelay.Event) testrelay.Action {
		if e.Stage == testrelay.AtMail && r.clock.Now().After(kst("2027-01-09 00:00:00")) {
			late.Add(1)
		}
		if e.Stage == testrelay.AfterAccept {
			return testrelay.Action{Stall: 20 * time.Millisecond}
		}
		return testrelay.Action{}
	})
	last := r.send("a", 5000, email.Message{}) + 4999
	r.worker()
	testenv.Eventually(t, "the backlog moves", func() bool { return r.relay.Count() > 0 })
	r.clock.Set(kst("2027-01-08 23:59:59"))
	r.awaitHold(last, "Saturday", monday)
	// The envelope that each connection wrote just before midnight is read 20 ms later.
	if r.relay.Count() == 0 || late.Load() > 2 {
		t.Errorf("%d mails left, %d of them after closing time", r.relay.Count(), late.Load())
	}
	r.eachArrivedOnce(r.relay.Count())
}

func TestADailyLimitSpreadsABacklogOverBusinessDaysInOrder(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "daily_limit: 100", transport: "connections: 1"})
	last := r.send("a", 250, email.Message{}) + 249
	equal(t, "forecast", must(r.Desk.Show(t.Context(), last))(t).Forecast.Unix(), kst(tuesday).Unix())
	r.worker()
	r.awaitHold(last, "daily limit of 100", monday)
	r.eachArrivedOnce(100)
	r.clock.Set(kst(monday))
	r.awaitHold(last, "daily limit of 100", tuesday)
	r.eachArrivedOnce(200)
	r.clock.Set(kst(tuesday))
	r.eachArrivedOnce(250)
	for i, to := range r.arrivals() {
		equal(t, "arrival", to, address("a", i))
	}
}

func TestADailyLimitIsExactAcrossWorkersAndAFlush(t *testing.T) {
	r := newRig(t, setup{at: "2027-01-11 23:00:00", sender: "daily_limit: 100", transport: "connections: 4"})
	r.workers(4)
	last := r.send("a", 1000, email.Message{}) + 999
	r.awaitHold(last, "daily limit", tuesday)
	r.check(r.redis.FlushAll(t.Context()).Err())
	r.check(r.redis.FunctionFlush(t.Context()).Err())
	r.send("b", 1, email.Message{})
	r.sweeps(2)
	r.eachArrivedOnce(100)
	r.clock.Set(kst("2027-01-11 23:59:57"))
	r.awaitHold(last, "daily limit", "2027-01-13 00:00:00")
	r.eachArrivedOnce(200)
	equal(t, "sent before midnight", r.count(`SELECT count(*) FROM haru.messages WHERE finished_at < $1`, kst(tuesday)), 100)
}

func TestSuppressedMailSpendsNoQuota(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "daily_limit: 100", transport: "connections: 64"})
	var gone []string
	for i := range 50 {
		gone = append(gone, strings.ToUpper(address("gone", i)))
	}
	must(r.Desk.Suppress(t.Context(), gone, email.ByOperator, ""))(t)
	r.send("gone", 50, email.Message{})
	r.send("good", 100, email.Message{})
	r.workers(2)
	r.eachArrivedOnce(100)
	r.await(50, email.Skipped)
}

func TestSendersShareTheirTransportsLimit(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "daily_limit: 10", transport: "daily_limit: 15", more: secondSender + "daily_limit: 10}"})
	a, b := r.send("a", 20, email.Message{}), r.send("b", 20, email.Message{Sender: "other"})
	r.workers(3)
	r.awaitHold(a+19, "daily limit", monday)
	r.awaitHold(b+19, "daily limit", monday)
	r.eachArrivedOnce(15)
	if most := r.count(`SELECT max(n) FROM (SELECT count(*) n FROM haru.messages WHERE status = 'sent' GROUP BY sender) s`); most > 10 {
		t.Errorf("one sender sent %d", most)
	}
}

func TestAThrottleHoldsFromTheFirstSecond(t *testing.T) {
	r := newRig(t, setup{at: saturday, sender: "rate: 10/s"})
	r.workers(3)
	r.awaitHold(r.send("a", 50_000, email.Message{}), "Saturday", monday)
	opened := time.Now()
	r.clock.Set(kst(monday))
	testenv.Eventually(t, "the backlog outlasts a turn", func() bool { return r.relay.Count() >= 70 })
	for i, mail := range r.relay.Mails() {
		if allowed := 2 + int(mail.Began.Sub(opened).Seconds()*10); i >= allowed {
			t.Fatalf("mail %d began %v after the opening", i+1, mail.Began.Sub(opened))
		}
		if first := r.relay.Mails()[0]; i >= 10+int(mail.Began.Sub(first.Began).Seconds()*10)+1 {
			t.Fatalf("mail %d began %v after the first", i+1, mail.Began.Sub(first.Began))
		}
	}
}

func TestAThrottledBacklogDoesNotHoldAnotherSender(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "rate: 1/h", more: secondSender + "}"})
	r.worker()
	second := r.send("a", 5000, email.Message{}) + 1
	testenv.Eventually(t, "the throttle holds the lane", func() bool {
		record := must(r.Desk.Get(t.Context(), second))(t)
		return strings.Contains(record.Reason, "throttled to 1/h") && record.WaitsUntil.Sub(kst(friday)) > 59*time.Minute
	})
	r.send("b", 1, email.Message{Sender: "other"})
	r.eachArrivedOnce(2)
}

func TestConcurrencyHoldsAcrossWorkersAndThroughASlowSend(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "concurrency: 1", transport: "timeout: 2m"})
	slow := make(chan struct{})
	var inFlight, overlaps atomic.Int32
	r.relay.SetHook(func(e testrelay.Event) testrelay.Action {
		if e.Stage == testrelay.AtMail && inFlight.Add(1) > 1 {
			overlaps.Add(1)
		}
		if e.Stage == testrelay.AfterAccept {
			if e.To == "a3@example.com" {
				time.Sleep(5*email.LeaseTime + time.Second)
				close(slow)
			}
			inFlight.Add(-1)
		}
		return testrelay.Action{}
	})
	r.workers(2)
	r.send("a", 40, email.Message{})
	r.send("b", 40, email.Message{Class: email.Bulk})
	<-slow
	r.eachArrivedOnce(80)
	equal(t, "mails that began beside another", overlaps.Load(), 0)
}

func TestTheSlotOfASilentWorkerIsFreed(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "concurrency: 1"})
	silent := make(chan struct{})
	database, redis := r.workerBehind()
	r.relay.SetHook(func(e testrelay.Event) testrelay.Action {
		if e.Stage != testrelay.AtDot || e.To != "a0@example.com" {
			return testrelay.Action{}
		}
		for _, link := range []*faultproxy.Proxy{database, redis} {
			link.Set(faultproxy.Fault{Refuse: true})
			link.Cut()
		}
		close(silent)
		return testrelay.Action{Stall: testrelay.Forever}
	})
	r.send("a", 1, email.Message{})
	<-silent
	r.worker()
	r.send("b", 10, email.Message{})
	r.eachArrivedOnce(10)
	r.await(1, email.Unknown)
	r.relay.Stop()
	database.Set(faultproxy.Fault{})
	redis.Set(faultproxy.Fault{})
}

func TestWaitingMailFollowsACalendarChange(t *testing.T) {
	r := newRig(t, setup{at: saturday})
	r.workers(2)
	id, day := r.send("a", 1, email.Message{}), domain.Date{Year: 2027, Month: 1, Day: 11}
	r.awaitHold(id, "Saturday", monday)
	r.check(r.Desk.SetDay(t.Context(), domain.DayChange{Calendar: "kr", Date: day, Note: "임시공휴일"}))
	r.awaitHold(id, "Saturday", "2027-01-12 09:00:00")
	r.check(r.Desk.ResetDay(t.Context(), "KR", day))
	r.awaitHold(id, "Saturday", monday)
	r.check(r.Desk.SetDay(t.Context(), domain.DayChange{Calendar: "KR", Date: day.AddDays(-2), Open: true}))
	r.eachArrivedOnce(1)
}

func TestASubstituteHolidayAndACalendarPerMessage(t *testing.T) {
	r := newRig(t, setup{at: "2027-07-16 12:00:00"})
	r.worker()
	due := kst("2027-07-17 10:00:00")
	korean, american := r.send("kr", 1, email.Message{SendAt: due}), r.send("us", 1, email.Message{SendAt: due.Add(24 * time.Hour), Calendar: "us"})
	equal(t, "told beforehand", must(r.Desk.Get(t.Context(), korean))(t).WaitsUntil.Unix(), kst("2027-07-20 09:00:00").Unix())
	r.clock.Set(due.Add(24 * time.Hour))
	r.awaitHold(korean, "KR is closed", "2027-07-20 09:00:00")
	r.awaitHold(american, "US is closed", "2027-07-19 22:00:00")
	r.clock.Set(kst("2027-07-20 09:00:00"))
	r.eachArrivedOnce(2)
}

func TestPauseAndResume(t *testing.T) {
	r := newRig(t, setup{at: friday})
	r.worker()
	r.check(r.Desk.Pause(t.Context(), "default", false))
	id := r.send("a", 3, email.Message{})
	r.send("reset", 1, email.Message{Class: email.Transactional})
	r.eachArrivedOnce(1)
	r.check(r.Desk.Pause(t.Context(), "default", true))
	r.send("held", 1, email.Message{Class: email.Transactional})
	r.sweeps(2)
	equal(t, "mails during the pause", r.relay.Count(), 1)
	contains(t, "reason", must(r.Desk.Get(t.Context(), id))(t).Reason, "paused")
	r.check(r.Desk.Resume(t.Context(), "default"))
	r.eachArrivedOnce(5)
}

func TestARaisedLimitFreesHeldMail(t *testing.T) {
	r := newRig(t, setup{at: friday, sender: "daily_limit: 2"})
	stop := r.worker()
	r.awaitHold(r.send("a", 5, email.Message{})+4, "daily limit", monday)
	stop()
	r.configure(setup{sender: "daily_limit: 4"})
	r.worker()
	r.eachArrivedOnce(4)
}

func TestNothingIsSentWhileRedisIsAway(t *testing.T) {
	r := newRig(t, setup{at: friday, relay: testrelay.Options{RoundTrip: 100 * time.Millisecond}})
	_, redis := r.workerBehind()
	r.send("a", 500, email.Message{})
	testenv.Eventually(t, "mail moves", func() bool { return r.relay.Count() > 0 })
	redis.Set(faultproxy.Fault{Refuse: true})
	redis.Cut()
	testenv.Eventually(t, "the claims drain", func() bool { return r.having(email.Sending) == 0 })
	time.Sleep(time.Second)
	sent := r.relay.Count()
	time.Sleep(2 * time.Second)
	if r.relay.Count() != sent || sent == 500 {
		t.Errorf("%d mails had left, and two seconds later %d", sent, r.relay.Count())
	}
	redis.Set(faultproxy.Fault{})
	r.eachArrivedOnce(500)
}
