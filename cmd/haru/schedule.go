package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/tasks/scaffold"
	"github.com/haru/haru/tasks/scheduling"
)

type scheduleCmd struct {
	List    scheduleListCmd    `cmd:"" help:"List the schedules, with their next and last runs."`
	Run     scheduleRunCmd     `cmd:"" help:"Have a worker run a schedule now, and exit with its result."`
	Stop    scheduleStopCmd    `cmd:"" help:"Stop a schedule's run, with no retry."`
	History scheduleHistoryCmd `cmd:"" help:"List past runs, newest first."`
	New     scheduleNewCmd     `cmd:"" help:"Write a new job's folder and docs page, in a checkout of haru."`
}

func findSchedule(ctx context.Context, a *app.App, name string) (scheduling.Schedule, error) {
	if err := a.Schedules.SeedFiles(ctx); err != nil {
		return scheduling.Schedule{}, err
	}
	schedule, err := a.Schedules.Get(ctx, name)
	if errors.Is(err, scheduling.ErrNotFound) {
		err = fmt.Errorf("there is no schedule %q; see `haru schedule list`, and restart the scheduler if its folder is new", name)
	}
	return schedule, err
}

type scheduleListCmd struct{ format }

func (cmd scheduleListCmd) Run(ctx context.Context, c *console, a *app.App) error {
	if err := a.Schedules.SeedFiles(ctx); err != nil {
		return err
	}
	zone := a.File.Mail.Zone
	return listing[scheduling.Schedule]{
		paging: paging{format: cmd.format}, none: "There are no schedules.",
		header: []string{"NAME", "STATE", "CRON", "NEXT RUN", "LAST RUN", "RESULT"},
		row: func(s scheduling.Schedule) []string {
			name, state, last, result := s.ID, "enabled", "-", ""
			if s.Name != s.ID {
				name += " (" + s.Name + ")"
			}
			if s.Running() {
				state = "running"
			} else if !s.Enabled {
				state = "disabled"
			}
			if s.LastRun != nil {
				last, result = when(s.LastRun.ScheduledAt, zone), outcome(*s.LastRun)
			}
			return []string{name, state, cmp.Or(s.Cron, "-"), when(s.NextRun, zone), last, result}
		},
		page: func(shown int, _ scheduling.Schedule, size int) ([]scheduling.Schedule, error) {
			schedules, _, err := a.Schedules.List(ctx, scheduling.Page{Number: shown/size + 1, Size: size})
			for i := range schedules {
				s := &schedules[i]
				if inZone(zone, &s.NextRun, &s.CreatedAt, &s.UpdatedAt); s.LastRun != nil {
					localizeRun(s.LastRun, zone)
				}
			}
			return schedules, err
		},
	}.print(c)
}

func localizeRun(r *scheduling.RunRecord, zone *time.Location) {
	inZone(zone, &r.ScheduledAt, &r.CreatedAt, &r.StartedAt, &r.FinishedAt)
}

func outcome(run scheduling.RunRecord) string {
	text := string(run.Status)
	if run.DryRun {
		text += " (dry run)"
	}
	if detail := cmp.Or(run.Error, run.Result); detail != "" {
		text += ": " + detail
	}
	return text
}

type scheduleHistoryCmd struct {
	Name string `arg:"" optional:"" help:"Only this schedule's runs."`
	paging
}

func (cmd scheduleHistoryCmd) Run(ctx context.Context, c *console, a *app.App) error {
	zone := a.File.Mail.Zone
	return listing[scheduling.RunRecord]{
		paging: cmd.paging, none: "No runs; `haru schedule list` has the schedules' names and next runs.",
		header: []string{"SCHEDULE", "DUE", "STARTED BY", "ATTEMPTS", "TOOK", "RESULT"},
		row: func(r scheduling.RunRecord) []string {
			by := cmp.Or(r.StartedBy, "cron")
			if r.Late {
				by += " (late)"
			}
			return []string{r.Spec.Name, when(r.ScheduledAt, zone), by, strconv.Itoa(r.Attempts), took(r), outcome(r)}
		},
		page: func(shown int, _ scheduling.RunRecord, size int) ([]scheduling.RunRecord, error) {
			runs, _, err := a.Schedules.Runs(ctx, scheduling.RunFilter{ScheduleID: cmd.Name}, scheduling.Page{Number: shown/size + 1, Size: size})
			for i := range runs {
				localizeRun(&runs[i], zone)
			}
			return runs, err
		},
	}.print(c)
}

func took(run scheduling.RunRecord) string {
	return time.Duration(run.Worked).Round(time.Millisecond).String()
}

type scheduleStopCmd struct {
	Name string `arg:"" help:"A name from haru schedule list."`
}

func (cmd scheduleStopCmd) Run(ctx context.Context, c *console, a *app.App) error {
	schedule, err := findSchedule(ctx, a, cmd.Name)
	if err != nil {
		return err
	}
	if !schedule.Running() {
		c.printf("%s is not running.", schedule.Name)
		return nil
	}
	if err := a.Schedules.Stop(ctx, actor(), schedule.ID); err != nil {
		return err
	}
	c.printf("%s has been told to stop. What it has done so far stays done.", schedule.Name)
	return nil
}

type scheduleNewCmd struct {
	Name string `arg:"" help:"The job's folder, such as weekly-report."`
}

func (cmd scheduleNewCmd) Run(c *console) error {
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	written, err := scaffold.NewJob(root, cmd.Name)
	for _, file := range written {
		c.printf("wrote %s", file)
	}
	if err == nil {
		c.printf("Build and start haru again, then try `haru schedule run %s --dry-run`.", cmd.Name)
	}
	return err
}
