// Package postgres connects to PostgreSQL and keeps schema haru up to date.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

const (
	connectTimeout = 10 * time.Second
	// Connections are renewed so that they follow a failover or a changed DNS record.
	connLifetime = 30 * time.Minute
	connIdleTime = 5 * time.Minute
)

// ErrInvalidURL means that trying again cannot help.
var ErrInvalidURL = errors.New("invalid PostgreSQL URL")

// Open returns a pool of up to maxConns connections, having checked that one works.
// dsn is a URL or key=value pairs, as for libpq.
func Open(ctx context.Context, dsn string, maxConns int) (*sqlx.DB, error) {
	cfg, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	// Parse and execute then travel together, which saves a round trip and is what PgBouncer needs.
	cfg.BinaryParameters = true
	// lib/pq's default is require, libpq's is prefer.
	cfg.SSLMode = cmp.Or(cfg.SSLMode, pq.SSLModePrefer)
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, connectTimeout)
	cfg.ApplicationName = cmp.Or(cfg.ApplicationName, "haru")

	db := sqlx.NewDb(sql.OpenDB(connector{cfg}), "postgres")
	db.SetMaxOpenConns(maxConns)
	db.SetMaxIdleConns(maxConns)
	db.SetConnMaxLifetime(connLifetime)
	db.SetConnMaxIdleTime(connIdleTime)
	if err := db.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to PostgreSQL at %s:%d: %w", cfg.Host, cfg.Port, err), db.Close())
	}
	return db, nil
}

func parseDSN(dsn string) (pq.Config, error) {
	malformed := fmt.Errorf("%w: write postgres://user:password@host:5432/database, "+
		"with special characters in the password percent-encoded, or key=value pairs", ErrInvalidURL)
	if strings.TrimSpace(dsn) == "" || isMisreadURL(dsn) {
		return pq.Config{}, malformed
	}
	cfg, err := pq.NewConfig(dsn)
	switch {
	case err == nil:
		return cfg, nil
	case strings.HasPrefix(err.Error(), "pq: "):
		// These are about one option. The syntax errors quote the input, password and all.
		return pq.Config{}, fmt.Errorf("%w: %w", ErrInvalidURL, err)
	default:
		return pq.Config{}, malformed
	}
}

// isMisreadURL spots what would parse, but put a password where later errors show it:
// another scheme, which passes for a key, or a bare / ? or # in the password.
func isMisreadURL(dsn string) bool {
	scheme, _, found := strings.Cut(dsn, "://")
	if !found || strings.Contains(scheme, "=") {
		return false
	}
	u, err := url.Parse(dsn)
	if err != nil || (scheme != "postgres" && scheme != "postgresql") {
		return true
	}
	firstOption, _, _ := strings.Cut(u.RawQuery, "=")
	return strings.Contains(u.EscapedPath()+firstOption+u.Fragment, "@")
}
