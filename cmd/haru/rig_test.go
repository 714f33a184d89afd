package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testrelay"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// shell runs the built programs in a folder and an environment of its own, where no real `haru dev` can be found.
type shell struct {
	t   *testing.T
	dir string
	env []string

	db    *sqlx.DB
	relay *testrelay.Relay
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	home := t.TempDir()
	return &shell{t: t, dir: t.TempDir(), env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}}
}

// deployed has servers and settings, and neither a scheduler nor a worker.
func deployed(t *testing.T) *shell {
	s := newShell(t)
	db, databaseURL := testenv.Postgres(t)
	_, redisURL := testenv.Redis(t)
	relay, err := testrelay.Start(testrelay.Options{})
	s.check(err)
	t.Cleanup(relay.Stop)
	s.db, s.relay = db, relay
	s.env = append(s.env, "HARU_DATABASE_URL="+databaseURL, "HARU_REDIS_URL="+redisURL)
	s.write("haru.yaml", "transports:\n  relay:\n    smtp: "+relay.URL()+
		"\nsenders:\n  default:\n    from: from@example.com\n    transport: relay\n    calendar: none\n")
	s.write("templates/email/hello.txt", "안녕, {{.name}}")
	return s
}

// elsewhere is the same user in another folder.
func (s *shell) elsewhere(env ...string) *shell {
	other := *s
	other.dir, other.env = s.t.TempDir(), append(append([]string{}, s.env...), env...)
	return &other
}

func (s *shell) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shell) write(name, content string) {
	path := filepath.Join(s.dir, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o750))
	s.check(os.WriteFile(path, []byte(content), 0o600))
}

func (s *shell) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(testenv.Binaries(s.t), program), args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// start runs a program until the test ends, and returns what it has printed so far.
func (s *shell) start(program string, args ...string) (cmd *exec.Cmd, output func() string) {
	file, err := os.CreateTemp(s.t.TempDir(), "output")
	s.check(err)
	defer file.Close()
	cmd = s.command(program, args...)
	cmd.Stdout, cmd.Stderr = file, file
	s.check(cmd.Start())
	s.t.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	return cmd, func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

type result struct {
	t              *testing.T
	stdout, stderr string
}

func (s *shell) pipe(stdin string, status int, args ...string) result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command("haru", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("haru %q: got %v, want status %d\n%s%s", args, err, status, &stdout, &stderr)
	}
	return result{s.t, stdout.String(), stderr.String()}
}

// haru takes arguments that hold no spaces.
func (s *shell) haru(status int, line string) result {
	s.t.Helper()
	return s.pipe("", status, strings.Fields(line)...)
}

func (r result) says(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			r.t.Errorf("%q is missing from:\n%.3000s%.3000s", text, r.stdout, r.stderr)
		}
	}
	return r
}

func (r result) prints(want string) {
	r.t.Helper()
	if r.stdout != want {
		r.t.Errorf("got %q, want %q", r.stdout, want)
	}
}

func (s *shell) expectRows(want int, from string) {
	s.t.Helper()
	var got int
	if s.check(s.db.Get(&got, "SELECT count(*) FROM "+from)); got != want {
		s.t.Errorf("%s: got %d rows, want %d", from, got, want)
	}
}
