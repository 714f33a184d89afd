package datajob

import "context"

// reader scans one stretch ahead, so that the search overlaps with the batches' commits.
type reader struct {
	rows Rows
	// pending answers for the stretch at from; it is nil when no scan is under way.
	pending chan scanned
	from    Place
	cancel  context.CancelFunc
}

type scanned struct {
	stretch Stretch
	err     error
}

func (r *reader) scan(ctx context.Context, from Place) (Stretch, error) {
	if r.pending == nil || r.from != from {
		r.stop()
		r.start(ctx, from)
	}
	result := <-r.pending
	r.cancel()
	r.pending = nil
	if result.err == nil && !result.stretch.End {
		r.start(ctx, result.stretch.Next)
	}
	return result.stretch, result.err
}

func (r *reader) start(ctx context.Context, from Place) {
	pending := make(chan scanned, 1)
	ctx, r.cancel = context.WithCancel(ctx)
	r.pending, r.from = pending, from
	go func() {
		stretch, err := r.rows.Scan(ctx, from)
		pending <- scanned{stretch, err}
	}()
}

// stop drops the scan that is under way, and waits for it.
func (r *reader) stop() {
	if r.pending != nil {
		r.cancel()
		<-r.pending
		r.pending = nil
	}
}
