package rig

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"
)

// Describe lists the hardware and the versions, a fact a line.
func (r *Rig) Describe(ctx context.Context) ([]string, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, fmt.Errorf("the benchmark reads CPU time and memory from /proc, so it needs Linux: %w", err)
	}
	cpus, cpuErr := fs.CPUInfo()
	memory, memoryErr := fs.Meminfo()
	load, loadErr := fs.LoadAvg()
	var postgres string
	postgresErr := r.admin.QueryRow(ctx, `SELECT string_agg(name || ' ' || current_setting(name), ', ' ORDER BY name <> 'server_version', name)
		FROM pg_settings WHERE name IN ('server_version', 'fsync', 'synchronous_commit', 'shared_buffers', 'max_wal_size')`).Scan(&postgres)
	if err := errors.Join(cpuErr, memoryErr, loadErr, postgresErr); err != nil {
		return nil, err
	}
	ask := func(program string, args ...string) string {
		out, err := exec.CommandContext(ctx, program, args...).Output()
		if err != nil {
			return "unknown"
		}
		return strings.ReplaceAll(strings.TrimSpace(string(out)), "\n", ", ")
	}
	redis, _, _ := strings.Cut(ask("redis-server", "--version"), " sha=")
	return []string{
		fmt.Sprintf("%d cores of %s and %d GB, shared by all processes; load %.1f at the start",
			runtime.NumCPU(), cpus[0].ModelName, *memory.MemTotal>>20, load.Load1),
		fmt.Sprintf("%s, %s, Node.js %s", ask("uname", "-srm"), runtime.Version(), ask("node", "--version")),
		"PostgreSQL: " + postgres,
		redis + ", append-only file",
		"haru " + ask("git", "describe", "--tags", "--always", "--dirty"),
		ask("go", "list", "-m", "github.com/hibiken/asynq", "github.com/riverqueue/river", "github.com/wneessen/go-mail"),
		ask("node", "-p", `Object.entries(require("./bullmq/package.json").dependencies).map(d => d.join(" ")).join("\n")`),
	}, nil
}
