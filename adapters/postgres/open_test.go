package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dsn string) *sqlx.DB {
	t.Helper()
	db, err := postgres.Open(t.Context(), dsn, 1)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func parse(t *testing.T, dsn string) *url.URL {
	t.Helper()
	u, err := url.Parse(dsn)
	must(t, err)
	return u
}

func TestOpenTakesWhatLibpqTakes(t *testing.T) {
	t.Parallel()
	_, dsn := testenv.EmptyPostgres(t)
	u := parse(t, dsn)
	password, _ := u.User.Password()
	withoutMode, _, _ := strings.Cut(dsn, "?")
	for _, dsn := range []string{
		withoutMode, // prefer, and this server has no TLS
		fmt.Sprintf("host=127.0.0.1 port=%s user=haru password=%s dbname=%s", u.Port(), password, u.Path[1:]),
		dsn + "&binary_parameters=no",
	} {
		// Only in binary form do these four bytes make an integer.
		var n int
		if err := open(t, dsn).Get(&n, `SELECT $1::int4`, []byte{0, 0, 0, 7}); n != 7 {
			t.Errorf("got %d, %v", n, err)
		}
	}
	if _, err := postgres.Open(t.Context(), withoutMode+"?sslmode=require", 1); err == nil {
		t.Error("sslmode=require connected without TLS")
	}
}

func TestOpenNeverShowsThePassword(t *testing.T) {
	t.Parallel()
	_, dsn := testenv.EmptyPostgres(t)
	host := parse(t, dsn).Host
	for dsn, invalid := range map[string]bool{
		"":                                         true,
		"postgres://u:s3cret%zz@" + host:           true,
		"postgres://u:1/s3cret@" + host:            true,
		"postgres://u:1?s3cret@" + host:            true,
		"postgres://u:1#s3cret@" + host:            true,
		"pg://u:s3cret@" + host + "?a=b":           true,
		"u:s3cret@" + host:                         true,
		"password=two s3cret":                      true,
		"password=s3cret sslmode=on":               true,
		"postgres://haru:s3cret@" + host + "/haru": false,
	} {
		_, err := postgres.Open(t.Context(), dsn, 1)
		if err == nil || strings.Contains(err.Error(), "s3cret") || errors.Is(err, postgres.ErrInvalidURL) != invalid {
			t.Errorf("Open(%q) = %v", dsn, err)
		}
	}
}

// lossyProxy returns a URL for dsn's database whose replies are dropped while lose is set.
func lossyProxy(t *testing.T, dsn string, lose *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	target := parse(t, dsn).Host
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				server, err := net.Dial("tcp", target)
				if err != nil {
					return
				}
				defer server.Close()
				go func() { _, _ = io.Copy(lossyWriter{client, lose}, server) }()
				_, _ = io.Copy(server, client)
			}()
		}
	}()
	return strings.Replace(dsn, target, listener.Addr().String(), 1)
}

type lossyWriter struct {
	to   io.Writer
	lose *atomic.Bool
}

func (w lossyWriter) Write(p []byte) (int, error) {
	if w.lose.Load() {
		return len(p), nil
	}
	return w.to.Write(p)
}

func TestACancelledCallEndsThoughRepliesAreLost(t *testing.T) {
	t.Parallel()
	_, dsn := testenv.EmptyPostgres(t)
	calls := map[string]func(ctx context.Context, db *sqlx.DB, loseReplies func()) error{
		"query": func(ctx context.Context, db *sqlx.DB, loseReplies func()) error {
			loseReplies()
			return db.GetContext(ctx, new(int), `SELECT $1::int`, 1)
		},
		"begin": func(ctx context.Context, db *sqlx.DB, loseReplies func()) error {
			loseReplies()
			_, err := db.BeginTx(ctx, nil)
			return err
		},
		"commit": func(ctx context.Context, db *sqlx.DB, loseReplies func()) error {
			tx, err := db.BeginTx(ctx, nil)
			if err != nil {
				return nil
			}
			loseReplies()
			return tx.Commit()
		},
		"handshake": func(ctx context.Context, db *sqlx.DB, loseReplies func()) error {
			db.SetMaxIdleConns(0)
			loseReplies()
			return db.PingContext(ctx)
		},
	}
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var lose atomic.Bool
			db := open(t, lossyProxy(t, dsn, &lose)+"&connect_timeout=3600")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			result := make(chan error, 1)
			go func() {
				result <- call(ctx, db, func() {
					lose.Store(true)
					time.AfterFunc(100*time.Millisecond, cancel)
				})
			}()
			testenv.Eventually(t, "the call to end", func() bool { return len(result) > 0 })
			if <-result == nil {
				t.Fatal("the call did not fail")
			}
			lose.Store(false)
			must(t, db.PingContext(t.Context()))
		})
	}
}

func TestCancellingStopsTheQueryOnTheServer(t *testing.T) {
	t.Parallel()
	db, _ := testenv.EmptyPostgres(t)
	sleeping := func() bool { return waitsFor(t, db, "PgSleep") }
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = db.ExecContext(ctx, `SELECT pg_sleep(600)`) }()
	testenv.Eventually(t, "the query to start", sleeping)
	cancel()
	testenv.Eventually(t, "the query to stop", func() bool { return !sleeping() })
}

func waitsFor(t *testing.T, db *sqlx.DB, event string) (found bool) {
	t.Helper()
	must(t, db.Get(&found, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = $1)`, event))
	return found
}
