package localservers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// StartRedis runs a Redis that keeps an append-only file and never evicts.
func StartRedis(ctx context.Context, opts Options) (*Server, error) {
	program, err := RedisProgram(opts.Settings)
	if err != nil {
		return nil, err
	}
	return Start(ctx, program, opts.Dir, opts.Port)
}

// RedisProgram is what StartRedis runs. Values are written to redis.conf as they are.
func RedisProgram(settings map[string]string) (Program, error) {
	path, err := exec.LookPath("redis-server")
	if err != nil {
		return Program{}, errors.New("redis-server is not on PATH; install Redis 7 or later (apt install redis-server, or brew install redis)")
	}
	return Program{
		Path:       path,
		StopSignal: syscall.SIGTERM,
		Prepare: func(_ context.Context, site Site) ([]string, error) {
			// A file, because other users can read a command line.
			return []string{site.Path("redis.conf")}, site.WriteFile("redis.conf", redisConf(site, settings))
		},
		Ready: pingRedis,
		URL:   func(site Site) string { return "redis://:" + site.Password + "@" + site.Addr() + "/0" },
	}, nil
}

func redisConf(site Site, extra map[string]string) string {
	settings := map[string]string{
		"bind":             "127.0.0.1",
		"port":             fmt.Sprint(site.Port),
		"dir":              fmt.Sprintf("%q", site.Dir),
		"requirepass":      site.Password,
		"appendonly":       "yes",
		"save":             `""`,
		"maxmemory-policy": "noeviction",
	}
	maps.Copy(settings, extra)
	var conf strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintln(&conf, name, settings[name])
	}
	return conf.String()
}

// pingRedis speaks the protocol itself, as a client library would log and retry each refusal.
func pingRedis(ctx context.Context, site Site) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", site.Addr())
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(2 * time.Second)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(conn, "AUTH %s\r\nPING\r\n", site.Password); err != nil {
		return err
	}
	replies := bufio.NewReader(conn)
	for range 2 {
		reply, err := replies.ReadString('\n')
		if err != nil {
			return err
		}
		if !strings.HasPrefix(reply, "+") {
			return errors.New(strings.TrimSpace(reply))
		}
	}
	return nil
}
