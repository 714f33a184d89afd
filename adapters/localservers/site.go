package localservers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	passwordFile = "password"
	// lockPatience lets the children of a killed server notice and leave.
	lockPatience = 5 * time.Second
)

// ErrInUse means that a running server has the folder.
var ErrInUse = errors.New("another server is running in this folder")

// Site is the folder, port and password that a Program is given.
type Site struct {
	Dir      string
	Port     int
	Password string

	owner *syscall.Credential // nil when the program runs as we do
	lock  *os.File
}

func newSite(dir string, unprivileged bool) (Site, error) {
	if dir == "" {
		return Site{}, errors.New("a private server needs a data folder")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Site{}, err
	}
	site := Site{Dir: dir}
	if unprivileged && os.Geteuid() == 0 {
		if site.owner, err = unprivilegedUser(); err != nil {
			return Site{}, err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Site{}, err
	}
	if err := site.handOver(dir); err != nil {
		return Site{}, err
	}
	site.Password, err = loadPassword(site)
	return site, err
}

// Addr is host:port.
func (s Site) Addr() string { return loopback(s.Port) }

// Path is how the program must spell the name of a file in its folder.
func (s Site) Path(name string) string {
	if s.owner == nil {
		return filepath.Join(s.Dir, name)
	}
	return filepath.Join(inheritedFolder(s.Dir), name)
}

// WriteFile writes a file that only the program's user can read.
func (s Site) WriteFile(name, content string) error {
	path := filepath.Join(s.Dir, name)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	return errors.Join(err, f.Close(), s.handOver(path))
}

func (s Site) handOver(path string) error {
	if s.owner == nil {
		return nil
	}
	return os.Lchown(path, int(s.owner.Uid), int(s.owner.Gid))
}

// command runs in a process group of its own, so that Ctrl-C reaches only the parent,
// which can drain first. It sees none of our PG* variables or secrets.
func (s Site) command(ctx context.Context, path string, onParentDeath syscall.Signal, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC"}
	cmd.ExtraFiles = []*os.File{s.lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: s.owner}
	dieWithParent(cmd.SysProcAttr, onParentDeath)
	return cmd
}

func (s Site) logPath() string { return filepath.Join(s.Dir, "server.log") }

func (s Site) logTail() string {
	log, err := os.ReadFile(s.logPath())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-8):], "\n")
}

// lockFolder opens dir and locks it. The server and all its children inherit the descriptor,
// so the lock is free exactly when none of them is left, whatever a pid file says.
func lockFolder(ctx context.Context, dir string) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(pollInterval) {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case err == nil:
			return f, nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, errors.Join(fmt.Errorf("lock %s: %w", dir, err), f.Close())
		case ctx.Err() != nil || time.Now().After(deadline):
			return nil, errors.Join(fmt.Errorf("%s: %w; stop it or choose another folder", dir, ErrInUse), f.Close())
		}
	}
}

func unprivilegedUser() (*syscall.Credential, error) {
	for _, name := range []string{"postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(u.Uid)
		gid, gidErr := strconv.Atoi(u.Gid)
		return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
	}
	return nil, errors.New("this server refuses to run as root and there is no postgres or nobody user; run as an ordinary user")
}
