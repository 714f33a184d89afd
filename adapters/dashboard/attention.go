package dashboard

import (
	"fmt"
	"time"

	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// sweepPatience is how long the sweep, which comes every second, may stay away.
const sweepPatience = 30 * time.Second

// A concern is something that will not right itself. A weekend or a spent limit is none.
type concern struct {
	Grave        bool
	Text         string
	Link, Action string
}

// concerns has one entry of each kind at most.
func (d *dashboard) concerns(mail email.Overview, schedules []scheduling.Schedule) []concern {
	var all []concern
	add := func(cases []concern, more string, at string) {
		if len(cases) == 0 {
			return
		}
		if len(cases) > 1 {
			cases[0].Text += fmt.Sprintf(" (and %s more %s)", number(len(cases)-1), more)
			cases[0].Link = at
		}
		all = append(all, cases[0])
	}
	if d.Now().Sub(mail.LastSweep) > sweepPatience {
		since := "No worker has reported yet"
		if mail.LastSweep.Unix() > 0 {
			since = "No worker has reported since " + d.clock.when(mail.LastSweep)
		}
		all = append(all, concern{true, since + ". Mail and schedules wait until a worker runs and can reach Redis.", queuesPath + "/servers", "See workers"})
	}
	var held, failures, pauses []concern
	for _, lane := range mail.Lanes {
		if stuck(lane) {
			held = append(held, concern{true, mails(lane.Waiting) + " held: " + lane.Hold.Reason, link("/senders", "q", lane.Sender), "See senders"})
		}
	}
	for _, s := range schedules {
		if s.Enabled && s.LastRun != nil && failed(*s.LastRun) {
			text := fmt.Sprintf("%s %s %s", s.Name, words(s.LastRun.Status), d.clock.when(s.LastRun.FinishedAt))
			failures = append(failures, concern{true, text, "/runs/" + s.LastRun.ID, "See why"})
		}
	}
	for _, pause := range mail.Pauses {
		text := fmt.Sprintf("Sender %s is paused since %s", pause.Sender, d.clock.when(pause.Since))
		pauses = append(pauses, concern{false, text, link("/senders", "q", pause.Sender), "See senders"})
	}
	add(held, "held", "/senders")
	add(failures, "failed", "/schedules")
	if mail.Unknown > 0 {
		all = append(all, concern{false, mails(mail.Unknown) + " may or may not have reached the relay", "/mail?status=unknown", "Settle"})
	}
	add(pauses, "paused", "/senders")
	return all
}
