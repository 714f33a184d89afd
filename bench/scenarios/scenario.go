// Package scenarios says what is measured, and against which targets.
package scenarios

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
)

// Scenario is one piece of work, done by several systems or in several ways.
type Scenario struct {
	Name string
	// About describes the work. Its %s stands for the size.
	About        string
	Size, Rounds int
	Sink         sink.Options
	Entries      []Entry
	Targets      []report.Target
}

// Entry is a row of a scenario's tables.
type Entry struct {
	Name    string
	Measure Measure
}

// Measure does one trial.
type Measure func(*rig.Trial, *sink.Sink) (report.Sample, error)

// All lists the scenarios in the order of a full run.
func All() []Scenario {
	return []Scenario{
		bulk(), taskPerMail(), remoteRelay(), latency(), accept(), parked(), crowded(), throttle(), scaleOut(),
		purge(), purgeWrites(), startTLS(), sendGrid(), korean(), attachments(), dormancy(), adminAPI(), commandLine(),
	}
}

// Run measures every entry in every round, and returns the report. An entry that fails
// loses all its figures, and the others go on.
func (s Scenario) Run(ctx context.Context, r *rig.Rig, progress io.Writer) (string, error) {
	samples, failures := make([][]report.Sample, len(s.Entries)), make([]error, len(s.Entries))
	for round := range s.Rounds {
		for turn := range s.Entries {
			// Each round starts with another entry, so that none always has the same place.
			i := (turn + round) % len(s.Entries)
			if failures[i] != nil || ctx.Err() != nil {
				continue
			}
			began, name := time.Now(), s.Entries[i].Name
			sample, err := s.try(ctx, r, round, s.Entries[i])
			if err != nil {
				failures[i] = fmt.Errorf("%s, %s: %w", s.Name, name, err)
				fmt.Fprintln(progress, failures[i])
				continue
			}
			samples[i] = append(samples[i], sample)
			fmt.Fprintf(progress, "%s %d/%d %s: %s %s (%.0f s)\n", s.Name, round+1, s.Rounds, name,
				report.Number(sample[0].Value), sample[0].Metric.Name, time.Since(began).Seconds())
		}
	}
	text := fmt.Sprintf("## %s\n\n%s Rounds: %d.\n\n", s.Name, fmt.Sprintf(s.About, report.Number(float64(s.Size))), s.Rounds)
	var rows []report.Row
	for i, entry := range s.Entries {
		if failures[i] != nil {
			text += fmt.Sprintf("**%s failed**, and has no figures.\n\n", entry.Name)
		} else {
			rows = append(rows, report.Row{Name: entry.Name, Samples: samples[i]})
		}
	}
	return text + report.Tables(rows, s.Targets), errors.Join(failures...)
}

func (s Scenario) try(ctx context.Context, r *rig.Rig, round int, entry Entry) (sample report.Sample, err error) {
	to, err := sink.Start(s.Sink)
	if err != nil {
		return nil, err
	}
	defer to.Stop()
	err = r.Try(ctx, round, s.Size, func(t *rig.Trial) (err error) {
		sample, err = entry.Measure(t, to)
		return err
	})
	return sample, err
}

// resized has an entry work on another amount than the scenario's size.
func resized(factor float64, measure Measure) Measure {
	return func(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
		t.Size = max(1, int(float64(t.Size)*factor))
		return measure(t, s)
	}
}

// atLeast sets the same bound on the ratio of each of some entries to another.
func atLeast(ratio float64, name, against string, entries ...string) (targets []report.Target) {
	for _, entry := range entries {
		targets = append(targets, report.Target{Of: entry, Metric: metric(name), Against: []string{against}, AtLeast: ratio})
	}
	return targets
}
