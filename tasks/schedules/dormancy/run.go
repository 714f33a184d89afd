package dormancy

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// The run's counters.
const (
	dormant     = "dormant"
	warned      = "warned"
	unreachable = "unreachable"
	undelivered = "undelivered"
	completed   = "completed_mails"
)

type attempt struct {
	run      *scheduling.Run
	settings Settings
	accounts Accounts
	// owed holds the accounts whose mail the last batch decided on.
	owed []Account
}

func run(ctx context.Context, run *scheduling.Run, settings Settings) (string, error) {
	accounts, err := open(ctx, run.Env, settings)
	if err != nil {
		return "", datajob.Refuse(err)
	}
	err = (&attempt{run: run, settings: settings, accounts: accounts}).work(ctx)

	result := fmt.Sprintf("%d accounts %s, %d %s dormant, %d unreachable",
		run.Counter(warned), datajob.Tense(run, "warned", "would be warned"),
		run.Counter(dormant), datajob.Tense(run, "turned", "would turn"), run.Counter(unreachable))
	if n := run.Counter(undelivered); n > 0 {
		result += fmt.Sprintf("; %d earlier warnings were not delivered", n)
	}
	if n := run.Counter("skipped"); n > 0 {
		result += fmt.Sprintf("; %d skipped", n)
	}
	if n := run.Counter(unreachable); n > 0 && err == nil {
		run.Report("%d accounts have no usable address or a suppressed one; unreachable is %q", n, settings.Unreachable)
	}
	return result, err
}

func (a *attempt) work(ctx context.Context) error {
	if err := a.sendLeftovers(ctx); err != nil {
		return err
	}
	err := datajob.Walk{
		Rows: a.accounts, Source: a.settings.Source, Counter: dormant, Step: a.step,
		After: func(ctx context.Context, _ datajob.Change, _ datajob.Totals) error { return a.send(ctx, a.owed) },
	}.Run(ctx, a.run)
	if err != nil {
		return err
	}
	return datajob.ForgetOutdated(ctx, a.run, a.settings.Source, a.accounts)
}

// step decides and commits first, and the mail is handed over afterwards under the key
// that was committed. A crash in between therefore neither loses a mail nor makes a second.
func (a *attempt) step(ctx context.Context, batch *scheduling.Batch, places []datajob.Place) (datajob.Change, error) {
	accounts, err := a.accounts.Read(ctx, batch, places, a.run.DryRun)
	if err != nil {
		return datajob.Change{}, err
	}
	now, policy, series := a.run.Now(), a.settings.policy(a.run.Zone), "dormancy:"+rand.Text()+":"
	a.owed = nil
	owe := func(account *Account) {
		account.State.MailKey = series + strconv.Itoa(len(a.owed))
		account.State.AddressDigest, account.State.Owed = account.AddressDigest, true
		a.owed = append(a.owed, *account)
	}

	var changed, due []Account
	for _, account := range accounts {
		account = afresh(account)
		idle := idleAccount(account)
		decision := policy.DecideDormancy(now, idle)
		if decision.Unreachable {
			batch.Add(unreachable, 1)
		}
		if idle.Fate == domain.WarningLost {
			batch.Add(undelivered, 1)
		}
		account.State.Notice = decision.Notice
		if decision.Warn {
			account.MailStatus = ""
			owe(&account)
		}
		if decision.TurnDormant {
			due = append(due, account)
		} else if decision.Notice != idle.Notice {
			changed = append(changed, account)
		}
	}

	change, turned, err := a.accounts.TurnDormant(ctx, batch, due, now, a.run.DryRun)
	if err != nil {
		return change, err
	}
	for _, account := range turned {
		account.State, account.MailStatus = dormantState(account, now), ""
		if a.settings.SendCompleted && reachable(account) {
			owe(&account)
		}
		changed = append(changed, account)
	}
	// A second lap would count the unreachable twice; an account that moved can wait for the next run.
	change.Unsettled = false
	if a.run.DryRun {
		return change, nil
	}
	return change, a.accounts.Remember(ctx, batch, changed)
}

// afresh discards the state of an account that was used, or made active again, since it was written.
func afresh(account Account) Account {
	if !account.State.LastActive.Equal(account.LastActive) || !account.State.DormantSince.IsZero() {
		account.State, account.MailStatus = State{LastActive: account.LastActive}, ""
	}
	return account
}

func dormantState(account Account, now time.Time) State {
	return State{
		LastActive: account.LastActive, DormantSince: now,
		Notice: domain.DormancyNotice{Latest: domain.Warning{DormantOn: now, IssuedAt: now}},
	}
}

func reachable(account Account) bool {
	_, err := email.ParseAddress(account.Address)
	return err == nil
}

func idleAccount(account Account) domain.IdleAccount {
	idle := domain.IdleAccount{
		LastActive: account.LastActive, HasAddress: reachable(account), Notice: account.State.Notice,
		NewAddress: account.State.AddressDigest != account.AddressDigest, SentAt: account.MailFinishedAt,
	}
	switch status := account.MailStatus; {
	case account.State.MailKey == "":
		idle.Fate = domain.NotWarned
	case status == email.Queued, status == "" && account.State.Owed:
		idle.Fate = domain.WarningWaits
	case status == email.Sending:
		idle.Fate = domain.WarningOnItsWay
	case status == email.Sent && !account.MailFinishedAt.IsZero():
		idle.Fate = domain.WarningSent
	case status == email.Skipped && account.MailSuppressed: // Our own guard skips mail too.
		idle.Fate = domain.WarningSuppressed
	default:
		idle.Fate = domain.WarningLost
	}
	return idle
}
