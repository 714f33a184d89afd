package postgres

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"
)

//go:embed migrations
var embedded embed.FS

const versionTable = "haru.schema_versions"

// Migrate creates schema haru and applies the migrations that it lacks, all or none.
// Any number of processes may call it at once. A schema from a later release is left alone.
func Migrate(ctx context.Context, db *sqlx.DB) error {
	// The usual start takes no lock and needs no right to create anything.
	if pending, err := Pending(ctx, db); err != nil || !pending {
		return err
	}
	lock := transactionLock{interrupted: ctx.Err}
	if err := createVersionTable(ctx, db, lock); err != nil {
		return fmt.Errorf("create schema haru: %w", err)
	}
	// IsolateDDL keeps goose from opening transactions of its own inside the lock's.
	provider, err := newProvider(db, goose.WithSessionLocker(lock), goose.WithIsolateDDL(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate schema haru: %w", err)
	}
	return nil
}

// Pending says whether the database lacks a migration that this release needs. It changes nothing.
func Pending(ctx context.Context, db *sqlx.DB) (bool, error) {
	var missing bool
	if err := db.GetContext(ctx, &missing, `SELECT to_regclass($1) IS NULL`, versionTable); err != nil {
		return false, fmt.Errorf("look for schema haru: %w", err)
	}
	if missing {
		return true, nil
	}
	provider, err := newProvider(db)
	if err != nil {
		return false, err
	}
	pending, err := provider.HasPending(ctx)
	if err != nil {
		return false, fmt.Errorf("read %s: %w", versionTable, err)
	}
	return pending, nil
}

// createVersionTable does under the lock what goose would do before taking it.
func createVersionTable(ctx context.Context, db *sqlx.DB, lock transactionLock) (err error) {
	store, err := database.NewStore(database.DialectPostgres, versionTable)
	if err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := lock.SessionLock(ctx, conn); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.SessionUnlock(ctx, conn)) }()

	// Not IF NOT EXISTS, which asks for the right to create schemas even when this one is there.
	var hasSchema, hasTable bool
	err = conn.QueryRowContext(ctx, `
		SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'haru'),
		       EXISTS (SELECT FROM pg_tables WHERE schemaname || '.' || tablename = $1)`, versionTable).Scan(&hasSchema, &hasTable)
	if err != nil || hasTable {
		return err
	}
	if !hasSchema {
		if _, err := conn.ExecContext(ctx, `CREATE SCHEMA haru`); err != nil {
			return err
		}
	}
	if err := store.CreateVersionTable(ctx, conn); err != nil {
		return err
	}
	return store.Insert(ctx, conn, database.InsertRequest{Version: 0})
}

func newProvider(db *sqlx.DB, opts ...goose.ProviderOption) (*goose.Provider, error) {
	files, err := fs.Sub(embedded, "migrations")
	if err != nil {
		return nil, err
	}
	opts = append(opts, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	return goose.NewProvider(goose.DialectPostgres, db.DB, files, opts...)
}

// transactionLock wraps goose's whole run in one transaction that holds an advisory lock. Unlike a
// session lock, that works behind PgBouncer. The server lets go when the holder dies, or has been
// silent for ten seconds.
type transactionLock struct {
	// interrupted is the caller's ctx.Err, which goose hides from SessionUnlock.
	interrupted func() error
}

func (transactionLock) SessionLock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, `
		BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = '10s';
		SET LOCAL statement_timeout = 0;
		SELECT pg_advisory_xact_lock(hashtextextended('haru.migrate', 0))`)
	if err != nil {
		_ = endTransaction(ctx, conn, "ROLLBACK") // fails only on a broken connection, which the pool drops
	}
	return err
}

func (l transactionLock) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	if l.interrupted() != nil {
		// goose may have stopped between two statements of a file.
		_ = endTransaction(ctx, conn, "ROLLBACK")
		return l.interrupted()
	}
	return endTransaction(ctx, conn, "COMMIT") // after a failed statement, this rolls back
}

func endTransaction(ctx context.Context, conn *sql.Conn, statement string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	_, err := conn.ExecContext(ctx, statement)
	return err
}
