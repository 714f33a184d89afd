package datajob

import (
	"errors"
	"maps"
	"slices"

	"github.com/haru/haru/tasks/scheduling"
)

// Refuse makes an error in the settings final, since another attempt would meet it again.
func Refuse(err error) error {
	if errors.Is(err, ErrSettings) {
		return scheduling.Permanent(err)
	}
	return err
}

// Findings turns the result of opening a job's rows into what `haru doctor` shows.
func Findings(rows Rows, err error) ([]scheduling.Finding, error) {
	if errors.Is(err, ErrSettings) {
		return []scheduling.Finding{{Problem: err.Error(), Remedy: "change the schedule's config.json or the table"}}, nil
	} else if err != nil {
		return nil, err
	}
	var findings []scheduling.Finding
	for _, note := range rows.Notes() {
		if note.Remedy != "" {
			findings = append(findings, scheduling.Finding{Problem: note.Text, Remedy: note.Remedy, Warning: true})
		}
	}
	return findings, nil
}

func reportNotes(run *scheduling.Run, notes []Note) {
	for _, note := range notes {
		if note.Remedy == "" {
			run.Report("%s", note.Text)
		} else {
			run.Report("%s: %s", note.Text, note.Remedy)
		}
	}
}

func reportChange(run *scheduling.Run, change Change) {
	each := func(tally Tally, format string) {
		for _, name := range slices.Sorted(maps.Keys(tally)) {
			run.Report(format, tally[name], name)
		}
	}
	each(change.Children, "%d related rows "+Tense(run, "deleted", "would be deleted")+" from %s")
	each(change.Detached, "%d rows of %s would lose their reference")
	each(change.Held, "%d rows "+Tense(run, "skipped", "would be skipped")+": %s")
	for reason, rows := range change.Held {
		if !run.DryRun {
			run.Log.Warn("rows were skipped", "rows", rows, "reason", reason)
		}
	}
}

// Tense picks the wording for a real run or a dry one.
func Tense(run *scheduling.Run, done, would string) string {
	if run.DryRun {
		return would
	}
	return done
}
