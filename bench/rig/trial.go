package rig

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/localservers"
)

const (
	freshDatabase = "trial"
	longestTrial  = 15 * time.Minute
)

// Trial is one run of one system, with a new database, a new Redis and a new folder.
type Trial struct {
	*Rig
	// Ctx ends when the trial does, or when one of its processes dies.
	Ctx context.Context
	// Round counts from 0. Size is how many mails or rows to work on.
	Round, Size int
	Dir         string

	DB                    *pgxpool.Pool
	Redis                 *redis.Client
	DatabaseURL, RedisURL string

	fail      context.CancelCauseFunc
	redisPid  int
	processes []*process
	cleanups  []func()
}

// Try runs do in a new trial, and clears up after it.
func (r *Rig) Try(ctx context.Context, round, size int, do func(*Trial) error) (err error) {
	limited, cancel := context.WithTimeout(ctx, longestTrial)
	defer cancel()
	t := &Trial{Rig: r, Round: round, Size: size, Dir: filepath.Join(r.dir, "trial")}
	t.Ctx, t.fail = context.WithCancelCause(limited)
	defer func() {
		if cause := context.Cause(t.Ctx); cause != nil {
			err = cause
		}
		t.StopProcesses()
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
		_, dropped := r.admin.Exec(context.WithoutCancel(ctx), "DROP DATABASE IF EXISTS "+freshDatabase+" WITH (FORCE)")
		err = errors.Join(err, dropped, os.RemoveAll(t.Dir))
	}()
	if err := t.startRedis(); err != nil {
		return err
	}
	if err := t.use(freshDatabase, true); err != nil {
		return err
	}
	return do(t)
}

// Cleanup has do called at the end, after the processes have stopped.
func (t *Trial) Cleanup(do func()) { t.cleanups = append(t.cleanups, do) }

func (t *Trial) startRedis() error {
	server, err := localservers.StartRedis(t.Ctx, localservers.Options{Dir: filepath.Join(t.Dir, "redis")})
	if err != nil {
		return err
	}
	t.RedisURL, t.redisPid = server.URL(), server.Pid()
	t.Redis = redis.NewClient(&redis.Options{Addr: server.Addr(), Password: server.Password()})
	t.Cleanup(func() {
		_ = t.Redis.Close()
		server.Kill()
	})
	return nil
}

// UseLasting moves the trial to a database that outlives it, for data that takes long to make.
// Only the first trial to use it calls seed.
func (t *Trial) UseLasting(database string, seed func() error) error {
	seeded := t.lasting[database]
	if err := t.use(database, !seeded); err != nil || seeded {
		return err
	}
	t.lasting[database] = true
	return seed()
}

func (t *Trial) use(database string, create bool) error {
	if create {
		if _, err := t.admin.Exec(t.Ctx, "CREATE DATABASE "+database); err != nil {
			return err
		}
	}
	address, err := url.Parse(t.postgres.URL())
	if err != nil {
		return err
	}
	address.Path = database
	t.DatabaseURL = address.String()
	if t.DB, err = pgxpool.New(t.Ctx, t.DatabaseURL); err != nil {
		return err
	}
	t.Cleanup(t.DB.Close)
	return nil
}

// Exec runs statements in turn, each in a transaction of its own.
func (t *Trial) Exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := t.DB.Exec(t.Ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Sleep waits, unless the trial ends first.
func (t *Trial) Sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-t.Ctx.Done():
		return context.Cause(t.Ctx)
	}
}

// Poll asks done until it says yes, with a pause between.
func (t *Trial) Poll(pause time.Duration, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := t.Sleep(pause); err != nil {
			return err
		}
	}
}
