package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/haru/haru/adapters/inbox"
	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/cmd/haru/devfolder"
	"github.com/haru/haru/cmd/internal/app"
)

const (
	usualPort = 8080
	logFile   = "haru.log"
)

type devCmd struct {
	Dir  string `default:".haru" type:"path" help:"The folder for data, settings, mail and logs."`
	Port uint16 `help:"The dashboard's port on 127.0.0.1. By default the last one, 8080, or a free one."`
}

func (cmd devCmd) Run(ctx context.Context, c *console) error {
	// A closed terminal stops everything as Ctrl-C does.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	folder, err := devfolder.Claim(cmd.Dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	c.printf("Starting haru %s in %s", app.Version(), folder.State.Dir)
	if namesDeployment() {
		c.notef("This ignores your HARU_* variables. Other commands obey them, so unset them to reach this one.")
	}
	if err := writeDemoConfig(folder.State.ConfigDir()); err != nil {
		return err
	}
	if err := cmd.runServers(ctx, c, folder); err != nil && ctx.Err() == nil {
		return err
	}
	c.printf("Stopped. The data stays in %s.", folder.State.Dir)
	return nil
}

// runServers starts what haru depends on, and stops it only after haru has drained.
func (cmd devCmd) runServers(ctx context.Context, c *console, folder *devfolder.Folder) (err error) {
	state := &folder.State
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, each := range []struct {
		name  string
		start func(context.Context, localservers.Options) (*localservers.Server, error)
		url   *string
		port  *int
	}{
		{"postgres", localservers.StartPostgres, &state.DatabaseURL, &state.Ports.Postgres},
		{"redis", localservers.StartRedis, &state.RedisURL, &state.Ports.Redis},
	} {
		dir := filepath.Join(state.Dir, each.name)
		server, startErr := each.start(ctx, localservers.Options{Dir: dir, Port: ifFree(*each.port)})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, server.Stop()) }()
		*each.url, *each.port = server.URL(), server.Port()
		go func() {
			<-server.Done()
			fail(fmt.Errorf("%s has exited; see %s, and start `haru dev` again", each.name, filepath.Join(dir, "server.log")))
		}()
	}
	if err := cmd.choosePorts(&state.Ports); err != nil {
		return err
	}
	box, err := inbox.Start(inbox.Options{Dir: filepath.Join(state.Dir, "inbox"), Port: state.Ports.Inbox})
	if err != nil {
		return err
	}
	defer box.Close()
	state.InboxURL = box.URL()
	state.AdminToken, state.SendToken = cmp.Or(state.AdminToken, rand.Text()), cmp.Or(state.SendToken, rand.Text())
	err = runHaru(ctx, c, folder)
	return cmp.Or(context.Cause(ctx), err)
}

func (cmd devCmd) choosePorts(ports *devfolder.Ports) (err error) {
	if ports.HTTP = cmp.Or(int(cmd.Port), ports.HTTP, usualPort); cmd.Port != 0 && ifFree(ports.HTTP) == 0 {
		return fmt.Errorf("port %d cannot be used; name another with --port", cmd.Port)
	}
	for _, port := range []*int{&ports.HTTP, &ports.Public, &ports.Inbox} {
		if ifFree(*port) == 0 {
			if *port, err = localservers.FreePort(); err != nil {
				return err
			}
		}
	}
	return nil
}

// ifFree returns the port, or zero if it is taken.
func ifFree(port int) int {
	listener, err := net.Listen("tcp", devfolder.Addr(port))
	if err != nil || listener.Close() != nil {
		return 0
	}
	return port
}

func runHaru(ctx context.Context, c *console, folder *devfolder.Folder) error {
	state := folder.State
	env, err := state.Adopt()
	if err != nil {
		return err
	}
	env.HTTPAddr, env.PublicAddr = devfolder.Addr(state.Ports.HTTP), devfolder.Addr(state.Ports.Public)
	logs, err := os.OpenFile(filepath.Join(state.Dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer logs.Close()
	log := app.NewLog(logs, env.LogLevel)
	slog.SetDefault(log)

	scheduler, err := app.Open(ctx, app.Options{Env: env, Log: log.With("program", "scheduler"), Server: true})
	if err != nil {
		return err
	}
	defer scheduler.Close()
	if err := errors.Join(loadDemoTables(ctx, scheduler), scheduler.Schedules.SyncFiles(ctx)); err != nil {
		return err
	}
	env.HTTPAddr = ""
	worker, err := app.Open(ctx, app.Options{Env: env, Log: log.With("program", "worker"), Server: true})
	if err != nil {
		return err
	}
	defer worker.Close()
	if err := folder.Publish(); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return scheduler.RunScheduler(ctx) })
	group.Go(func() error { return worker.RunWorker(ctx) })
	showDemo(ctx, c, scheduler, state)
	<-ctx.Done()
	c.printf("\nStopping; mail on the wire goes first.")
	return group.Wait()
}

type envCmd struct{ format }

func (cmd envCmd) Run(c *console) error {
	state, running := devfolder.Find()
	if !running {
		return errors.New("no `haru dev` is running; start one in another terminal")
	}
	values := map[string]string{}
	for _, variable := range state.Variables() {
		if values[variable.Name] = variable.Value; !cmd.JSON {
			c.printf("export %s=%s", variable.Name, shellWord(variable.Value))
		}
	}
	if cmd.JSON {
		return c.printJSON(values)
	}
	return nil
}

func shellWord(text string) string {
	if strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-./:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
