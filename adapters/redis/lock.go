package redis

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// Locker hands out named locks as leases that renew themselves, so that a dead holder's runs out.
type Locker struct {
	client redis.UniversalClient
	lease  time.Duration

	take, renew, free *redis.Script
}

// NewLocker returns a Locker whose locks outlive their last renewal by lease.
func NewLocker(client redis.UniversalClient, lease time.Duration) *Locker {
	return &Locker{
		client: client, lease: lease,
		// The holder's own token counts as free, because go-redis repeats a call whose reply was lost.
		take: redis.NewScript(`
			if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
			redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
			return 1`),
		renew: redis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], ARGV[2]) or 0`),
		free:  redis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`),
	}
}

// TryLock takes haru:lock:NAME if it is free, and holds it until release is called.
// If Redis forgets the lock, or cannot be reached for a whole lease, lost is called.
func (l *Locker) TryLock(ctx context.Context, name string, lost func()) (release func(), locked bool, err error) {
	keys, token := []string{"haru:lock:" + name}, rand.Text()
	// ctx does not cut a call short: that could leave a lock taken with nobody to free it.
	call := func(script *redis.Script) (bool, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.lease/4)
		defer cancel()
		return script.Run(ctx, l.client, keys, token, l.lease.Milliseconds()).Bool()
	}

	sent := time.Now()
	if locked, err = call(l.take); err != nil {
		return nil, false, fmt.Errorf("take the lock %s: %w", name, err)
	}
	if !locked {
		return nil, false, nil
	}

	lapse := time.AfterFunc(l.lease-time.Since(sent), lost)
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		defer lapse.Stop()
		for {
			select {
			case <-quit:
				return
			case <-time.After(l.lease / 5):
			}
			sent := time.Now()
			if held, err := call(l.renew); held {
				lapse.Reset(l.lease - time.Since(sent))
			} else if err == nil {
				lost()
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
		// A lock that cannot be freed runs out by itself.
		_, _ = call(l.free)
	}, true, nil
}
