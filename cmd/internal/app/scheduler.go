package app

import (
	"cmp"
	"context"

	"github.com/hibiken/asynq"

	"github.com/haru/haru/adapters/adminapi"
	"github.com/haru/haru/adapters/auth"
	"github.com/haru/haru/adapters/dashboard"
	"github.com/haru/haru/adapters/httpapi"
	"github.com/haru/haru/adapters/metrics"
	"github.com/haru/haru/adapters/queue"
)

// DefaultHTTPAddr is where a scheduler listens unless HARU_HTTP_ADDR says otherwise.
const DefaultHTTPAddr = "127.0.0.1:8080"

// RunScheduler fires the periodic entries and serves HTTP until ctx ends.
func (a *App) RunScheduler(ctx context.Context) error {
	if err := a.patiently(ctx, a.Schedules.SyncFiles); err != nil {
		return err
	}
	tokens, ready := auth.Tokens{Admin: a.Env.AdminToken, Send: a.Env.SendToken}, a.readiness(ctx)
	mail := httpapi.New(httpapi.Deps{
		Acceptor: a.Acceptor, Desk: a.Desk, Feedback: a.Feedback, Webhooks: a.webhooks, Tokens: tokens, Log: a.Log,
	})
	admin := adminapi.New(a.Schedules, tokens, ready, a.Log)
	state := metrics.State{Desk: a.Desk, Schedules: a.Schedules, Queues: asynq.NewInspectorFromRedisClient(a.Redis), Now: a.Now, Log: a.Log}

	mux := signals(ready, state.Handler())
	mux.Handle("/api/v1/", mail)
	mux.Handle("/api/v2/", admin)
	mux.Handle("/api/admin/", admin)
	mux.Handle("/", dashboard.New(dashboard.Deps{
		Desk: a.Desk, Schedules: a.Schedules, Alerts: a.Alerts, Redis: a.Redis, Tokens: tokens, Now: a.Now, Log: a.Log,
	}))
	shutdown, err := a.listen(ctx, "HARU_HTTP_ADDR", cmp.Or(a.Env.HTTPAddr, DefaultHTTPAddr), mux)
	if err != nil {
		return err
	}
	defer shutdown()
	if a.Env.PublicAddr != "" {
		shutdown, err := a.listen(ctx, "HARU_PUBLIC_ADDR", a.Env.PublicAddr, mail.Public())
		if err != nil {
			return err
		}
		defer shutdown()
	}
	return queue.NewScheduler(a.jobs, a.Redis, periodicEntries()...).Run(ctx)
}
