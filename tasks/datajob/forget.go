package datajob

import (
	"context"

	"github.com/haru/haru/tasks/scheduling"
)

// Memory is haru's own state about a table's accounts.
type Memory interface {
	// Forget drops, from one page of the state past the key after, what is about
	// accounts that are gone or have come back. It returns the page's last key, or nil at the end.
	Forget(ctx context.Context, tx scheduling.Querier, after *string) (last *string, err error)
}

// ForgetOutdated goes through all of the state.
func ForgetOutdated(ctx context.Context, run *scheduling.Run, source Source, memory Memory) error {
	if run.DryRun {
		return nil
	}
	for after := (*string)(nil); ; {
		err := run.Batch(ctx, source.BatchOptions(), func(ctx context.Context, batch *scheduling.Batch) (err error) {
			after, err = memory.Forget(ctx, batch, after)
			return err
		})
		if err != nil || after == nil {
			return err
		}
	}
}
