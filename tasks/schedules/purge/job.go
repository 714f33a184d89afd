// Package purge hard-deletes rows that were soft-deleted long enough ago.
package purge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/scheduling"
)

// Settings are the job's keys in config.json.
type Settings struct {
	datajob.Source

	DeletedAtColumn string          `json:"deleted_at_column"`
	RetentionDays   int             `json:"retention_days"`
	Children        []datajob.Child `json:"children,omitempty"`
	// MaxRows is the most that one run deletes from the table; zero is no limit.
	MaxRows int64 `json:"max_rows,omitempty"`
	// LogName is the "job" of the log lines.
	LogName string `json:"log_name"`
}

// Store opens the application's tables.
type Store interface {
	// OpenExpired checks the settings against the catalog and selects the rows soft-deleted before cutoff.
	OpenExpired(ctx context.Context, settings Settings, cutoff time.Time) (Rows, error)
}

// Rows are the rows that are due.
type Rows interface {
	datajob.Rows
	// Delete removes the rows at the places, with their children. A row restored since it was found is left alone.
	Delete(ctx context.Context, tx scheduling.Querier, places []datajob.Place, dryRun bool) (datajob.Change, error)
	// Independent reports whether deleting a row changes no other.
	Independent() bool
}

// Job is the purge. It is off until enabled.
func Job() scheduling.Job[Settings] {
	return scheduling.Job[Settings]{
		Name: "purge", Domain: "product", Cron: "0 3 * * *", DryRun: true,
		Defaults: defaults, Validate: validate, Run: run,
		Check: func(ctx context.Context, env scheduling.Env, settings Settings) ([]scheduling.Finding, error) {
			return datajob.Findings(open(ctx, env, settings))
		},
		Setters: datajob.Setters(func(s *Settings) *datajob.Source { return &s.Source }),
	}
}

func defaults() Settings {
	source := datajob.DefaultSource("products", 1000)
	source.Pause = scheduling.Duration(100 * time.Millisecond)
	return Settings{Source: source, DeletedAtColumn: "deleted_at", RetentionDays: 7, LogName: "product_permanent_delete"}
}

func validate(s Settings) error {
	if s.MaxRows < 0 {
		return errors.New("max_rows is negative; leave it out for no limit")
	}
	return cmp.Or(s.Validate(), datajob.ValidDays("retention_days", s.RetentionDays))
}

func open(ctx context.Context, env scheduling.Env, settings Settings) (Rows, error) {
	store, err := scheduling.Port[Store](env)
	if err != nil {
		return nil, err
	}
	return scheduling.CallDatabase(ctx, scheduling.LeaseTime, func(ctx context.Context) (Rows, error) {
		return store.OpenExpired(ctx, settings, datajob.DaysBefore(env.Now(), settings.RetentionDays))
	})
}

func run(ctx context.Context, run *scheduling.Run, settings Settings) (string, error) {
	log := journal{run: run, settings: settings}
	log.started()
	err := deleteExpired(ctx, log)
	totals, unreadable := datajob.SavedTotals(run)
	err = log.ended(ctx, totals, cmp.Or(err, unreadable))

	result := fmt.Sprintf("%s %d rows from %s in %d batches",
		datajob.Tense(run, "deleted", "would delete"), totals.Rows, settings.Table, totals.Batches)
	if held := totals.Held.Total(); held > 0 {
		result += fmt.Sprintf("; %d skipped (%s)", held, totals.Held.String())
	}
	if totals.Capped || run.DryRun && settings.MaxRows > 0 && totals.Rows > settings.MaxRows {
		result += fmt.Sprintf("; max_rows leaves all beyond %d to later runs", settings.MaxRows)
	}
	return result, err
}

func deleteExpired(ctx context.Context, log journal) error {
	run, settings := log.run, log.settings
	rows, err := open(ctx, run.Env, settings)
	if err != nil {
		return datajob.Refuse(err)
	}
	return datajob.Walk{
		Rows: rows, Source: settings.Source, Counter: "deleted", MaxRows: settings.MaxRows,
		Step: func(ctx context.Context, batch *scheduling.Batch, places []datajob.Place) (datajob.Change, error) {
			return rows.Delete(ctx, batch, places, run.DryRun)
		},
		After: log.batch, Independent: rows.Independent(),
	}.Run(ctx, run)
}
