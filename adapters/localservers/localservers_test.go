package localservers_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/internal/testenv"
)

type starter func(context.Context, localservers.Options) (*localservers.Server, error)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, starter starter, opts localservers.Options) *localservers.Server {
	t.Helper()
	server, err := starter(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	return server
}

func query(t *testing.T, url, statement string) (value string) {
	t.Helper()
	db, err := postgres.Open(t.Context(), url, 1)
	must(t, err)
	defer db.Close()
	must(t, db.Get(&value, statement))
	return value
}

func TestPostgresKeepsDataThroughACrashAndANewConfiguration(t *testing.T) {
	t.Parallel()
	closed := filepath.Join(t.TempDir(), "closed 폴더")
	must(t, os.Mkdir(closed, 0o700))
	opts := localservers.Options{Dir: filepath.Join(closed, "pg"), Settings: map[string]string{"fsync": "off"}}
	server := start(t, localservers.StartPostgres, opts)
	url := server.URL()
	query(t, url, `CREATE TABLE notes AS SELECT '하루' AS note; SELECT 'done'`)
	if _, err := postgres.Open(t.Context(), strings.Replace(url, server.Password(), "wrong", 1), 1); err == nil {
		t.Error("a wrong password got in")
	}

	server.Kill()
	// After a reboot the pid on file can belong to any live process.
	must(t, os.WriteFile(filepath.Join(opts.Dir, "data", "postmaster.pid"), []byte("garbage\n"), 0o600))
	must(t, server.Restart(t.Context()))
	if got := query(t, url, `SELECT note || length(note) FROM notes`); got != "하루2" {
		t.Errorf("after the crash: %q", got)
	}

	must(t, server.Stop())
	opts.Port, opts.Settings["work_mem"] = server.Port(), "7MB"
	start(t, localservers.StartPostgres, opts)
	if got := query(t, url, `SHOW work_mem`); got != "7MB" {
		t.Errorf("work_mem = %s", got)
	}
}

func TestRedisKeepsDataThroughACrash(t *testing.T) {
	t.Parallel()
	server := start(t, localservers.StartRedis, localservers.Options{Dir: filepath.Join(t.TempDir(), "my 폴더")})
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), Password: server.Password()})
	defer client.Close()
	must(t, client.Set(t.Context(), "day", "하루", 0).Err())
	server.Kill()
	<-server.Done()
	must(t, server.Restart(t.Context()))
	if got, err := client.Get(t.Context(), "day").Result(); got != "하루" {
		t.Errorf("after the crash: %q, %v", got, err)
	}

	stranger := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer stranger.Close()
	if err := stranger.Get(t.Context(), "day").Err(); !redis.IsAuthError(err) {
		t.Errorf("without the password: %v", err)
	}
	if group, _ := syscall.Getpgid(server.Pid()); group == syscall.Getpgrp() {
		t.Error("Ctrl-C would reach the server")
	}
}

func TestAFolderServesOneServer(t *testing.T) {
	t.Parallel()
	opts := localservers.Options{Dir: t.TempDir()}
	start(t, localservers.StartRedis, opts)
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // or it would wait for the folder
	if _, err := localservers.StartRedis(ctx, opts); !errors.Is(err, localservers.ErrInUse) {
		t.Fatalf("second start: %v", err)
	}
}

func TestAFailedStartQuotesTheLog(t *testing.T) {
	t.Parallel()
	first := start(t, localservers.StartRedis, localservers.Options{Dir: t.TempDir()})
	for want, opts := range map[string]localservers.Options{
		"already in use": {Dir: t.TempDir(), Port: first.Port()},
		"no-such-option": {Dir: t.TempDir(), Settings: map[string]string{"no-such-option": "1"}},
	} {
		if _, err := localservers.StartRedis(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestServersDieWithTheirParent(t *testing.T) {
	const dirVariable = "LOCALSERVERS_TEST_PARENT"
	if dir := os.Getenv(dirVariable); dir != "" {
		pg := start(t, localservers.StartPostgres, localservers.Options{Dir: dir + "/pg", Settings: map[string]string{"fsync": "off"}})
		fmt.Println(pg.Addr(), start(t, localservers.StartRedis, localservers.Options{Dir: dir + "/redis"}).Addr())
		<-pg.Done()
		return
	}
	if runtime.GOOS != "linux" {
		t.Skip("only Linux promises this")
	}
	t.Parallel()
	dir := t.TempDir()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), dirVariable+"="+dir)
	out, err := parent.StdoutPipe()
	must(t, errors.Join(err, parent.Start()))
	line, _ := bufio.NewReader(out).ReadString('\n')
	must(t, parent.Process.Kill())
	_ = parent.Wait()
	if strings.Count(line, "127.0.0.1:") != 2 {
		t.Fatalf("the parent said %q", line)
	}
	for _, addr := range strings.Fields(line) {
		testenv.Eventually(t, addr+" to close", func() bool {
			conn, err := net.Dial("tcp", addr)
			return err != nil || conn.Close() != nil
		})
	}
	start(t, localservers.StartPostgres, localservers.Options{Dir: dir + "/pg", Settings: map[string]string{"fsync": "off"}})
}
