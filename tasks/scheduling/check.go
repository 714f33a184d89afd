package scheduling

import (
	"context"
	"fmt"
	"math"
)

// Check is scheduling's part of `haru doctor`: rows that differ from their file,
// schedules that cannot tick, and what each enabled job's own Check finds.
func (s *Service) Check(ctx context.Context) ([]Finding, error) {
	rows, _, err := s.store.Schedules(ctx, Page{Size: math.MaxInt})
	if err != nil {
		return nil, err
	}
	var findings []Finding
	timings := map[string]Timing{}
	for _, row := range rows {
		timings[row.ID] = row.Timing
		if _, err := s.setup.Timetables.of(row.Timing); err != nil && row.Enabled {
			findings = append(findings, Finding{Schedule: row.ID, Problem: "it cannot tick: " + err.Error(), Remedy: "edit the schedule, or restore its calendar in haru.yaml"})
		}
	}
	for _, e := range s.setup.Catalog.scheduled() {
		timing, stored := timings[e.name]
		if !stored {
			timing = e.timing
		}
		if timing != e.timing {
			findings = append(findings, Finding{
				Schedule: e.name, Warning: true,
				Problem: fmt.Sprintf("the schedule in force has changed from %s (%s)", configPath(e.name), describeChange(e.timing, timing)),
				Remedy:  "make the file and the schedule agree; a changed file is copied when a scheduler starts",
			})
		}
		if timing.Enabled {
			findings = append(findings, s.checkJob(ctx, e, timing)...)
		}
	}
	return findings, nil
}

func (s *Service) checkJob(ctx context.Context, e *entry, timing Timing) []Finding {
	var findings []Finding
	err := s.setup.withJob(e, timing, func(job instance, env Env) (err error) {
		if err = job.validate(); err == nil {
			findings, err = job.check(ctx, env)
		}
		return err
	})
	if err != nil {
		findings = append(findings, Finding{Problem: err.Error(), Remedy: "see " + configPath(e.name)})
	}
	for i := range findings {
		findings[i].Schedule = e.name
	}
	return findings
}
