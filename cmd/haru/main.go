// Haru is the operator's command line, and with `haru dev` a whole installation on private servers.
package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/haru/haru/cmd/internal/app"
)

type commands struct {
	Dev devCmd `cmd:"" group:"Try it" help:"Run everything on private servers, with a demo."`
	Env envCmd `cmd:"" group:"Try it" help:"Print the variables of the running haru dev, for curl and psql."`

	Send     sendCmd     `cmd:"" group:"Mail" help:"Send a mail to each row of a CSV or JSON Lines file."`
	Mail     mailCmd     `cmd:"" group:"Mail" help:"Look at mail, and cancel, resend or pause it."`
	Suppress suppressCmd `cmd:"" group:"Mail" help:"Keep the list of addresses that get no mail."`

	Schedule scheduleCmd `cmd:"" group:"Time" help:"Look at schedules, and run or stop them."`
	Cron     cronCmd     `cmd:"" group:"Time" help:"Try a cron expression."`
	Window   windowCmd   `cmd:"" group:"Time" help:"Print the first moment when business mail may leave, and why."`
	Calendar calendarCmd `cmd:"" group:"Time" help:"Look at holidays, and close or open a day."`

	Migrate    migrateCmd                   `cmd:"" group:"Deployment" help:"Create schema haru, or bring it up to date."`
	Doctor     doctorCmd                    `cmd:"" group:"Deployment" help:"Check a deployment, and name the remedy for each problem."`
	Health     healthCmd                    `cmd:"" group:"Deployment" help:"Exit with 0 if a URL answers 200, for container probes."`
	Completion kongplete.InstallCompletions `cmd:"" group:"Deployment" help:"Print the lines that set up completion in your shell."`

	Version kong.VersionFlag `help:"Print the version."`
}

const description = `Sends mail on business days within its limits, and runs nightly data jobs.

Commands reach the deployment in HARU_DATABASE_URL, HARU_REDIS_URL and HARU_CONFIG_DIR, or else a running "haru dev".`

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	// What libraries log about a failure, the command's own error says better.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(Main(app.UntilSignal(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// Main runs one command and returns its exit status.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &console{stdin: stdin, stdout: stdout, stderr: stderr}
	// Help, the version and completion are answered while parsing.
	answered, status := false, 0
	exit := func(code int) { answered, status = true, code }
	parser := kong.Must(&commands{}, kong.Name("haru"), kong.Description(description),
		kong.Vars{"version": "haru " + app.Version()}, kong.Writers(stdout, stderr), kong.Exit(exit),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(c),
		kong.BindSingletonProvider(func() (*app.App, error) { return c.open(ctx) }))
	if kongplete.Complete(parser, kongplete.WithPredictor("file", complete.PredictFiles("*"))); answered {
		return status
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if answered {
		return status
	}
	if err != nil {
		c.notef("haru: %v; see `%s --help`", err, commandReached(err))
		return exitUsage
	}
	defer c.close()
	if err := errors.Join(command.Run(), c.writeErr); err != nil {
		c.notef("haru: %s", explain(err))
		return exitFailure
	}
	return 0
}

func commandReached(err error) string {
	if parsing, ok := errors.AsType[*kong.ParseError](err); ok && parsing.Context.Selected() != nil {
		return parsing.Context.Selected().FullPath()
	}
	return "haru"
}

func explain(err error) string {
	return strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted")
}
