// Package rig provides the servers, programs and meters that a measurement needs.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/haru/haru/adapters/localservers"
)

// Options adjust a Rig.
type Options struct {
	// Bin holds worker, scheduler and haru. If empty, they are built from the folder above.
	Bin string
	// Postgres are settings of the server. Without any it has its defaults, fsync among them.
	Postgres map[string]string
}

// Rig is what all trials share: the programs, and one PostgreSQL.
type Rig struct {
	dir, bin string
	postgres *localservers.Server
	admin    *pgxpool.Pool
	lasting  map[string]bool
}

// Open builds the programs and starts PostgreSQL. The working folder must be that of this module.
func Open(ctx context.Context, options Options) (_ *Rig, err error) {
	r := &Rig{bin: options.Bin, lasting: map[string]bool{}}
	if r.dir, err = os.MkdirTemp("", "haru-bench-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Close())
		}
	}()
	if r.bin == "" {
		r.bin = r.dir
		if err := build(ctx, "..", r.dir, "./cmd/..."); err != nil {
			return nil, err
		}
	}
	if err := build(ctx, ".", r.dir, "./peer"); err != nil {
		return nil, err
	}
	r.postgres, err = localservers.StartPostgres(ctx, localservers.Options{Dir: filepath.Join(r.dir, "postgres"), Settings: options.Postgres})
	if err != nil {
		return nil, err
	}
	r.admin, err = pgxpool.New(ctx, r.postgres.URL())
	return r, err
}

// Close stops the server and removes all files.
func (r *Rig) Close() (err error) {
	if r.admin != nil {
		r.admin.Close()
	}
	if r.postgres != nil {
		err = r.postgres.Stop()
	}
	return errors.Join(err, os.RemoveAll(r.dir))
}

// Haru is the path of worker, scheduler or haru.
func (r *Rig) Haru(program string) string { return filepath.Join(r.bin, program) }

// Peer is the path of the program that holds the peers written in Go.
func (r *Rig) Peer() string { return filepath.Join(r.dir, "peer") }

func build(ctx context.Context, module, into, packages string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-o", into+"/", packages)
	cmd.Dir = module
	return Run(cmd)
}

// Run runs a command to its end, and puts its output in the error if it fails.
func Run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
