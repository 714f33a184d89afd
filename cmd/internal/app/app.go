// Package app is the wiring: it builds the use cases from their adapters, once for all three programs.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	goredis "github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/config"
	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/adapters/postgres/mailstore"
	"github.com/haru/haru/adapters/queue"
	"github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// Options are what an App takes from outside.
type Options struct {
	Env config.Env
	// Now, if nil, follows the database's clock, so that all pods agree on the time.
	Now func() time.Time
	Log *slog.Logger
	// Server makes Open migrate, wait for a database that is still starting, and insist on a fit Redis.
	Server bool
}

// App is the use cases on open connections.
type App struct {
	Options
	Settings

	DB    *sqlx.DB
	Redis goredis.UniversalClient

	Acceptor  *email.Acceptor
	Desk      email.Desk
	Feedback  email.Feedback
	Alerts    *alerts.Service
	Schedules *scheduling.Service

	// mailDB is a pool of its own, so that slow jobs cannot keep mail from renewing its leases.
	mailDB *sqlx.DB
	queue  *queue.Client
	mail   *mailstore.Store
	jobs   scheduling.Setup
}

// Open reads and checks all settings, and only then connects.
func Open(ctx context.Context, options Options) (_ *App, err error) {
	a := &App{Options: options}
	if a.Settings, err = LoadSettings(options.Env.ConfigDir); err != nil {
		return nil, err
	}
	if err := a.Env.RequireServers(); err != nil {
		return nil, err
	}
	if a.Redis, err = redis.Open(a.Env.RedisURL); err != nil {
		return nil, fmt.Errorf("HARU_REDIS_URL: %w", err)
	}
	defer func() {
		if err != nil {
			a.Close()
		}
	}()
	for _, step := range []func(context.Context) error{a.openDatabase, a.checkRedis, a.wire} {
		if err := a.patiently(ctx, step); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Close ends the connections.
func (a *App) Close() {
	_ = a.Redis.Close()
	for _, db := range []*sqlx.DB{a.DB, a.mailDB} {
		if db != nil {
			_ = db.Close()
		}
	}
}

// patiently lets a server start before its database does, or during a restart of it.
func (a *App) patiently(ctx context.Context, step func(context.Context) error) error {
	const patience = time.Minute
	for began := time.Now(); ; {
		err := step(ctx)
		if err == nil || !a.Server || !mayPass(err) || time.Since(began) > patience {
			return err
		}
		a.Log.WarnContext(ctx, "waiting for a server to come up", "error", err)
		if err := scheduling.Pause(ctx, 500*time.Millisecond); err != nil {
			return err
		}
	}
}

func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*pq.Error](err); ok {
		const operatorIntervention = "57"
		return refusal.Code.Class() == operatorIntervention
	}
	_, network := errors.AsType[net.Error](err)
	return network || goredis.IsLoadingError(err)
}

func (a *App) openDatabase(ctx context.Context) (err error) {
	for _, pool := range []**sqlx.DB{&a.DB, &a.mailDB} {
		if *pool != nil {
			continue
		}
		if *pool, err = postgres.Open(ctx, a.Env.DatabaseURL, a.Env.DatabaseConnections/2); err != nil {
			return fmt.Errorf("HARU_DATABASE_URL: %w", err)
		}
	}
	if a.Server && a.Env.Migrate {
		return postgres.Migrate(ctx, a.DB)
	}
	pending, err := postgres.Pending(ctx, a.DB)
	if pending {
		return errors.New("schema haru is missing or older than this release; run `haru migrate`")
	}
	return err
}

func (a *App) checkRedis(ctx context.Context) error {
	if !a.Server {
		return nil
	}
	servers, err := redis.CheckServer(ctx, a.Redis)
	if err != nil {
		return fmt.Errorf("HARU_REDIS_URL: %w", err)
	}
	for _, server := range servers {
		if err := server.Unusable(); err != nil {
			return err
		}
		for _, warning := range server.Warnings() {
			a.Log.WarnContext(ctx, "Redis can lose tasks", "detail", warning)
		}
	}
	return nil
}
