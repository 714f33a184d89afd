package jobtx_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/adapters/postgres/jobtx"
	"github.com/haru/haru/internal/faultproxy"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/scheduling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func throughProxy(t *testing.T, url string) (*sql.DB, *faultproxy.Proxy) {
	t.Helper()
	proxy, err := faultproxy.Start(url)
	must(t, err)
	t.Cleanup(proxy.Close)
	db, err := postgres.Open(t.Context(), proxy.URL(), 8)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db.DB, proxy
}

func TestSilenceEndsATransaction(t *testing.T) {
	t.Parallel()
	_, url := testenv.EmptyPostgres(t)
	// Each case waits for a lease, so they run together whatever -parallel says.
	var cases errgroup.Group
	for _, silentAt := range []string{"begin", "statement", "commit"} {
		db, proxy := throughProxy(t, url)
		reach := func(step string) { proxy.Set(faultproxy.Fault{Silence: step == silentAt}) }
		cases.Go(func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 3*scheduling.LeaseTime)
			defer cancel()
			reach("begin")
			err := jobtx.Run(ctx, db, scheduling.BatchOptions{StatementTimeout: time.Second}, func(ctx context.Context, tx scheduling.Querier) (string, error) {
				reach("statement")
				_, err := tx.ExecContext(ctx, `SELECT`)
				reach("commit")
				return "COMMIT", err
			})
			if !errors.Is(err, scheduling.ErrDisconnected) || ctx.Err() != nil {
				t.Errorf("silence at %s: got %v, and the context has %v", silentAt, err, ctx.Err())
			}
			return nil
		})
	}
	must(t, cases.Wait())
}

func TestDeadPooledConnectionsArePassedOver(t *testing.T) {
	t.Parallel()
	_, url := testenv.EmptyPostgres(t)
	db, proxy := throughProxy(t, url)
	var conns []*sql.Conn
	for range 8 {
		conn, err := db.Conn(t.Context())
		must(t, err)
		conns = append(conns, conn)
	}
	for _, conn := range conns {
		must(t, conn.Close())
	}
	run := func() error {
		proxy.Cut()
		return jobtx.Run(t.Context(), db, scheduling.BatchOptions{}, func(context.Context, scheduling.Querier) (string, error) { return "COMMIT", nil })
	}
	must(t, run())

	proxy.Set(faultproxy.Fault{Refuse: true})
	if err := run(); !errors.Is(err, scheduling.ErrDisconnected) {
		t.Errorf("with the server away: got %v", err)
	}
}
