package app

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/haru/haru/adapters/config"
)

// version is set by `make dist`.
var version string

// Version is the release, or what `go install` recorded.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version)
	}
	return cmp.Or(version, "development")
}

// UntilSignal returns a context that ends at SIGINT or SIGTERM. A second signal ends the process at once.
func UntilSignal() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// Main is the whole of a server program: it runs serve until a signal comes, and exits.
func Main(name, description string, serve func(*App, context.Context) error) {
	var flags struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	kong.Parse(&flags, kong.Name(name), kong.Vars{"version": name + " " + Version()},
		kong.Description(description+" Its settings come from the HARU_* variables and HARU_CONFIG_DIR."))
	env, err := config.LoadEnv()
	log := NewLog(os.Stderr, env.LogLevel).With("program", name)
	slog.SetDefault(log)
	ctx := UntilSignal()
	if err == nil {
		err = run(ctx, Options{Env: env, Log: log, Server: true}, serve)
	}
	if err != nil && ctx.Err() == nil {
		log.Error(fmt.Sprintf("the %s cannot run", name), "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, options Options, serve func(*App, context.Context) error) error {
	a, err := Open(ctx, options)
	if err != nil {
		return err
	}
	defer a.Close()
	a.Log.InfoContext(ctx, "starting", "version", Version())
	defer a.Log.InfoContext(ctx, "stopped")
	return serve(a, ctx)
}
