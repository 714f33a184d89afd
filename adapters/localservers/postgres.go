package localservers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lib/pq"
)

// StartPostgres runs a PostgreSQL, creating its cluster the first time. The URL is a superuser's.
func StartPostgres(ctx context.Context, opts Options) (*Server, error) {
	bin, err := findPostgres(opts.Dir)
	if err != nil {
		return nil, err
	}
	return Start(ctx, Program{
		Path:         filepath.Join(bin, "postgres"),
		Unprivileged: true,
		StopSignal:   syscall.SIGINT, // SIGTERM would wait for the clients to leave
		Prepare: func(ctx context.Context, site Site) ([]string, error) {
			if err := ensureCluster(ctx, site, bin, opts.Settings["fsync"] != "off"); err != nil {
				return nil, err
			}
			// We hold the folder's lock, so this is left from a crash, and its pid may be somebody else's by now.
			return postgresArgs(site, opts.Settings), os.RemoveAll(filepath.Join(site.Dir, "data", "postmaster.pid"))
		},
		Ready: pingPostgres,
		URL:   postgresURL,
	}, opts.Dir, opts.Port)
}

func postgresURL(site Site) string {
	return "postgres://haru:" + site.Password + "@" + site.Addr() + "/postgres?sslmode=disable"
}

func postgresArgs(site Site, extra map[string]string) []string {
	settings := map[string]string{
		"listen_addresses":        "127.0.0.1",
		"port":                    fmt.Sprint(site.Port),
		"unix_socket_directories": "",
	}
	maps.Copy(settings, extra)
	args := []string{"-D", site.Path("data")}
	for name, value := range settings {
		args = append(args, "-c", name+"="+value)
	}
	return args
}

// ensureCluster builds the cluster under another name, so that an interrupted initdb leaves nothing that looks usable.
func ensureCluster(ctx context.Context, site Site, bin string, durable bool) error {
	data, draft := filepath.Join(site.Dir, "data"), filepath.Join(site.Dir, "data.new")
	if _, err := os.Stat(data); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	args := []string{
		"--pgdata", site.Path("data.new"), "--username", "haru", "--pwfile", site.Path(passwordFile),
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C",
	}
	if !durable {
		args = append(args, "--no-sync")
	}
	if out, err := site.command(ctx, filepath.Join(bin, "initdb"), syscall.SIGTERM, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("initdb in %s: %w\n%s", site.Dir, err, out)
	}
	return os.Rename(draft, data)
}

func pingPostgres(ctx context.Context, site Site) error {
	connector, err := pq.NewConnector(postgresURL(site) + "&connect_timeout=5")
	if err != nil {
		return err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return err
	}
	return conn.Close()
}

// findPostgres returns the folder of the server's programs. Data can only be read by the major
// version that wrote it, so that one comes first, then PATH, then the newest.
func findPostgres(dir string) (string, error) {
	version, _ := os.ReadFile(filepath.Join(dir, "data", "PG_VERSION")) // absent before the first start
	var candidates []string
	if major := strings.TrimSpace(string(version)); major != "" {
		candidates = installedInitdbs(major)
	}
	if onPath, err := exec.LookPath("initdb"); err == nil {
		candidates = append(candidates, onPath)
	}
	for _, initdb := range append(candidates, installedInitdbs("[1-9][0-9]")...) {
		resolved, err := filepath.EvalSymlinks(initdb)
		if err != nil {
			continue
		}
		// Homebrew's libpq has an initdb but no server.
		if _, err := os.Stat(filepath.Join(filepath.Dir(resolved), "postgres")); err == nil {
			return filepath.Dir(resolved), nil
		}
	}
	return "", errors.New("found no PostgreSQL server; install version 14 or later (apt install postgresql, or brew install postgresql@17), or put its bin folder on PATH")
}

// installedInitdbs looks where package managers keep PostgreSQL off PATH. major is a glob.
func installedInitdbs(major string) []string {
	var found []string
	for _, prefix := range []string{
		"/usr/lib/postgresql/", "/usr/pgsql-",
		"/opt/homebrew/opt/postgresql@", "/usr/local/opt/postgresql@", "/home/linuxbrew/.linuxbrew/opt/postgresql@",
	} {
		matches, _ := filepath.Glob(prefix + major + "/bin/initdb") // a malformed version matches nothing
		slices.Reverse(matches)
		found = append(found, matches...)
	}
	return found
}
