package app

import (
	"context"

	"github.com/haru/haru/adapters/postgres/alertstore"
	"github.com/haru/haru/adapters/postgres/mailstore"
	"github.com/haru/haru/adapters/postgres/runstore"
	"github.com/haru/haru/adapters/postgres/tables"
	"github.com/haru/haru/adapters/queue"
	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// wire builds the use cases that all three programs share.
func (a *App) wire(ctx context.Context) (err error) {
	if a.Now == nil {
		if a.Now, err = runstore.FollowClock(ctx, a.DB.DB); err != nil {
			return err
		}
	}
	a.queue, a.mail = queue.NewClient(a.Redis), mailstore.New(a.mailDB)
	signer, err := a.mail.Signer(ctx)
	if err != nil {
		return err
	}
	channels, err := a.alertChannels(a.Now)
	if err != nil {
		return err
	}
	a.Alerts = alerts.NewService(alertstore.New(a.DB), channels, a.Now, a.Log)
	a.Acceptor = email.NewAcceptor(email.AcceptorDeps{
		Settings: a.File.Mail, Templates: a.Templates, Intake: a.mail, Waker: a.queue, Now: a.Now, Log: a.Log,
	})
	a.Desk = email.Desk{Settings: a.File.Mail, Templates: a.Templates, Store: a.mail, Now: a.Now}
	a.Feedback = email.Feedback{Store: a.mail, Signer: signer, Now: a.Now}

	a.jobs = scheduling.Setup{
		Catalog: a.catalog, Timetables: a.timetables(), Now: a.Now, Log: a.Log, DB: a.DB.DB,
		Ports: append(tables.Ports(a.DB), a.mail),
	}
	a.jobs.Timetables.DayChanges = func(ctx context.Context) ([]domain.DayChange, error) {
		rules, err := a.mail.Rules(ctx)
		return rules.Days, err
	}
	a.Schedules = queue.NewScheduleService(a.jobs, a.Redis)
	return nil
}
