package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/adapters/postgres"
)

const poolSize = 16

// The test binary's one PostgreSQL, and a migrated database to copy, each made on first use.
var (
	sharedServer   *localservers.Server
	sharedAdmin    = sync.OnceValues(startSharedPostgres)
	sharedTemplate = sync.OnceValue(createTemplate)
)

// Postgres returns a fresh, migrated database that is dropped after the test.
func Postgres(t testing.TB) (db *sqlx.DB, url string) {
	t.Helper()
	requireMain(t)
	must(t, sharedTemplate())
	return copyDatabase(t, "migrated")
}

// EmptyPostgres is Postgres without schema haru.
func EmptyPostgres(t testing.TB) (db *sqlx.DB, url string) {
	t.Helper()
	requireMain(t)
	return copyDatabase(t, "template0")
}

func copyDatabase(t testing.TB, template string) (*sqlx.DB, string) {
	t.Helper()
	admin, err := sharedAdmin()
	must(t, err)
	name := "test_" + strings.ToLower(rand.Text())
	_, err = admin.ExecContext(t.Context(), "CREATE DATABASE "+name+" TEMPLATE "+template)
	must(t, err)
	db, err := postgres.Open(t.Context(), databaseURL(name), poolSize)
	must(t, err)
	t.Cleanup(func() {
		// Dropping comes first, as it ends the queries that Close would wait for.
		_, err := admin.ExecContext(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)")
		if err != nil {
			t.Logf("drop the test's database: %v", err)
		}
		_ = db.Close() // its connections are gone
	})
	return db, databaseURL(name)
}

func databaseURL(name string) string {
	return strings.Replace(sharedServer.URL(), "/postgres?", "/"+name+"?", 1)
}

func startSharedPostgres() (*sqlx.DB, error) {
	var err error
	sharedServer, err = localservers.StartPostgres(context.Background(), localservers.Options{
		Dir: filepath.Join(scratch, "postgres"),
		Settings: map[string]string{
			"fsync": "off", "full_page_writes": "off", "wal_level": "minimal", "max_wal_senders": "0",
			"max_connections": "300", "shared_buffers": "64MB",
		},
	})
	if err != nil {
		return nil, err
	}
	return postgres.Open(context.Background(), sharedServer.URL(), poolSize)
}

func createTemplate() error {
	ctx := context.Background()
	admin, err := sharedAdmin()
	if err != nil {
		return err
	}
	if _, err := admin.ExecContext(ctx, "CREATE DATABASE migrated"); err != nil {
		return err
	}
	db, err := postgres.Open(ctx, databaseURL("migrated"), 1)
	if err != nil {
		return err
	}
	return errors.Join(postgres.Migrate(ctx, db), db.Close())
}

func stopSharedPostgres() {
	if sharedServer != nil {
		_ = sharedServer.Stop() // an error says that it had to be killed, and its data is not wanted
	}
}
