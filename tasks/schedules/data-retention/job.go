// Package dataretention anonymises or deletes accounts that have been dormant for long enough.
package dataretention

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/scheduling"
)

// The actions.
const (
	Anonymize = "anonymize"
	Delete    = "delete"
)

// KeyPlaceholder stands for the account's primary key in an anonymisation rule.
const KeyPlaceholder = "{key}"

// Settings are the job's keys in config.json.
type Settings struct {
	datajob.Accounts

	RetentionDays int    `json:"retention_days"`
	Action        string `json:"action"`
	// Anonymize gives columns their new value; nil is NULL.
	Anonymize map[string]*datajob.Scalar `json:"anonymize,omitempty"`
	Children  []datajob.Child            `json:"children,omitempty"`
	// MaxRows is the most accounts that one run destroys; zero is no limit.
	MaxRows int64 `json:"max_rows,omitempty"`
}

// Store opens the application's accounts.
type Store interface {
	// OpenDormant checks the settings against the catalog and selects the
	// accounts that turned dormant before cutoff, or at a time that is not yet recorded.
	OpenDormant(ctx context.Context, settings Settings, cutoff time.Time) (Accounts, error)
}

// Accounts are the dormant accounts that need work.
type Accounts interface {
	datajob.Rows
	datajob.Memory
	// Destroy starts the clock of the accounts at the places that have none. Those whose time is
	// up it anonymises or deletes, with their children and their mail, and writes the record.
	Destroy(ctx context.Context, tx scheduling.Querier, places []datajob.Place, by Author) (Destruction, error)
}

// Author is the run behind a batch.
type Author struct {
	Schedule, RunID string
	Now             time.Time
	DryRun          bool
}

// Destruction is what a batch did.
type Destruction struct {
	datajob.Change

	FirstSeen int64
	// Mails were erased from the mail history.
	Mails int64
	// SharedAddresses keep their mail history, because an account that stays has them too.
	SharedAddresses int64
}

// Job is the data-retention job. It is off until enabled.
func Job() scheduling.Job[Settings] {
	return scheduling.Job[Settings]{
		Name: "data-retention", Domain: "account", Cron: "30 2 * * *", DryRun: true,
		Defaults: defaults, Validate: validate, Run: run,
		Check: func(ctx context.Context, env scheduling.Env, settings Settings) ([]scheduling.Finding, error) {
			return datajob.Findings(open(ctx, env, settings))
		},
		Setters: datajob.Setters(func(s *Settings) *datajob.Source { return &s.Source }),
	}
}

func defaults() Settings {
	return Settings{Accounts: datajob.DefaultAccounts(), RetentionDays: 1095, Action: Anonymize}
}

func validate(s Settings) error {
	switch {
	case s.Action != Anonymize && s.Action != Delete:
		return fmt.Errorf("action is %q; write %q or %q", s.Action, Anonymize, Delete)
	case s.MaxRows < 0:
		return fmt.Errorf("max_rows is %d; leave it out for no limit", s.MaxRows)
	}
	return cmp.Or(s.Validate(), datajob.ValidDays("retention_days", s.RetentionDays))
}

func open(ctx context.Context, env scheduling.Env, settings Settings) (Accounts, error) {
	store, err := scheduling.Port[Store](env)
	if err != nil {
		return nil, err
	}
	return scheduling.CallDatabase(ctx, scheduling.LeaseTime, func(ctx context.Context) (Accounts, error) {
		return store.OpenDormant(ctx, settings, datajob.DaysBefore(env.Now(), settings.RetentionDays))
	})
}

func run(ctx context.Context, run *scheduling.Run, settings Settings) (string, error) {
	accounts, err := open(ctx, run.Env, settings)
	if err != nil {
		return "", datajob.Refuse(err)
	}
	counter := map[string]string{Anonymize: "anonymized", Delete: "deleted"}[settings.Action]
	err = datajob.Walk{
		Rows: accounts, Source: settings.Source, Counter: counter, MaxRows: settings.MaxRows,
		Step: func(ctx context.Context, batch *scheduling.Batch, places []datajob.Place) (datajob.Change, error) {
			done, err := accounts.Destroy(ctx, batch, places, Author{run.Schedule, run.ID, run.Now(), run.DryRun})
			batch.Add("first_seen", done.FirstSeen)
			batch.Add("mails_erased", done.Mails)
			batch.Add("shared_addresses", done.SharedAddresses)
			return done.Change, err
		},
	}.Run(ctx, run)
	if err == nil {
		err = datajob.ForgetOutdated(ctx, run, settings.Source, accounts)
	}
	if n := run.Counter("shared_addresses"); n > 0 {
		run.Report("%d addresses keep their mail history, because another account has them too", n)
	}
	return fmt.Sprintf("%d accounts %s%s, %d skipped, %d seen dormant for the first time",
		run.Counter(counter), datajob.Tense(run, "", "would be "), counter, run.Counter("skipped"), run.Counter("first_seen")), err
}
