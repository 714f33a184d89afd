package scheduling

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// traits is what can be known of a job without its settings type.
type traits struct {
	name, domain, cron           string
	enabled, needsConfig, dryRun bool
	setters                      []string
}

// instance is a job bound to its own copy of the settings.
type instance interface {
	settingsJSON() (json.RawMessage, error)
	set(setter string, argument json.RawMessage) error
	validate() error
	run(ctx context.Context, run *Run) (string, error)
	start(ctx context.Context, env Env) error
	stop(ctx context.Context, env Env) error
	check(ctx context.Context, env Env) ([]Finding, error)
	wanted(ctx context.Context, env Env, subjects []string) ([]bool, error)
}

func (j Job[S]) traits() traits {
	return traits{
		name: j.Name, domain: j.Domain, cron: j.Cron,
		enabled: j.Enabled, needsConfig: j.NeedsConfig, dryRun: j.DryRun,
		setters: slices.Sorted(maps.Keys(j.Setters)),
	}
}

func (j Job[S]) instantiate(keys []configKey) (instance, error) {
	b := &bound[S]{job: j}
	if j.Defaults != nil {
		b.settings = j.Defaults()
	}
	return b, decodeKeys(keys, &b.settings)
}

type bound[S any] struct {
	job      Job[S]
	settings S
}

func (b *bound[S]) settingsJSON() (json.RawMessage, error) { return json.Marshal(b.settings) }

func (b *bound[S]) set(setter string, argument json.RawMessage) error {
	return b.job.Setters[setter](&b.settings, argument)
}

func (b *bound[S]) validate() error {
	if b.job.Validate == nil {
		return nil
	}
	return b.job.Validate(b.settings)
}

func (b *bound[S]) run(ctx context.Context, run *Run) (string, error) {
	return b.job.Run(ctx, run, b.settings)
}

func (b *bound[S]) start(ctx context.Context, env Env) error {
	if b.job.Start == nil {
		return nil
	}
	return b.job.Start(ctx, env, b.settings)
}

func (b *bound[S]) stop(ctx context.Context, env Env) error {
	if b.job.Stop == nil {
		return nil
	}
	return b.job.Stop(ctx, env, b.settings)
}

func (b *bound[S]) check(ctx context.Context, env Env) ([]Finding, error) {
	if b.job.Check == nil {
		return nil, nil
	}
	return b.job.Check(ctx, env, b.settings)
}

func (b *bound[S]) wanted(ctx context.Context, env Env, subjects []string) ([]bool, error) {
	if b.job.Wanted == nil {
		return nil, fmt.Errorf("job %s guards no mail; give it a Wanted function, or send without a Guard", b.job.Name)
	}
	return b.job.Wanted(ctx, env, b.settings, subjects)
}
