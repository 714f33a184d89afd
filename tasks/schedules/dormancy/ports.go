package dormancy

import (
	"context"
	"time"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// Store opens the application's accounts.
type Store interface {
	// OpenIdle checks the settings against the catalog and selects the active accounts last used before the moment.
	OpenIdle(ctx context.Context, schedule string, settings Settings, before time.Time) (Accounts, error)
	// StillWanted says of each mail whether it is its account's latest, and
	// the account has the same address and status and has not been used since.
	StillWanted(ctx context.Context, settings Settings, mails []Mail) ([]bool, error)
}

// Accounts are the idle accounts and what is remembered about them.
type Accounts interface {
	datajob.Rows
	datajob.Memory
	// Read begins a batch and returns the accounts at the places that are still idle.
	Read(ctx context.Context, tx scheduling.Querier, places []datajob.Place, dryRun bool) ([]Account, error)
	// TurnDormant returns those of the accounts that were still idle and whose status it could set.
	TurnDormant(ctx context.Context, tx scheduling.Querier, accounts []Account, now time.Time, dryRun bool) (datajob.Change, []Account, error)
	// Remember stores the accounts' State.
	Remember(ctx context.Context, tx scheduling.Querier, accounts []Account) error
	// Owed returns up to limit accounts whose mail is marked as owed. One that is gone has no Address.
	Owed(ctx context.Context, limit int) ([]Account, error)
	// Settle clears that mark.
	Settle(ctx context.Context, tx scheduling.Querier, accounts []Account) error
}

// Account is a row of the application's table, with haru's state.
type Account struct {
	Place         datajob.Place
	Key           string
	Name          string
	Address       string
	AddressDigest string
	LastActive    time.Time

	State State
	// MailStatus is that of State.MailKey, and empty if the mail history has no such mail.
	MailStatus     email.Status
	MailFinishedAt time.Time
	// MailSuppressed is set if that mail's address is on the suppression list.
	MailSuppressed bool
}

// State is what is remembered between runs.
type State struct {
	LastActive time.Time
	Notice     domain.DormancyNotice
	// MailKey and AddressDigest are those of the latest mail.
	MailKey       string
	AddressDigest string
	// Owed is set from the decision to send that mail until it has been handed over.
	Owed         bool
	DormantSince time.Time
}

// Mail names a mail and the account that it is about.
type Mail struct{ Key, Account string }
