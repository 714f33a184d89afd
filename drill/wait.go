package main

import (
	"context"
	"fmt"
	"time"
)

// pause reports whether the whole time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func await(ctx context.Context, patience time.Duration, what string, done func() bool) error {
	for began := time.Now(); !done(); {
		if time.Since(began) > patience {
			return fmt.Errorf("waited %v for %s", patience, what)
		}
		if !pause(ctx, 250*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}
