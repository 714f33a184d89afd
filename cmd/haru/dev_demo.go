package main

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/haru/haru/adapters/dashboard"
	"github.com/haru/haru/cmd/haru/devfolder"
	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

var (
	//go:embed demo/config
	demoConfig embed.FS
	//go:embed demo/demo.sql
	demoTables string
	//go:embed demo/restock.sql
	demoRestock string
)

const (
	// demoPatience keeps settings that hold a step up from holding up the first screen.
	demoPatience = 30 * time.Second
	demoSubject  = "{{.name}}님, 환영합니다"
)

// writeDemoConfig writes the folder whole or not at all, and only once: after that it is the user's.
func writeDemoConfig(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft := dir + ".new"
	files, err := fs.Sub(demoConfig, "demo/config")
	if err := errors.Join(err, os.RemoveAll(draft), os.CopyFS(draft, files)); err != nil {
		return err
	}
	examples, err := fs.Glob(files, "schedules/*/config.example.json")
	if err != nil {
		return err
	}
	for _, example := range examples {
		if err := os.Rename(filepath.Join(draft, example), filepath.Join(draft, filepath.Dir(example), "config.json")); err != nil {
			return err
		}
	}
	return os.Rename(draft, dir)
}

func loadDemoTables(ctx context.Context, a *app.App) error {
	if _, err := a.DB.ExecContext(ctx, demoTables); err != nil {
		return err
	}
	restockDemo(ctx, a)
	return nil
}

func restockDemo(ctx context.Context, a *app.App) {
	// The user may have given the table another shape.
	if _, err := a.DB.ExecContext(ctx, demoRestock); err != nil {
		a.Log.WarnContext(ctx, "the demo's products were not restocked", "error", err)
	}
}

// showDemo does the main job for real and prints the first screen. A step that edited settings break is shown, and is not fatal.
func showDemo(ctx context.Context, c *console, a *app.App, state devfolder.State) {
	limited, cancel := context.WithTimeout(ctx, demoPatience)
	defer cancel()
	steps := []struct {
		name string
		do   func(ctx context.Context, a *app.App, name string) (string, error)
	}{{"transactional", demoMail}, {"business", demoMail}, {"purge", demoJob}, {"dormancy", demoJob}, {"data-retention", demoJob}}
	results := make([]string, len(steps))
	var running sync.WaitGroup
	for i, step := range steps {
		running.Go(func() {
			var err error
			if results[i], err = step.do(limited, a, step.name); err != nil {
				results[i] = "not shown: " + err.Error()
			}
		})
	}
	running.Wait()
	for (healthCmd{URL: state.URL() + "/readyz", Timeout: time.Second}).Run(limited) != nil && scheduling.Pause(limited, refresh) == nil {
	}
	if ctx.Err() != nil {
		return
	}
	// The first screen suggests a dry run of the purge, which should find something.
	restockDemo(ctx, a)
	var t table
	for i, step := range steps {
		t.add(step.name, results[i])
	}
	c.printf("")
	t.flush(c)
	c.printf(`
Dashboard  %s
Settings   %s
Inbox      %s (each mail as a file; none leaves this machine)
Log        %s

Try, in another terminal:
  %[5]s send %[6]s --template welcome --subject '%[7]s'
  %[5]s mail list
  %[5]s schedule run purge --dry-run
  eval "$(%[5]s env)"   # the variables, for curl and psql

Ready. Ctrl-C stops everything.`, dashboard.SignInLink(state.URL(), state.AdminToken, a.Now()),
		nearby(state.ConfigDir()), nearby(filepath.Join(state.Dir, "inbox")), nearby(filepath.Join(state.Dir, logFile)),
		program(), shellWord(nearby(filepath.Join(state.ConfigDir(), "people.csv"))), demoSubject)
}

func demoMail(ctx context.Context, a *app.App, class string) (string, error) {
	receipts, err := a.Acceptor.Send(ctx, []email.Message{{
		To: email.Recipients{class + "@example.com"}, Class: email.Class(class),
		Content: email.Content{Subject: demoSubject, Template: "welcome", Data: map[string]any{"name": "회원"}},
	}})
	if err != nil {
		return "", err
	}
	for {
		record, err := a.Desk.Get(ctx, receipts[0].ID)
		if err != nil {
			return "", err
		}
		// A short wait, as for the throttle, is sat out.
		held := record.Status == email.Queued &&
			(record.LaneHold.Kind == email.HeldByPause || record.Attempts > 0 || record.WaitsUntil.Sub(a.Now()) > 2*time.Second)
		switch {
		case record.Status == email.Sent:
			return "mail to " + record.Recipient + " sent at " + when(record.FinishedAt, a.File.Mail.Zone), nil
		case held:
			return "mail to " + record.Recipient + " held: " + reason(record, a.File.Mail.Zone), nil
		case record.Status != email.Queued && record.Status != email.Sending:
			return "mail to " + record.Recipient + " " + standing(record, a.File.Mail.Zone), nil
		}
		if err := scheduling.Pause(ctx, refresh); err != nil {
			return "", err
		}
	}
}

func demoJob(ctx context.Context, a *app.App, name string) (string, error) {
	run, err := a.Schedules.Start(ctx, "haru dev", name, false)
	if errors.Is(err, scheduling.ErrRunning) {
		// A missed tick, or the run that the last start left, came first.
		var runs []scheduling.RunRecord
		if runs, _, err = a.Schedules.Runs(ctx, scheduling.RunFilter{ScheduleID: name}, scheduling.Page{Size: 1}); len(runs) > 0 {
			run = runs[0]
		}
	}
	if err != nil {
		return "", err
	}
	run, err = awaitRun(ctx, a, run, func(run scheduling.RunRecord) error {
		if run.Failures > 0 {
			return errors.New(run.Error)
		}
		return nil
	})
	return outcome(run), err
}

// nearby spells a path from the working folder, if it lies within.
func nearby(path string) string {
	here, _ := os.Getwd()
	return strings.TrimPrefix(path, here+string(filepath.Separator))
}

// program is how another terminal calls this binary: `make run` does not put it on the PATH.
func program() string {
	self, _ := os.Executable()
	if found, _ := exec.LookPath("haru"); found == self {
		return "haru"
	}
	if path := nearby(self); strings.ContainsRune(path, filepath.Separator) {
		return shellWord(path)
	}
	return shellWord("./" + filepath.Base(self))
}
