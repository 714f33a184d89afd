package main

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/haru/haru/cmd/internal/app"
)

// sweepSilence is far longer than the second between two sweeps.
const sweepSilence = 30 * time.Second

type mailStatusCmd struct{ format }

func (cmd mailStatusCmd) Run(ctx context.Context, c *console, a *app.App) error {
	overview, err := a.Desk.Overview(ctx)
	if err != nil {
		return err
	}
	zone := a.File.Mail.Zone
	if cmd.JSON {
		inZone(zone, &overview.LastSweep)
		for i := range overview.Lanes {
			lane := &overview.Lanes[i]
			inZone(zone, &lane.Oldest, &lane.Last, &lane.Empty, &lane.Hold.Until)
		}
		for i := range overview.Hours {
			inZone(zone, &overview.Hours[i].Hour)
		}
		for i := range overview.Pauses {
			inZone(zone, &overview.Pauses[i].Since)
		}
		return c.printJSON(overview)
	}

	var lanes, limits table
	if len(overview.Lanes) == 0 {
		lanes.add("No mail waits.")
	} else {
		lanes.add("SENDER", "CLASS", "CALENDAR", "WAITING", "EMPTY AT", "HELD BY")
	}
	for _, lane := range overview.Lanes {
		hold := cmp.Or(lane.Hold.Reason, "-")
		if !lane.Hold.Until.IsZero() {
			hold += ", until " + when(lane.Hold.Until, zone)
		}
		lanes.add(lane.Sender, string(lane.Class), lane.Calendar, strconv.Itoa(lane.Waiting), when(lane.Empty, zone), hold)
	}
	lanes.flush(c)
	c.printf("")
	limits.add("TODAY", "USED", "DAILY LIMIT")
	for _, use := range overview.Limits {
		limit := "none"
		if use.Limit > 0 {
			limit = strconv.Itoa(use.Limit)
		}
		limits.add(use.Scope+" "+use.Name, strconv.Itoa(use.Used), limit)
	}
	limits.flush(c)

	for _, pause := range overview.Pauses {
		c.printf("\nSender %s has been paused since %s; `haru mail resume %[1]s` ends that.", pause.Sender, when(pause.Since, zone))
	}
	if overview.Unknown > 0 {
		c.printf("\nUnknown outcome: %s; see `haru mail list --status unknown`.", count(overview.Unknown, "mail"))
	}
	if overview.Inbox > 0 {
		c.printf("\nNot yet taken up: %s of haru.send_email.", count(overview.Inbox, "call"))
	}
	if a.Now().Sub(overview.LastSweep) > sweepSilence {
		c.printf("\nNo scheduler and worker have been at work lately; see `haru doctor`.")
	}
	return nil
}
