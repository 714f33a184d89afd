package runstore_test

import (
	"testing"
	"time"

	"github.com/haru/haru/adapters/postgres/runstore"
	"github.com/haru/haru/internal/testenv"
)

// The rest of the store is tested through package scheduling.
func TestMain(m *testing.M) { testenv.Main(m) }

func TestTheClockIsTheDatabasesAndOutlivesIt(t *testing.T) {
	db, _ := testenv.Postgres(t)
	db.SetMaxOpenConns(1)
	db.MustExec(`CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT now() + interval '3 hours' $$;
		SET search_path = public, pg_catalog`)
	now, err := runstore.FollowClock(t.Context(), db.DB)
	if err != nil {
		t.Fatal(err)
	}
	first := now()
	if ahead := time.Until(first).Round(time.Hour); ahead != 3*time.Hour {
		t.Errorf("the clock is %v ahead, want 3h", ahead)
	}
	db.Close()
	testenv.Eventually(t, "the clock to run on", func() bool { return now().After(first) })
}
