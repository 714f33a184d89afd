package testenv_test

import (
	"testing"
	"time"

	"github.com/haru/haru/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestEachDatabaseIsMigratedAndSeparate(t *testing.T) {
	for range 3 {
		db, _ := testenv.Postgres(t)
		if _, err := db.Exec(`CREATE TABLE haru.only_once ()`); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEachRedisIsSeparate(t *testing.T) {
	for range 2 {
		client, _ := testenv.Redis(t)
		if n, err := client.Incr(t.Context(), "n").Result(); n != 1 {
			t.Fatalf("INCR = %d, %v", n, err)
		}
	}
}

func TestClockRunsOnFromWhereItIsSet(t *testing.T) {
	clock := testenv.NewClock(time.Now())
	at := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	clock.Set(at)
	testenv.Eventually(t, "the clock to move", func() bool { return clock.Now().After(at) })
	if now := clock.Now(); now.Sub(at) > time.Hour {
		t.Fatalf("Now() = %s", now)
	}
}
