// Package dormancy warns the owners of idle accounts, and turns the accounts dormant when the notice has passed.
package dormancy

import (
	"cmp"
	"context"
	"fmt"
	"text/template"
	"time"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/scheduling"
)

// What becomes of an account that cannot be warned.
const (
	keepUnreachable    = "keep"
	dormantUnreachable = "dormant"
)

// Settings are the job's keys in config.json.
type Settings struct {
	datajob.Accounts

	// NameColumn defaults to the column "name", where there is one.
	NameColumn   string `json:"name_column,omitempty"`
	DormancyDays int    `json:"dormancy_days"`
	WarningDays  []int  `json:"warning_days"`
	Unreachable  string `json:"unreachable"`

	Sender            string `json:"sender,omitempty"`
	LoginURL          string `json:"login_url"`
	WarningSubject    string `json:"warning_subject"`
	WarningTemplate   string `json:"warning_template"`
	SendCompleted     bool   `json:"send_completed"`
	CompletedSubject  string `json:"completed_subject"`
	CompletedTemplate string `json:"completed_template"`
}

// Job is the dormancy job. It is off until enabled.
func Job() scheduling.Job[Settings] {
	return scheduling.Job[Settings]{
		Name: "dormancy", Domain: "account", Cron: "0 2 * * *", DryRun: true,
		Defaults: defaults, Validate: validate, Run: run, Wanted: wanted,
		Check: func(ctx context.Context, env scheduling.Env, settings Settings) ([]scheduling.Finding, error) {
			return datajob.Findings(open(ctx, env, settings))
		},
		Setters: datajob.Setters(func(s *Settings) *datajob.Source { return &s.Source }),
	}
}

func defaults() Settings {
	return Settings{
		Accounts: datajob.DefaultAccounts(), DormancyDays: 365, WarningDays: []int{30, 7}, Unreachable: keepUnreachable,
		WarningSubject: "[휴면 예정 안내] {{.dormant_on}} 이후 계정이 휴면 상태로 전환됩니다", WarningTemplate: "account/dormancy_warning",
		CompletedSubject: "[휴면 전환 안내] 계정이 휴면 상태로 전환되었습니다", CompletedTemplate: "account/dormancy_completed",
	}
}

func validate(s Settings) error {
	if s.Unreachable != keepUnreachable && s.Unreachable != dormantUnreachable {
		return fmt.Errorf("unreachable is %q; write %q or %q", s.Unreachable, keepUnreachable, dormantUnreachable)
	}
	return cmp.Or(s.Validate(), s.policy(time.UTC).Validate(),
		validMail("warning", s.WarningSubject, s.WarningTemplate), validMail("completed", s.CompletedSubject, s.CompletedTemplate))
}

func validMail(kind, subject, name string) error {
	if subject == "" || name == "" {
		return fmt.Errorf("%[1]s_subject and %[1]s_template cannot be empty; leave them out for the defaults", kind)
	}
	if _, err := template.New(kind + "_subject").Parse(subject); err != nil {
		return fmt.Errorf("%w; write variables as in {{.dormant_on}}", err)
	}
	return nil
}

func (s Settings) policy(zone *time.Location) domain.DormancyPolicy {
	return domain.DormancyPolicy{
		DormancyDays: s.DormancyDays, WarningDays: s.WarningDays,
		WithoutWarning: s.Unreachable == dormantUnreachable, Zone: zone,
	}
}

func open(ctx context.Context, env scheduling.Env, settings Settings) (Accounts, error) {
	store, err := scheduling.Port[Store](env)
	if err != nil {
		return nil, err
	}
	return scheduling.CallDatabase(ctx, scheduling.LeaseTime, func(ctx context.Context) (Accounts, error) {
		return store.OpenIdle(ctx, env.Schedule, settings, settings.policy(env.Zone).IdleBefore(env.Now()))
	})
}

func wanted(ctx context.Context, env scheduling.Env, settings Settings, subjects []string) ([]bool, error) {
	store, err := scheduling.Port[Store](env)
	if err != nil {
		return nil, err
	}
	mails := make([]Mail, len(subjects))
	for i, subject := range subjects {
		mails[i] = mailOf(subject)
	}
	return store.StillWanted(ctx, settings, mails)
}
