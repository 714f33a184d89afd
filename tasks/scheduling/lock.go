package scheduling

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

var errLockBusy = errors.New("still waiting for the lock")

// locked waits for the lock, which a script or a dead worker may hold, and for Redis if it is away.
func (a *attempt) locked(ctx context.Context, name string, work func() (string, error)) (string, error) {
	lost := func() { a.cancel(fmt.Errorf("%w: the lock %s was lost", ErrInterrupted, name)) }
	var release func()
	err := awaitLock(ctx, name, func() (locked bool, err error) {
		release, locked, err = a.deps.Locker.TryLock(ctx, name, lost)
		return locked, err
	})
	if err != nil {
		return "", err
	}
	defer release()
	return work()
}

func (a *attempt) noteLock(ctx context.Context, name string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	return a.deps.Store.NoteLock(ctx, a.claim, name)
}

func awaitLock(ctx context.Context, name string, try func() (bool, error)) error {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		taken, err := try()
		if taken {
			return nil
		}
		if cause := Pause(ctx, wait+rand.N(wait)); cause != nil {
			return errors.Join(fmt.Errorf("%w %s: %w", errLockBusy, name, cause), err)
		}
	}
}
