package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/user"

	"github.com/haru/haru/adapters/config"
	"github.com/haru/haru/cmd/haru/devfolder"
	"github.com/haru/haru/cmd/internal/app"
)

// environment names the deployment that a command is about: the one in the HARU_* variables
// if they name any part of one, or else a running `haru dev`. It is never a mix of the two.
func (c *console) environment() (config.Env, error) {
	if !namesDeployment() {
		if state, running := devfolder.Find(); running {
			c.notef("Using `haru dev` in %s.", state.Dir)
			return state.Adopt()
		}
	}
	return config.LoadEnv()
}

func namesDeployment() bool {
	return os.Getenv("HARU_DATABASE_URL")+os.Getenv("HARU_REDIS_URL")+os.Getenv("HARU_CONFIG_DIR") != ""
}

// open serves each command whose Run takes an App.
func (c *console) open(ctx context.Context) (*app.App, error) {
	env, err := c.environment()
	if err != nil {
		return nil, err
	}
	c.app, err = openApp(ctx, env)
	return c.app, withRemedy(err)
}

func openApp(ctx context.Context, env config.Env) (*app.App, error) {
	return app.Open(ctx, app.Options{Env: env, Log: slog.New(slog.DiscardHandler)})
}

func (c *console) close() {
	if c.app != nil {
		c.app.Close()
	}
}

func withRemedy(err error) error {
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable {
		return fmt.Errorf("%w; check the address, and that the server is running", err)
	}
	return err
}

// actor is who the history says did something.
func actor() string {
	name := fmt.Sprint("uid ", os.Getuid())
	if me, err := user.Current(); err == nil {
		name = me.Username
	}
	host, _ := os.Hostname()
	return name + " on " + host
}
