package testenv

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"testing"

	"github.com/lib/pq"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/adapters/postgres"
)

// PgBouncer starts a pooler in transaction mode before the database at databaseURL, and returns the URL through it.
// It shares poolSize server connections in turn, so that reliance on session state shows.
func PgBouncer(t testing.TB, databaseURL string, poolSize int) (url string) {
	t.Helper()
	target, err := pq.NewConfig(databaseURL)
	must(t, err)
	path, err := exec.LookPath("pgbouncer")
	if err != nil {
		path = "/usr/sbin/pgbouncer" // Debian's, which is not on an ordinary user's PATH
	}
	urlOf := func(site localservers.Site) string {
		return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", target.User, target.Password, site.Addr(), target.Database)
	}
	return startProgram(t, localservers.Program{
		Path:         path,
		Unprivileged: true,
		StopSignal:   syscall.SIGQUIT,
		URL:          urlOf,
		Prepare: func(_ context.Context, site localservers.Site) ([]string, error) {
			ini := fmt.Sprintf(`[databases]
%s = host=%s port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
default_pool_size = %d
max_client_conn = 500
server_round_robin = 1
`, target.Database, target.Host, target.Port, site.Port, site.Path("users.txt"), poolSize)
			return []string{site.Path("pgbouncer.ini")}, errors.Join(
				site.WriteFile("pgbouncer.ini", ini),
				site.WriteFile("users.txt", fmt.Sprintf("%q %q\n", target.User, target.Password)))
		},
		Ready: func(ctx context.Context, site localservers.Site) error {
			db, err := postgres.Open(ctx, urlOf(site), 1)
			if err != nil {
				return err
			}
			return db.Close()
		},
	}).URL()
}

func startProgram(t testing.TB, program localservers.Program) *localservers.Server {
	t.Helper()
	server, err := localservers.Start(t.Context(), program, t.TempDir(), 0)
	must(t, err)
	t.Cleanup(server.Kill)
	return server
}
