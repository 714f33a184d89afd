package postgres_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/errgroup"

	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/internal/testenv"
)

func wantPending(t *testing.T, db *sqlx.DB, want bool) {
	t.Helper()
	if got, err := postgres.Pending(t.Context(), db); err != nil || got != want {
		t.Fatalf("Pending = %v, %v; want %v", got, err, want)
	}
}

func wantCount(t *testing.T, db *sqlx.DB, want int, query string) {
	t.Helper()
	var got int
	must(t, db.Get(&got, query))
	if got != want {
		t.Fatalf("%s = %d, want %d", query, got, want)
	}
}

func TestPodsMigrateAtOnce(t *testing.T) {
	t.Parallel()
	for name, poolSize := range map[string]int{"direct": 0, "PgBouncer": 3, "PgBouncer with one connection": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, dsn := testenv.EmptyPostgres(t)
			wantPending(t, db, true)
			wantCount(t, db, 0, `SELECT count(*) FROM pg_namespace WHERE nspname = 'haru'`)
			if poolSize > 0 {
				dsn = testenv.PgBouncer(t, dsn, poolSize)
			}
			var pools []*sqlx.DB
			for range 6 {
				pools = append(pools, open(t, dsn))
			}
			var pods errgroup.Group
			for _, pool := range pools {
				pods.Go(func() error { return postgres.Migrate(t.Context(), pool) })
			}
			must(t, pods.Wait())
			wantPending(t, db, false)
			wantCount(t, db, 0, `SELECT count(*) - count(DISTINCT version_id) FROM haru.schema_versions`)
			wantCount(t, db, 0, `SELECT count(*) FROM pg_class WHERE relnamespace = 'public'::regnamespace`)
			wantCount(t, db, 0, `SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
				WHERE locktype = 'advisory' AND datname = current_database()`)
		})
	}
}

func TestAnOlderReleaseStartsOnANewerSchema(t *testing.T) {
	t.Parallel()
	db, _ := testenv.Postgres(t)
	db.MustExec(`INSERT INTO haru.schema_versions (version_id, is_applied) VALUES (9999, true)`)
	must(t, postgres.Migrate(t.Context(), db))
	wantPending(t, db, false)
}

func TestOwningTheSchemaIsEnoughToMigrate(t *testing.T) {
	t.Parallel()
	db, dsn := testenv.EmptyPostgres(t)
	u := parse(t, dsn)
	role := "owner_" + u.Path[1:]
	db.MustExec(`CREATE ROLE ` + role + ` LOGIN PASSWORD 'p'; CREATE SCHEMA haru AUTHORIZATION ` + role)
	must(t, postgres.Migrate(t.Context(), open(t, strings.Replace(dsn, u.User.String(), role+":p", 1))))
	wantPending(t, db, false)
}

// stallMigration starts Migrate on pod and returns once it is held up, with its first file run but not yet recorded.
func stallMigration(ctx context.Context, t *testing.T, db, pod *sqlx.DB) (release func(), result <-chan error) {
	t.Helper()
	db.MustExec(`CREATE SCHEMA haru;
		CREATE TABLE haru.schema_versions (id serial, version_id bigint, is_applied boolean, tstamp timestamp DEFAULT now());
		INSERT INTO haru.schema_versions (version_id, is_applied) VALUES (0, true)`)
	blocker := db.MustBegin()
	blocker.MustExec(`LOCK haru.schema_versions IN SHARE MODE`)
	done := make(chan error, 1)
	go func() { done <- postgres.Migrate(ctx, pod) }()
	testenv.Eventually(t, "the migration to stall", func() bool { return waitsFor(t, db, "relation") })
	return func() { must(t, blocker.Rollback()) }, done
}

func TestAnInterruptedMigrationLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	db, dsn := testenv.EmptyPostgres(t)
	ctx, cancel := context.WithCancel(t.Context())
	release, result := stallMigration(ctx, t, db, open(t, dsn))
	cancel()
	if <-result == nil {
		t.Fatal("Migrate succeeded")
	}
	release()
	wantCount(t, db, 1, `SELECT count(*) FROM pg_tables WHERE schemaname = 'haru'`)
	must(t, postgres.Migrate(t.Context(), db))
	wantPending(t, db, false)
}

func TestAPodThatFallsSilentDoesNotBlockTheOthers(t *testing.T) {
	t.Parallel()
	db, dsn := testenv.EmptyPostgres(t)
	var lose atomic.Bool
	release, _ := stallMigration(t.Context(), t, db, open(t, lossyProxy(t, dsn, &lose)))
	lose.Store(true)
	release()
	must(t, postgres.Migrate(t.Context(), db))
	wantPending(t, db, false)
}
