package redis_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/internal/testenv"
)

func TestALockIsRenewedUntilItIsReleasedOrLost(t *testing.T) {
	t.Parallel()
	client, _ := testenv.Redis(t)
	locker := redis.NewLocker(client, 5*time.Second)
	var lost atomic.Bool
	try := func(name string, want bool) (release func()) {
		t.Helper()
		release, locked, err := locker.TryLock(t.Context(), name, func() { lost.Store(true) })
		if err != nil || locked != want {
			t.Fatalf("lock %s: got %v (%v), want %v", name, locked, err, want)
		}
		return release
	}

	releaseFirst := try("product:purge", true)
	try("product:purge", false)
	try("product:other", true)()
	expiry := func() time.Duration { return client.PExpireTime(t.Context(), "haru:lock:product:purge").Val() }
	first := expiry()
	testenv.Eventually(t, "a renewal", func() bool { return expiry() > first })

	client.FlushAll(t.Context())
	releaseSecond := try("product:purge", true)
	testenv.Eventually(t, "the first holder to learn of its loss", lost.Load)
	releaseFirst()
	try("product:purge", false)
	releaseSecond()
	try("product:purge", true)()
}
