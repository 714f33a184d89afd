package queue_test

import (
	"context"
	"testing"
	"time"

	"github.com/haru/haru/adapters/queue"
	"github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/internal/faultproxy"
	"github.com/haru/haru/internal/testenv"
)

func TestALookAtTheArchiveSoonGivesUpOnASilentRedis(t *testing.T) {
	t.Parallel()
	_, url := testenv.Redis(t)
	link, err := faultproxy.Start(url)
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	rdb, err := redis.Open(link.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer rdb.Close()
	archive := queue.NewArchive(rdb, nil, testenv.Logger(t))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := archive.TakeBack(ctx); err != nil {
		t.Fatal(err)
	}

	link.Set(faultproxy.Fault{Silence: true})
	began := time.Now()
	if err := archive.TakeBack(ctx); err == nil || time.Since(began) > 8*time.Second {
		t.Errorf("the look ended after %v with %v", time.Since(began), err)
	}
	link.Set(faultproxy.Fault{})
	if err := archive.TakeBack(ctx); err != nil {
		t.Errorf("the next look: %v", err)
	}
}
