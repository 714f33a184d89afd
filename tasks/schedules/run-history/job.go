// Package runhistory is the job that prunes the history of runs and the audit trail.
package runhistory

import (
	"context"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

const batchSize = 1000

// Settings are the job's keys in config.json.
type Settings struct {
	RetentionDays int `json:"retention_days"`
	// MaxRuns is per schedule, so that a minutely one cannot swell the history.
	MaxRuns            int `json:"max_runs"`
	AuditRetentionDays int `json:"audit_retention_days"`
}

// History is the storage that the job prunes.
type History interface {
	// RunHistories lists, in order, the IDs of schedules that have runs.
	RunHistories(ctx context.Context, after string, limit int) ([]string, error)
	// PruneRuns deletes finished runs that ended before cutoff or are not among the newest keep.
	PruneRuns(ctx context.Context, tx scheduling.Querier, scheduleID string, cutoff time.Time, keep, limit int) (int64, error)
	PruneAudit(ctx context.Context, tx scheduling.Querier, cutoff time.Time, limit int) (int64, error)
}

// Job returns the plug-in.
func Job() scheduling.Job[Settings] {
	return scheduling.Job[Settings]{
		Name: "run-history", Domain: "haru", Cron: "10 4 * * *", Enabled: true,
		Defaults: func() Settings { return Settings{RetentionDays: 90, MaxRuns: 5000, AuditRetentionDays: 365} },
		Validate: validate,
		Run:      prune,
	}
}

func validate(s Settings) error {
	const century = 36500
	switch {
	case s.RetentionDays < 1 || s.RetentionDays > century:
		return fmt.Errorf("retention_days is %d; write a number from 1 to %d", s.RetentionDays, century)
	case s.AuditRetentionDays < 1 || s.AuditRetentionDays > century:
		return fmt.Errorf("audit_retention_days is %d; write a number from 1 to %d", s.AuditRetentionDays, century)
	case s.MaxRuns < 1:
		return fmt.Errorf("max_runs is %d; write a number from 1 up", s.MaxRuns)
	}
	return nil
}

func prune(ctx context.Context, run *scheduling.Run, s Settings) (string, error) {
	history, err := scheduling.Port[History](run.Env)
	if err != nil {
		return "", err
	}
	now := run.Now()
	for ids, err := range scheduling.Pages(ctx, "", batchSize, history.RunHistories, func(id string) string { return id }) {
		if err != nil {
			return "", err
		}
		for _, id := range ids {
			err := deleteAll(ctx, run, "runs", func(ctx context.Context, tx scheduling.Querier) (int64, error) {
				return history.PruneRuns(ctx, tx, id, now.AddDate(0, 0, -s.RetentionDays), s.MaxRuns, batchSize)
			})
			if err != nil {
				return "", err
			}
		}
	}
	err = deleteAll(ctx, run, "audit_records", func(ctx context.Context, tx scheduling.Querier) (int64, error) {
		return history.PruneAudit(ctx, tx, now.AddDate(0, 0, -s.AuditRetentionDays), batchSize)
	})
	return fmt.Sprintf("deleted %d runs and %d audit records", run.Counter("runs"), run.Counter("audit_records")), err
}

func deleteAll(ctx context.Context, run *scheduling.Run, counter string, deleteSome func(context.Context, scheduling.Querier) (int64, error)) error {
	for deleted := int64(batchSize); deleted == batchSize; {
		err := run.Batch(ctx, scheduling.BatchOptions{}, func(ctx context.Context, batch *scheduling.Batch) (err error) {
			deleted, err = deleteSome(ctx, batch)
			batch.Add(counter, deleted)
			return err
		})
		if err != nil {
			return fmt.Errorf("prune %s: %w", counter, err)
		}
	}
	return nil
}
