package scheduling

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// maxSettingsBytes keeps a mail's attachments from being copied into every run.
const maxSettingsBytes = 64 << 10

// work does what the run's script_type and script_data ask for.
func (a *attempt) work(ctx context.Context) (string, error) {
	spec := a.run.Spec
	switch strings.ToLower(spec.ScriptType) {
	case ScriptJavaScript, "js":
		if spec.ScriptData == jobScript(a.run.ScheduleID) {
			return a.runOwnJob(ctx)
		}
		zone, err := a.deps.Timetables.zone(spec.Timing)
		if err != nil {
			return "", Permanent(err)
		}
		return a.locked(ctx, "script:"+a.run.ScheduleID, func() (string, error) {
			return a.deps.Scripts.Run(ctx, Script{
				Source: spec.ScriptData, ScheduleID: a.run.ScheduleID, RunID: a.run.ID, ScheduledAt: a.run.ScheduledAt.In(zone),
				Log: a.log, Container: &container{attempt: a, executions: map[string]int{}},
			})
		})
	case ScriptTask:
		return a.enqueueTask(ctx)
	default:
		return "", Permanent(fmt.Errorf("script_type %q cannot be run here; use javascript or task", spec.ScriptType))
	}
}

func (a *attempt) enqueueTask(ctx context.Context) (string, error) {
	task, err := parseTask(a.run.Spec.ScriptData)
	if err != nil {
		return "", Permanent(err)
	}
	if a.run.DryRun {
		return fmt.Sprintf("would enqueue %s on queue %s", task.Type, task.Queue), nil
	}
	if err := a.deps.Queue.EnqueueOnce(ctx, a.run.ID, task); err != nil {
		return "", fmt.Errorf("enqueue %s: %w", task.Type, err)
	}
	return fmt.Sprintf("enqueued %s on queue %s as task %s", task.Type, task.Queue, a.run.ID), nil
}

func (a *attempt) runOwnJob(ctx context.Context) (string, error) {
	// A miss is worth a retry: during a deploy, another worker may have the folder.
	e, err := a.deps.Catalog.lookup(a.run.ScheduleID)
	if err != nil {
		return "", err
	}
	job, err := e.instantiate()
	if err != nil {
		return "", err
	}
	return a.execute(ctx, execution{entry: e, job: job, timing: a.run.Spec.Timing, dryRun: a.run.DryRun})
}

// execution is one use of a job within a run.
type execution struct {
	entry  *entry
	job    instance
	timing Timing
	dryRun bool
	// label tells apart the executions of a script. It is blank for a schedule's own job.
	label string
}

func (a *attempt) execute(ctx context.Context, x execution) (string, error) {
	traits := x.entry.job.traits()
	if x.dryRun && !traits.dryRun {
		return "", Permanent(fmt.Errorf("job %s has no dry run; nothing was done", traits.name))
	}
	if err := x.job.validate(); err != nil {
		return "", Permanent(fmt.Errorf("the settings of %s: %w", x.entry.name, err))
	}
	run, err := a.handOver(x)
	if err != nil {
		return "", Permanent(err)
	}
	if settings, err := x.job.settingsJSON(); err == nil && len(settings) <= maxSettingsBytes {
		a.journal.note(Progress{Settings: map[string]json.RawMessage{cmp.Or(x.label, x.entry.name): settings}})
	}
	lock := traits.domain + ":" + x.entry.name
	return a.locked(ctx, lock, func() (string, error) {
		if x.label != "" {
			// The script goes on. If this fails, the end of its run frees the name.
			defer func() { _, _ = a.noteLock(ctx, "") }()
		}
		// After Redis has lost the lock, its last holder works on until it notices.
		if err := awaitLock(ctx, lock, func() (bool, error) { return a.noteLock(ctx, lock) }); err != nil {
			return "", err
		}
		return x.job.run(ctx, run)
	})
}

func (a *attempt) handOver(x execution) (*Run, error) {
	env, err := a.deps.env(x.entry.name, x.timing)
	if err != nil {
		return nil, err
	}
	env.Log = a.log
	run := &Run{
		Env: env, ID: a.run.ID, Key: a.run.ScheduleID + ":" + a.run.ID,
		ScheduledAt: a.run.ScheduledAt.In(env.Zone), StartedAt: a.run.StartedAt.In(env.Zone),
		Attempt: a.run.Attempts, Retries: a.run.Failures, MaxRetries: a.run.Spec.MaxRetries, DryRun: x.dryRun,
		journal: a.journal, mailer: a.deps.Mailer, alerter: a.deps.Alerter,
	}
	if a.run.StartedBy == "" {
		run.Key = a.run.ScheduleID + ":" + a.run.ScheduledAt.UTC().Format(time.RFC3339)
	}
	if x.label != "" {
		run.Key, run.scope = run.Key+":"+x.label, x.label+"."
	}
	return run, nil
}
