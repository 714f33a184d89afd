package domain_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/haru/haru/domain"
)

// idleLife plays nightly runs for one account, with a mail path that delays and loses warnings.
type idleLife struct {
	policy    domain.DormancyPolicy
	account   domain.IdleAccount
	issued    []domain.Warning
	delivered []deliveredWarning
	dormantAt time.Time
}

type deliveredWarning struct {
	domain.Warning

	at time.Time
}

func (l *idleLife) play(start time.Time, nights int, runs func() bool, post func() (domain.WarningFate, time.Duration)) {
	var fate domain.WarningFate
	var settles time.Time
	for night := range nights {
		now := start.AddDate(0, 0, night)
		if l.account.Fate == domain.WarningWaits && !now.Before(settles) {
			l.account.Fate, l.account.SentAt = fate, settles
			if fate == domain.WarningSent {
				l.delivered = append(l.delivered, deliveredWarning{l.account.Notice.Latest, settles})
			}
		}
		if !runs() {
			continue
		}
		decision := l.policy.DecideDormancy(now, l.account)
		l.account.Notice = decision.Notice
		if decision.TurnDormant {
			l.dormantAt = now
			return
		}
		if decision.Warn {
			var delay time.Duration
			fate, delay = post()
			l.account.Fate, settles = domain.WarningWaits, now.Add(delay)
			l.issued = append(l.issued, decision.Notice.Latest)
		}
	}
}

func dormancyZone(t rapid.TB, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return zone
}

func TestDormancyKeepsEveryPromise(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		zone := dormancyZone(t, rapid.SampledFrom([]string{"Asia/Seoul", "America/New_York", "UTC"}).Draw(t, "zone"))
		stages := rapid.SliceOfNDistinct(rapid.IntRange(1, 40), 1, 4, rapid.ID).Draw(t, "stages")
		notice := slices.Max(stages)
		policy := domain.DormancyPolicy{DormancyDays: notice + rapid.IntRange(1, 60).Draw(t, "more"), WarningDays: stages, Zone: zone}
		start := time.Date(2027, 1, rapid.IntRange(1, 365).Draw(t, "day"), rapid.IntRange(0, 23).Draw(t, "hour"), 0, 0, 0, zone)
		lastActive := start.Add(-time.Duration(rapid.IntRange(0, 3000).Draw(t, "idle hours")) * time.Hour)
		life := idleLife{policy: policy, account: domain.IdleAccount{LastActive: lastActive, HasAddress: true}}
		fates := []domain.WarningFate{domain.WarningSent, domain.WarningSent, domain.WarningLost, domain.WarningSuppressed}
		life.play(start, 300, func() bool { return rapid.IntRange(0, 9).Draw(t, "down") < 9 },
			func() (domain.WarningFate, time.Duration) {
				return rapid.SampledFrom(fates).Draw(t, "fate"), time.Duration(rapid.IntRange(0, 240).Draw(t, "delay")) * time.Hour
			})

		for _, w := range life.issued {
			if !lastActive.Before(policy.IdleBefore(w.IssuedAt)) {
				t.Fatalf("the search would miss the warning due at %v", w.IssuedAt)
			}
		}
		if life.dormantAt.IsZero() {
			return
		}
		if len(life.delivered) == 0 || life.dormantAt.Before(life.delivered[0].at.AddDate(0, 0, notice)) {
			t.Fatalf("dormant at %v without the full notice: %v", life.dormantAt, life.delivered)
		}
		if life.dormantAt.Before(lastActive.AddDate(0, 0, policy.DormancyDays)) {
			t.Fatalf("dormant at %v, but active at %v", life.dormantAt, lastActive)
		}
		realDate := life.dormantAt.Format(time.DateOnly)
		for i, w := range life.delivered {
			if w.DormantOn.In(zone).Format(time.DateOnly) > realDate || w.at.AddDate(0, 0, w.DaysLeft).Format(time.DateOnly) > realDate {
				t.Fatalf("%+v promises more than %s", w, realDate)
			}
			if i > 0 && w.Stage >= life.delivered[i-1].Stage {
				t.Fatalf("a stage was repeated: %v", life.delivered)
			}
		}
	})
}

func TestDormancyTimeline(t *testing.T) {
	t.Parallel()
	zone := dormancyZone(t, "Asia/Seoul")
	start := time.Date(2027, 3, 1, 2, 0, 0, 0, zone)
	for name, tc := range map[string]struct {
		idleDays                  int
		noAddress, withoutWarning bool
		fate                      domain.WarningFate
		warnedOn                  []int
		dormantOn                 int
	}{
		"idle for years":          {idleDays: 2000, fate: domain.WarningSent, warnedOn: []int{0, 23}, dormantOn: 31},
		"one day short":           {idleDays: 334, fate: domain.WarningSent, warnedOn: []int{1, 24}, dormantOn: 32},
		"lost, tried weekly":      {idleDays: 400, fate: domain.WarningLost, warnedOn: []int{0, 7, 14, 21, 28, 35}},
		"suppressed":              {idleDays: 400, fate: domain.WarningSuppressed, warnedOn: []int{0, 30}},
		"suppressed, by policy":   {idleDays: 400, fate: domain.WarningSuppressed, withoutWarning: true, warnedOn: []int{0}, dormantOn: 31},
		"no address":              {idleDays: 400, noAddress: true},
		"no address, by policy":   {idleDays: 400, noAddress: true, withoutWarning: true, dormantOn: 30},
		"lost is not unreachable": {idleDays: 400, fate: domain.WarningLost, withoutWarning: true, warnedOn: []int{0, 7, 14, 21, 28, 35}},
	} {
		life := idleLife{
			policy:  domain.DormancyPolicy{DormancyDays: 365, WarningDays: []int{30, 7}, WithoutWarning: tc.withoutWarning, Zone: zone},
			account: domain.IdleAccount{LastActive: start.AddDate(0, 0, -tc.idleDays), HasAddress: !tc.noAddress},
		}
		life.play(start, 40, func() bool { return true }, func() (domain.WarningFate, time.Duration) { return tc.fate, time.Minute })
		var warnedOn []int
		for _, w := range life.issued {
			warnedOn = append(warnedOn, int(w.IssuedAt.Sub(start).Hours()/24))
		}
		dormantOn := max(0, int(life.dormantAt.Sub(start).Hours()/24))
		if !slices.Equal(warnedOn, tc.warnedOn) || dormantOn != tc.dormantOn {
			t.Errorf("%s: warned on %v, dormant on %d; want %v and %d", name, warnedOn, dormantOn, tc.warnedOn, tc.dormantOn)
		}
	}
}

func TestDormancyPolicyRefusesContradictions(t *testing.T) {
	t.Parallel()
	for _, stages := range [][]int{nil, {0}, {365}, {30, 30}} {
		if err := (domain.DormancyPolicy{DormancyDays: 365, WarningDays: stages}).Validate(); !errors.Is(err, domain.ErrInvalidPolicy) {
			t.Errorf("warning_days %v: got %v", stages, err)
		}
	}
}
