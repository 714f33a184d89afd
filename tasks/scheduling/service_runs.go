package scheduling

import (
	"context"
	"fmt"
)

// Start hands a run to the workers and returns at once; follow it with [Service.Run].
// A disabled schedule can only be given a dry run.
func (s *Service) Start(ctx context.Context, actor, id string, dryRun bool) (RunRecord, error) {
	schedule, err := s.store.Schedule(ctx, id)
	if err != nil {
		return RunRecord{}, err
	}
	if !schedule.Enabled && !dryRun {
		return RunRecord{}, fmt.Errorf("schedule %s is %w; enable it first, or try a dry run", id, ErrDisabled)
	}
	run := newRun(schedule, s.setup.Now())
	audit := s.audit(actor, "start", id, run.ID)
	run.StartedBy, run.DryRun = audit.Actor, dryRun
	if dryRun {
		audit.Action, run.Spec.MaxRetries = "dry-run", 0
	}
	if err := s.store.StartRun(ctx, run, audit); err != nil {
		return RunRecord{}, err
	}
	if err := s.dispatcher.Dispatch(ctx, run.dispatch()); err != nil {
		s.setup.Log.Warn("the run is recorded and will be dispatched again", "schedule", id, "run_id", run.ID, "error", err)
	}
	return run, nil
}

// Stop ends the schedule's run, on whichever worker, with no retry. An idle schedule is no error.
func (s *Service) Stop(ctx context.Context, actor, id string) error {
	schedule, err := s.store.Schedule(ctx, id)
	if err != nil {
		return err
	}
	return s.store.StopRun(ctx, s.audit(actor, "stop", id, schedule.ActiveRunID))
}

// Runs returns a page of the history, newest first and without Detail, and how many runs match.
func (s *Service) Runs(ctx context.Context, filter RunFilter, page Page) ([]RunRecord, int, error) {
	return s.store.Runs(ctx, filter, page)
}

// Run returns one run with its Detail.
func (s *Service) Run(ctx context.Context, id string) (RunRecord, error) { return s.store.Run(ctx, id) }

// DeleteRun removes a finished run from the history.
func (s *Service) DeleteRun(ctx context.Context, actor, id string) error {
	run, err := s.store.Run(ctx, id)
	if err != nil {
		return err
	}
	if !run.Status.Finished() {
		return fmt.Errorf("run %s is %w; stop it first", id, ErrRunning)
	}
	return s.store.DeleteRun(ctx, id, s.audit(actor, "delete-run", run.ScheduleID, id))
}

// Stats returns each schedule's last success and duration.
func (s *Service) Stats(ctx context.Context) ([]Stats, error) { return s.store.Stats(ctx) }
