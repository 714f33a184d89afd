package domain

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrInvalidPolicy marks dormancy settings that contradict themselves.
var ErrInvalidPolicy = errors.New("invalid dormancy policy")

const (
	maxDormancyDays = 36500
	// rewarnDays keeps a warning that fails from being tried every night.
	rewarnDays = 7
)

// DormancyPolicy says when idle accounts are warned and when they turn dormant.
type DormancyPolicy struct {
	DormancyDays int
	WarningDays  []int
	// WithoutWarning lets an account that cannot be reached turn dormant after the same notice period.
	WithoutWarning bool
	// Zone is the one in which days are counted.
	Zone *time.Location
}

// Validate refuses a policy under which an account could turn dormant unwarned or too early.
func (p DormancyPolicy) Validate() error {
	if p.DormancyDays < 2 || p.DormancyDays > maxDormancyDays {
		return fmt.Errorf("%w: dormancy_days is %d; give 2 to %d", ErrInvalidPolicy, p.DormancyDays, maxDormancyDays)
	}
	if len(p.WarningDays) == 0 {
		return fmt.Errorf("%w: warning_days is empty; give at least one, such as [30]", ErrInvalidPolicy)
	}
	for i, days := range p.WarningDays {
		switch {
		case days < 1:
			return fmt.Errorf("%w: warning_days has %d; each must be 1 or more", ErrInvalidPolicy, days)
		case days >= p.DormancyDays:
			return fmt.Errorf("%w: warning_days has %d but dormancy_days is %d; each must be smaller",
				ErrInvalidPolicy, days, p.DormancyDays)
		case slices.Contains(p.WarningDays[:i], days):
			return fmt.Errorf("%w: warning_days has %d twice; remove one", ErrInvalidPolicy, days)
		}
	}
	return nil
}

// IdleBefore bounds the search: nothing is due for an account that was active at or after this moment.
func (p DormancyPolicy) IdleBefore(now time.Time) time.Time {
	return p.addDays(now, p.noticeDays()-p.DormancyDays+2)
}

// WarningFate is what became of an account's latest warning.
type WarningFate int

// The fates of a warning.
const (
	NotWarned WarningFate = iota
	WarningWaits
	WarningOnItsWay
	WarningSent
	// WarningLost failed, expired, was cancelled or withdrawn, or has an unknown outcome.
	WarningLost
	// WarningSuppressed was withheld because the address is on the suppression list.
	WarningSuppressed
)

// Warning is one mail that announces dormancy.
type Warning struct {
	// Stage is the entry of warning_days that the mail stands for.
	Stage     int
	DaysLeft  int
	DormantOn time.Time
	IssuedAt  time.Time
}

// DormancyNotice is what is remembered about one spell of idleness. A login discards it.
type DormancyNotice struct {
	Latest Warning
	// PromisedUntil is the end of the notice that delivered warnings have given; zero until the first is sent.
	PromisedUntil time.Time
	// UnreachableSince is zero while the account can be warned.
	UnreachableSince time.Time
}

// IdleAccount is an active account as the rules see it.
type IdleAccount struct {
	LastActive time.Time
	HasAddress bool
	// NewAddress is set when the latest warning went to another address.
	NewAddress bool
	Notice     DormancyNotice
	Fate       WarningFate
	SentAt     time.Time
}

// DormancyDecision says what to do with an account now, and what to remember.
type DormancyDecision struct {
	Notice DormancyNotice
	// Warn asks for Notice.Latest to be sent.
	Warn        bool
	TurnDormant bool
	Unreachable bool
}

// DecideDormancy moves an account one step towards dormancy. Only a warning that was
// really sent starts the notice, so mail that waits or fails delays dormancy and never shortens it.
func (p DormancyPolicy) DecideDormancy(now time.Time, a IdleAccount) DormancyDecision {
	notice := a.Notice
	if a.Fate == WarningSent {
		notice.PromisedUntil = laterOf(notice.PromisedUntil, p.promise(notice, a.SentAt))
	}
	if notice.PromisedUntil.IsZero() {
		return p.beforeNotice(now, a, notice)
	}
	notice.UnreachableSince = time.Time{}
	due := laterOf(p.addDays(a.LastActive, p.DormancyDays), notice.PromisedUntil)
	if !now.Before(due) {
		return DormancyDecision{Notice: notice, TurnDormant: a.Fate != WarningOnItsWay}
	}
	reminder := p.warning(now, due)
	if a.HasAddress && a.Fate != WarningOnItsWay && reminder.DaysLeft > 0 && reminder.Stage < notice.Latest.Stage {
		notice.Latest = reminder
		return DormancyDecision{Notice: notice, Warn: true}
	}
	return DormancyDecision{Notice: notice}
}

// promise is the moment until which the latest warning, sent at sentAt, keeps the account active.
// A reminder counts in dates, so one that leaves on the day it was written moves nothing.
func (p DormancyPolicy) promise(notice DormancyNotice, sentAt time.Time) time.Time {
	until := p.addDays(sentAt, notice.Latest.DaysLeft)
	if notice.PromisedUntil.IsZero() {
		return until
	}
	year, month, day := until.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, p.Zone)
}

func (p DormancyPolicy) beforeNotice(now time.Time, a IdleAccount, notice DormancyNotice) DormancyDecision {
	idleAt := p.addDays(a.LastActive, p.DormancyDays)
	first := p.warning(now, laterOf(idleAt, p.addDays(now, p.noticeDays())))
	if first.DaysLeft > p.noticeDays() {
		return DormancyDecision{Notice: notice}
	}
	decision := DormancyDecision{Unreachable: !a.HasAddress || a.Fate == WarningSuppressed && !a.NewAddress}
	switch {
	case decision.Unreachable && notice.UnreachableSince.IsZero():
		notice.UnreachableSince = now
	case !decision.Unreachable:
		notice.UnreachableSince = time.Time{}
	}
	switch {
	case decision.Unreachable && p.WithoutWarning:
		decision.TurnDormant = !now.Before(laterOf(idleAt, p.addDays(notice.UnreachableSince, p.noticeDays())))
	case a.HasAddress && p.mayWarnAgain(now, a):
		notice.Latest = first
		decision.Warn, decision.Unreachable = true, false
	}
	decision.Notice = notice
	return decision
}

func (p DormancyPolicy) mayWarnAgain(now time.Time, a IdleAccount) bool {
	waited := p.daysBetween(a.Notice.Latest.IssuedAt, now)
	switch a.Fate {
	case NotWarned:
		return true
	case WarningLost:
		return a.NewAddress || waited >= rewarnDays
	case WarningSuppressed:
		return a.NewAddress || waited >= max(rewarnDays, p.noticeDays())
	default:
		return false
	}
}

// warning describes the mail that would be written now. Its stage is the last one that has begun.
func (p DormancyPolicy) warning(now, due time.Time) Warning {
	w := Warning{Stage: p.noticeDays(), DaysLeft: p.daysBetween(now, due), DormantOn: due, IssuedAt: now}
	for _, stage := range p.WarningDays {
		if stage >= w.DaysLeft {
			w.Stage = min(w.Stage, stage)
		}
	}
	return w
}

func (p DormancyPolicy) noticeDays() int { return slices.Max(p.WarningDays) }

func (p DormancyPolicy) addDays(t time.Time, days int) time.Time {
	return t.In(p.Zone).AddDate(0, 0, days)
}

func (p DormancyPolicy) daysBetween(from, to time.Time) int {
	const day = 24 * 60 * 60
	number := func(t time.Time) int64 {
		year, month, date := t.In(p.Zone).Date()
		return time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Unix() / day
	}
	return int(number(to) - number(from))
}

func laterOf(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
