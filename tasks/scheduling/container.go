package scheduling

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	dryRunSetter = "dryRun"
	// mostExecutions bounds what a script's loop can add to its run's row.
	mostExecutions = 1000
)

// container is the Container of one attempt. Like the script, it is used by one goroutine.
type container struct {
	attempt    *attempt
	executions map[string]int
}

func (c *container) Component(name string) (Component, error) {
	e, err := c.attempt.deps.Catalog.lookup(name)
	if err != nil {
		return nil, Permanent(err)
	}
	job, err := e.instantiate()
	if err != nil {
		return nil, Permanent(err)
	}
	return &component{container: c, entry: e, job: job}, nil
}

type component struct {
	container *container
	entry     *entry
	job       instance
	dryRun    bool
}

func (c *component) Setters() []string {
	traits := c.entry.job.traits()
	if traits.dryRun {
		return slices.Sorted(slices.Values(append(traits.setters, dryRunSetter)))
	}
	return traits.setters
}

func (c *component) Set(setter string, argument json.RawMessage) error {
	var err error
	switch known := c.Setters(); {
	case !slices.Contains(known, setter):
		err = fmt.Errorf("there is no such setter; it has %s", strings.Join(append(known, "execute"), ", "))
	case setter != dryRunSetter:
		err = c.job.set(setter, argument)
	case string(argument) == "true" || string(argument) == "false":
		c.dryRun = string(argument) == "true"
	default:
		// Decoding would take null for false, and run for real what was meant as a trial.
		err = fmt.Errorf("found %.40s; write true or false", argument)
	}
	if err != nil {
		return Permanent(fmt.Errorf("%s.%s: %w", c.entry.name, setter, err))
	}
	return nil
}

func (c *component) Execute(ctx context.Context) (string, error) {
	name, attempt := c.entry.name, c.container.attempt
	c.container.executions[name]++
	// A retried script makes the same calls in the same order, so each finds its own progress and keys again.
	label := name
	if n := c.container.executions[name]; n > mostExecutions {
		return "", Permanent(fmt.Errorf("one run may execute %s %d times at most", name, mostExecutions))
	} else if n > 1 {
		label = fmt.Sprintf("%s#%d", name, n)
	}
	result, err := attempt.execute(ctx, execution{
		entry: c.entry, job: c.job, timing: c.entry.timing, dryRun: c.dryRun || attempt.run.DryRun, label: label,
	})
	if errors.Is(err, ErrInterrupted) {
		// A script that caught this would finish the run with the job half done.
		attempt.cancel(err)
	}
	return result, err
}
