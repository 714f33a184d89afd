// Package mailhistory clears the content of finished mail, and later its rows.
package mailhistory

import (
	"context"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

const (
	batchSize = 2000
	// statementTimeout leaves time for a batch of mails with large attachments.
	statementTimeout = time.Minute
)

// Settings are the job's keys in config.json. Both count from when a mail finished.
type Settings struct {
	ContentDays int `json:"content_days"`
	// RowDays is also how long a key blocks repeats.
	RowDays int `json:"row_days"`
}

// History is the storage that the job needs. Neither method touches waiting or unknown mail.
type History interface {
	ClearContent(ctx context.Context, tx scheduling.Querier, cutoff time.Time, limit int) (cleared int, more bool, err error)
	DeleteFinished(ctx context.Context, tx scheduling.Querier, cutoff time.Time, limit int) (deleted int, more bool, err error)
}

// Job is on by default, since it changes only haru's own tables.
func Job() scheduling.Job[Settings] {
	return scheduling.Job[Settings]{
		Name: "mail-history", Domain: "haru", Cron: "20 4 * * *", Enabled: true,
		Defaults: func() Settings { return Settings{ContentDays: 30, RowDays: 365} },
		Validate: validate,
		Run:      run,
	}
}

func validate(s Settings) error {
	const leastRowDays, mostDays = 7, 36500
	switch {
	case s.ContentDays < 1 || s.ContentDays > s.RowDays:
		return fmt.Errorf("content_days is %d; it must be from 1 to row_days (%d)", s.ContentDays, s.RowDays)
	case s.RowDays < leastRowDays || s.RowDays > mostDays:
		return fmt.Errorf("row_days is %d; it must be from %d to %d, because keys and bounces need the rows", s.RowDays, leastRowDays, mostDays)
	}
	return nil
}

func run(ctx context.Context, run *scheduling.Run, s Settings) (string, error) {
	history, err := scheduling.Port[History](run.Env)
	if err != nil {
		return "", err
	}
	// Deleting first spares the clearing of rows that are about to go.
	err = prune(ctx, run, "deleted", s.RowDays, history.DeleteFinished)
	if err == nil {
		err = prune(ctx, run, "cleared", s.ContentDays, history.ClearContent)
	}
	return fmt.Sprintf("cleared the content of %d mails and deleted %d", run.Counter("cleared"), run.Counter("deleted")), err
}

type step func(ctx context.Context, tx scheduling.Querier, cutoff time.Time, limit int) (n int, more bool, err error)

func prune(ctx context.Context, run *scheduling.Run, counter string, days int, next step) error {
	cutoff := run.Now().AddDate(0, 0, -days)
	for more := true; more; {
		err := run.Batch(ctx, scheduling.BatchOptions{StatementTimeout: statementTimeout}, func(ctx context.Context, batch *scheduling.Batch) (err error) {
			var n int
			n, more, err = next(ctx, batch, cutoff, batchSize)
			batch.Add(counter, int64(n))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
