package datajob

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/haru/haru/tasks/scheduling"
)

// turnTime is how long a batch holds its rows while it waits for the one before it to commit.
const turnTime = time.Second

// flight is a batch under way. Once done, err is the first error of this batch and all before it.
type flight struct {
	done chan struct{}
	err  error
}

func (f *flight) wait() error {
	<-f.done
	return f.err
}

// overlap keeps two batches under way, so that one works while the other waits for the disk.
// They commit in order, which keeps the checkpoint and the totals exact. It returns
// at the first batch that is not full or is slow, and leaves the rest to the plain walk.
func (w *walker) overlap(ctx context.Context) error {
	lap, newer := w.saved, &flight{done: make(chan struct{})}
	close(newer.done)
	var scanErr error
	for older := newer; older.wait() == nil; {
		if scanErr = w.gather(ctx, lap, w.size); scanErr != nil || len(w.ahead.Places) <= w.size {
			break
		}
		older, newer = newer, w.launch(ctx, newer, w.ahead.Places[:w.size], w.ahead.Places[w.size])
		w.ahead.Places = w.ahead.Places[w.size:]
	}
	err := newer.wait()
	if errors.Is(err, ErrTimeout) {
		w.ahead, err = Stretch{Next: w.saved.At}, nil
	}
	return cmp.Or(err, scanErr)
}

// launch returns when the batch has its connection. If the next batch could take the
// pool's last one first, each would wait for the other.
func (w *walker) launch(ctx context.Context, before *flight, places []Place, goOnAt Place) *flight {
	f, begun := &flight{done: make(chan struct{})}, make(chan struct{})
	go func() {
		defer close(f.done)
		var change Change
		var next progress
		err := w.run.Batch(ctx, w.Source.BatchOptions(), func(ctx context.Context, batch *scheduling.Batch) (err error) {
			close(begun)
			if change, err = w.Step(ctx, batch, places); err != nil {
				return err
			}
			select {
			case <-before.done:
			case <-time.After(turnTime):
				return ErrTimeout
			}
			next = w.saved.with(change)
			next.At = goOnAt
			w.record(batch, change, next)
			return before.err
		})
		if f.err = cmp.Or(before.wait(), err); f.err == nil {
			w.saved = next
			f.err = w.between(ctx, change)
		}
	}()
	select {
	case <-begun:
	case <-f.done:
	}
	return f
}
