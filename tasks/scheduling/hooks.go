package scheduling

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
)

// Wanted asks the job behind an email.Guard's schedule which subjects still want
// their mail. The error wraps ErrNotFound if no such schedule is configured here.
func (s Setup) Wanted(ctx context.Context, schedule string, subjects []string) ([]bool, error) {
	e, err := s.Catalog.lookup(schedule)
	if err != nil {
		return nil, fmt.Errorf("the mail's guard is %w: %w", ErrNotFound, err)
	}
	var wanted []bool
	err = s.withJob(e, e.timing, func(job instance, env Env) (err error) {
		wanted, err = job.wanted(ctx, env, subjects)
		return err
	})
	if err == nil && len(wanted) != len(subjects) {
		return nil, fmt.Errorf("the guard of %s gave %d answers for %d subjects", schedule, len(wanted), len(subjects))
	}
	return wanted, err
}

// StartJobs calls the start hooks in alphabetical order, and returns a function that
// calls the stop hooks in reverse. If one fails, those before it are stopped again.
func (s Setup) StartJobs(ctx context.Context) (stop func(context.Context) error, err error) {
	var started []*entry
	stop = func(ctx context.Context) (err error) {
		for _, e := range slices.Backward(started) {
			err = errors.Join(err, s.callHook(ctx, e, "stop", instance.stop))
		}
		return err
	}
	for _, e := range s.Catalog.scheduled() {
		if err := s.callHook(ctx, e, "start", instance.start); err != nil {
			return nil, errors.Join(err, stop(ctx))
		}
		started = append(started, e)
	}
	return stop, nil
}

func (s Setup) callHook(ctx context.Context, e *entry, name string, hook func(instance, context.Context, Env) error) error {
	if err := s.withJob(e, e.timing, func(job instance, env Env) error { return hook(job, ctx, env) }); err != nil {
		return fmt.Errorf("%s hook of %s: %w", name, e.name, err)
	}
	return nil
}

// withJob calls a job's code outside a run.
func (s Setup) withJob(e *entry, timing Timing, use func(instance, Env) error) error {
	job, err := e.instantiate()
	if err != nil {
		return err
	}
	env, err := s.env(e.name, timing)
	if err != nil {
		return err
	}
	return s.contain(func() error { return use(job, env) })
}

func (s Setup) env(name string, timing Timing) (Env, error) {
	zone, err := s.Timetables.zone(timing)
	return Env{Schedule: name, Log: s.Log.With("schedule", name), Now: s.Now, Zone: zone, DB: s.DB, Ports: s.Ports}, err
}

// contain turns a panic in a job's code into an error.
func (s Setup) contain(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the job panicked: %v", cause)
			s.Log.Error("a job panicked", "error", err, "stack", string(debug.Stack()))
		}
	}()
	return call()
}
