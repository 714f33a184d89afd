package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/haru/haru/adapters/metrics"
	"github.com/haru/haru/adapters/queue"
	"github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/adapters/script"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// The periodic tasks that schedulers enqueue and workers run.
const (
	typeSweep    = "haru:sweep"
	typeInbox    = "haru:inbox"
	typeAlerts   = "haru:alerts"
	typeTakeBack = "haru:take-back"
)

func periodicEntries() []queue.Entry {
	return []queue.Entry{
		{Spec: "@every 1s", Type: typeSweep},
		{Spec: "@every 1s", Type: typeInbox},
		{Spec: "@every 1s", Type: typeAlerts},
		{Spec: "@every 3s", Type: typeTakeBack},
	}
}

func (a *App) looks() map[string]queue.Look {
	sweeper := email.Sweeper{Store: a.mail, Waker: a.queue, Alerts: a.Alerts, Fingerprint: a.File.Mail.Fingerprint, Now: a.Now, Log: a.Log}
	return map[string]queue.Look{
		typeSweep:    sweeper.Sweep,
		typeInbox:    func(ctx context.Context) error { return a.Acceptor.Drain(ctx, a.mail) },
		typeAlerts:   a.Alerts.Deliver,
		typeTakeBack: queue.NewArchive(a.Redis, a.Acceptor, a.Log).TakeBack,
	}
}

// RunWorker works until ctx ends, and then drains: it loses nothing and repeats nothing.
func (a *App) RunWorker(ctx context.Context) error {
	host, _ := os.Hostname()
	name := fmt.Sprintf("%s:%d:%s", host, os.Getpid(), strings.ToLower(rand.Text()[:4]))
	meter := metrics.NewWorker(slices.Collect(maps.Keys(a.Transports)))
	if a.Env.HTTPAddr != "" {
		shutdown, err := a.listen(ctx, "HARU_HTTP_ADDR", a.Env.HTTPAddr, signals(a.readiness(ctx), meter))
		if err != nil {
			return err
		}
		defer shutdown()
	}
	scripts := script.NewEngine()
	defer scripts.Close()
	schedules := queue.NewScheduleWorker(queue.ScheduleWorkerConfig{
		Setup: a.jobs, Redis: a.Redis, Name: name, Targets: strings.Join(a.Env.Targets, ","),
		Scripts: scripts, Mailer: a.Acceptor, Alerter: a.Alerts, Looks: a.looks(),
	})
	if err := schedules.Start(ctx); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	mailDone := make(chan error, 1)
	go func() {
		defer stop()
		mailDone <- a.runMail(ctx, name, meter)
	}()
	<-ctx.Done()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), a.Env.ShutdownTimeout)
	defer cancel()
	return errors.Join(schedules.Drain(draining), <-mailDone)
}

func (a *App) runMail(ctx context.Context, name string, meter email.Meter) error {
	peers := redis.NewPeers(a.Redis, a.Feedback.Signer.Installation())
	deliverer := email.NewDeliverer(email.DelivererDeps{
		Settings: a.File.Mail, Transports: a.Transports, Templates: a.Templates, Signer: a.Feedback.Signer,
		Lanes: a.mail, Claims: a.mail, Limiter: redis.NewLimiter(a.Redis), Waker: a.queue, Peers: peers,
		Guards: a.jobs, Alerts: a.Alerts, Meter: meter, Worker: name, Now: a.Now, Log: a.Log,
	})
	servers := queue.NewMailServers(ctx, a.Redis, a.Acceptor, deliverer, a.Log)
	if err := servers.Start(); err != nil {
		return err
	}
	// Sending ends after the servers have stopped, so that a lane's successor goes to another worker.
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	var parts sync.WaitGroup
	parts.Go(func() { deliverer.Run(sending, a.Env.ShutdownTimeout) })
	parts.Go(func() { peers.Listen(ctx, deliverer.Help) })
	parts.Go(func() { a.watchTemplates(ctx) })
	<-ctx.Done()
	servers.Stop()
	stopSending()
	servers.Shutdown()
	parts.Wait()
	return nil
}

// watchTemplates tells of a broken edit now, rather than at the next start.
func (a *App) watchTemplates(ctx context.Context) {
	for scheduling.Pause(ctx, time.Minute) == nil {
		if err := a.Templates.Err(); err != nil {
			a.Log.WarnContext(ctx, "a template is broken; its last good version is in use", "error", err)
		}
	}
}
