package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/tasks/scheduling"
)

const (
	// workerPatience passes before the operator is told that no worker takes the run.
	workerPatience = 3 * time.Second
	// logEvery is how often progress is written where it cannot be overwritten.
	logEvery = 5 * time.Second
	// outagePatience lets a command outlast a restart of the database, as its run does.
	outagePatience = time.Minute
)

type scheduleRunCmd struct {
	Name   string        `arg:"" help:"A name from haru schedule list."`
	DryRun bool          `help:"Report what the job would do, and change nothing. This works on a disabled schedule too."`
	Wait   time.Duration `default:"1m" help:"Withdraw the run if no worker has taken it after this long."`
	format
}

func (cmd scheduleRunCmd) Run(ctx context.Context, c *console, a *app.App) error {
	schedule, err := findSchedule(ctx, a, cmd.Name)
	if err != nil {
		return err
	}
	run, err := a.Schedules.Start(ctx, actor(), schedule.ID, cmd.DryRun)
	if errors.Is(err, scheduling.ErrDisabled) && schedule.Job != "" {
		return fmt.Errorf(`%s is disabled; try it with --dry-run, or set "enabled": true in schedules/%[1]s/config.json and restart the scheduler`, schedule.ID)
	}
	if err != nil {
		return err
	}
	run, err = awaitRun(ctx, a, run, cmd.watcher(ctx, c, a))
	if c.overwrite(""); ctx.Err() != nil {
		return fmt.Errorf("no longer watching, but the run goes on; `haru schedule stop %s` ends it", schedule.ID)
	}
	if err != nil {
		return err
	}
	if localizeRun(&run, a.File.Mail.Zone); cmd.JSON {
		err = c.printJSON(run)
	} else {
		printRun(c, run)
	}
	if run.Status != scheduling.RunOK {
		return fmt.Errorf("%s %s", schedule.Name, outcome(run))
	}
	return err
}

func printRun(c *console, run scheduling.RunRecord) {
	for _, line := range run.Detail.Report {
		c.printf("%s", line)
	}
	if run.Status == scheduling.RunOK {
		c.printf("%s %s (%s)", run.Spec.Name, outcome(run), took(run))
	} else if run.Result != "" {
		c.printf("%s", run.Result)
	}
}

// awaitRun shows watch the run until it has finished.
func awaitRun(ctx context.Context, a *app.App, run scheduling.RunRecord, watch func(scheduling.RunRecord) error) (scheduling.RunRecord, error) {
	// Short runs are common, so the first looks come sooner.
	for pause, seen := refresh/10, time.Now(); !run.Status.Finished(); pause = min(refresh, pause+refresh/20) {
		if err := cmp.Or(watch(run), scheduling.Pause(ctx, pause)); err != nil {
			return run, err
		}
		latest, err := a.Schedules.Run(ctx, run.ID)
		if err == nil {
			run, seen = latest, time.Now()
		} else if scheduling.IsRefusal(err) || time.Since(seen) > outagePatience {
			return run, fmt.Errorf("lost sight of the run: %w; see `haru schedule history %s`", err, run.ScheduleID)
		}
	}
	return run, nil
}

func (cmd scheduleRunCmd) watcher(ctx context.Context, c *console, a *app.App) func(scheduling.RunRecord) error {
	began, logged, warned, failures := time.Now(), time.Now(), false, 0
	return func(run scheduling.RunRecord) error {
		untaken := run.Status == scheduling.RunPending && run.Claims == 0
		switch waited := time.Since(began); {
		case untaken && waited > cmd.Wait:
			// Left in place, the run would surprise whoever starts a worker next.
			return errors.Join(fmt.Errorf("no worker took the run within %s, so it is withdrawn; start a worker, or see `haru doctor`", cmd.Wait),
				a.Schedules.Stop(ctx, actor(), run.ScheduleID))
		case untaken && waited > workerPatience && !warned:
			warned = true
			c.notef("No worker has taken the run yet. Is one running for target %q? Waiting up to %s.", run.Spec.Target, cmd.Wait)
		case untaken:
		case run.Failures > failures:
			failures = run.Failures
			c.overwrite("")
			c.notef("Attempt %d of %d failed, and another follows: %s", failures, run.Spec.MaxRetries+1, run.Error)
		case c.onTerminal():
			c.overwrite(progressOf(run, waited))
		case time.Since(logged) > logEvery:
			logged = time.Now()
			c.notef("%s", progressOf(run, waited))
		}
		return nil
	}
}

func progressOf(run scheduling.RunRecord, waited time.Duration) string {
	parts := []string{fmt.Sprintf("%s is %s, %s", run.Spec.Name, run.Status, waited.Round(time.Second))}
	for _, counter := range slices.Sorted(maps.Keys(run.Counters)) {
		parts = append(parts, fmt.Sprint(counter, " ", run.Counters[counter]))
	}
	return strings.Join(parts, ", ")
}
