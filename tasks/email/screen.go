package email

import (
	"context"
	"time"
)

// Guards asks a schedule's job which of its mails are still wanted.
type Guards interface {
	// Wanted answers for each subject, in order.
	Wanted(ctx context.Context, schedule string, subjects []string) ([]bool, error)
}

// screen sets the result of each parcel that must not be sent, before any connection is spent on it.
func (c *courier) screen(ctx context.Context, parcels []*parcel, now time.Time) {
	var guarded map[string][]*parcel
	for _, p := range parcels {
		if status, reason := withhold(&p.Claimed, p.lane.Class, now); status != "" {
			p.result = Result{ID: p.ID, Status: status, Reason: reason}
		} else if schedule := p.Guard.Schedule; schedule != "" {
			if guarded == nil {
				guarded = map[string][]*parcel{}
			}
			guarded[schedule] = append(guarded[schedule], p)
		}
	}
	for schedule, asked := range guarded {
		c.askGuard(ctx, schedule, asked, now)
	}
}

func withhold(mail *Claimed, class Class, now time.Time) (Status, string) {
	if !mail.ExpiresAt.IsZero() && !now.Before(mail.ExpiresAt) {
		return Expired, "its expires_at had passed when its turn came"
	}
	if mail.Suppressed != "" && (mail.Suppressed != Unsubscribed || class == Marketing) {
		return Skipped, "the address is on the suppression list: " + string(mail.Suppressed)
	}
	if _, err := ParseAddress(mail.Address); err != nil {
		return Skipped, err.Error()
	}
	return "", ""
}

func (c *courier) askGuard(ctx context.Context, schedule string, parcels []*parcel, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	subjects := make([]string, len(parcels))
	for i, p := range parcels {
		subjects[i] = p.Guard.Subject
	}
	wanted, err := c.Guards.Wanted(ctx, schedule, subjects)
	if err != nil {
		c.Log.WarnContext(ctx, "cannot ask whether mail is still wanted; it waits", "schedule", schedule, "error", err)
	}
	for i, p := range parcels {
		switch {
		case err != nil || i >= len(wanted):
			p.result = Result{ID: p.ID, Status: Queued, Due: now.Add(5 * time.Minute),
				Reason: "schedule " + schedule + " could not say whether the mail is still wanted; see the worker's log"}
		case !wanted[i]:
			p.result = Result{ID: p.ID, Status: Skipped, Reason: "schedule " + schedule + " no longer wants it sent"}
		}
	}
}
