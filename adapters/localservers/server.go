// Package localservers runs private Redis and PostgreSQL servers as child processes,
// for `haru dev`, the tests and the benchmarks. They listen on loopback only and ask for a password.
package localservers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
)

// Options says where a server lives. To reconfigure one, stop it and start another on the same Dir and Port.
type Options struct {
	// Dir holds the data, the password and server.log. It is created if missing and serves one server at a time.
	Dir string
	// Port is picked among the free ones if zero.
	Port int
	// Settings are redis.conf directives or PostgreSQL parameters. They win over this package's own.
	Settings map[string]string
}

// Program describes a server to Start.
type Program struct {
	Path string
	// Unprivileged makes the program run as postgres or nobody when we are root, and gives that user the folder.
	Unprivileged bool
	// StopSignal asks for a prompt, clean shutdown.
	StopSignal syscall.Signal
	// Prepare runs before every start, while nothing else uses the folder, and returns the arguments.
	Prepare func(ctx context.Context, site Site) ([]string, error)
	// Ready returns nil once the server answers.
	Ready func(ctx context.Context, site Site) error
	URL   func(site Site) string
}

// Server is a started program.
type Server struct {
	program Program
	site    Site
	process atomic.Pointer[process]
}

// Start runs a program in dir, on port or else a free one, and waits until it answers.
// The context bounds only that wait.
func Start(ctx context.Context, program Program, dir string, port int) (*Server, error) {
	site, err := newSite(dir, program.Unprivileged)
	if err != nil {
		return nil, err
	}
	s := &Server{program: program, site: site}
	for triesLeft := 3; ; triesLeft-- {
		if s.site.Port = port; port == 0 {
			if s.site.Port, err = FreePort(); err != nil {
				return nil, err
			}
		}
		err = s.start(ctx)
		if err == nil {
			return s, nil
		}
		// Somebody may take a free port before the server does.
		if port != 0 || triesLeft == 0 || isFree(s.site.Port) {
			return nil, err
		}
	}
}

// URL is the address to connect to, with the password.
func (s *Server) URL() string { return s.program.URL(s.site) }

// Addr is host:port.
func (s *Server) Addr() string { return s.site.Addr() }

// Port stays the same across restarts.
func (s *Server) Port() int { return s.site.Port }

// Password stays the same as long as the folder does.
func (s *Server) Password() string { return s.site.Password }

// Pid is the main process of the latest start.
func (s *Server) Pid() int { return s.process.Load().cmd.Process.Pid }

// Done is closed when the process of the latest start has exited, for whatever reason.
func (s *Server) Done() <-chan struct{} { return s.process.Load().done }

// Stop shuts the server down cleanly and waits for it. It does nothing to one that has exited.
func (s *Server) Stop() error { return s.process.Load().stop(s.program.StopSignal) }

// Kill ends the server as a crash would, and waits for it.
func (s *Server) Kill() { s.process.Load().kill() }

// Restart stops the server if it is running, and starts it on the same port and data.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Stop(); err != nil {
		return err
	}
	return s.start(ctx)
}

func (s *Server) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	site := s.site
	lock, err := lockFolder(ctx, site.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	site.lock = lock

	args, err := s.program.Prepare(ctx, site)
	if err != nil {
		return err
	}
	p, err := spawn(site, s.program, args)
	if err != nil {
		return err
	}
	if err := p.await(ctx, func() error { return s.program.Ready(ctx, site) }); err != nil {
		return errors.Join(
			fmt.Errorf("%s did not start on port %d: %w; %s ends with:\n%s",
				filepath.Base(s.program.Path), site.Port, err, site.logPath(), site.logTail()),
			p.stop(s.program.StopSignal))
	}
	s.process.Store(p)
	return nil
}

// loadPassword returns the folder's password, making one up the first time.
func loadPassword(site Site) (string, error) {
	saved, err := os.ReadFile(filepath.Join(site.Dir, passwordFile))
	if len(saved) > 0 || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return string(saved), err
	}
	password := rand.Text()
	return password, site.WriteFile(passwordFile, password)
}
