package scheduling

import (
	"context"
	"iter"
	"time"
)

// Pages walks rows in the order of a unique key, starting past after. fetch
// returns up to limit rows whose key is greater than its after, in that order:
//
//	SELECT ... WHERE id > $1 AND ... ORDER BY id LIMIT $2
//
// Unlike OFFSET, this neither skips nor repeats a row when the job, or anyone
// else, changes or deletes rows meanwhile. The walk ends with the first short
// page or error.
func Pages[Row, Key any](
	ctx context.Context, after Key, size int,
	fetch func(ctx context.Context, after Key, limit int) ([]Row, error), keyOf func(Row) Key,
) iter.Seq2[[]Row, error] {
	return func(yield func([]Row, error) bool) {
		for cursor := after; ctx.Err() == nil; {
			rows, err := fetch(ctx, cursor, size)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(rows) == 0 {
				return
			}
			cursor = keyOf(rows[len(rows)-1])
			if !yield(rows, nil) || len(rows) < size {
				return
			}
		}
		yield(nil, context.Cause(ctx))
	}
}

// Pause waits for d, or returns the cause if ctx ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
