package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/internal/faultproxy"
)

// redisSetup is one Redis that keeps nothing on disk, alone or under a Sentinel.
type redisSetup struct {
	url, password    string
	master, sentinel *redisNode
}

// redisNode is managed through admin. The Sentinel, and so everybody else, knows a master only by its link.
type redisNode struct {
	dir    string
	server *localservers.Server
	admin  *redis.Client
	link   *faultproxy.Proxy
}

func (s *site) startRedis(ctx context.Context, withSentinel bool) (err error) {
	r := &redisSetup{password: rand.Text()}
	s.redis = r
	if r.master, err = s.startDataNode(ctx); err != nil {
		return err
	}
	r.url = "redis://haru:" + r.password + "@" + r.master.link.Addr()
	if !withSentinel {
		return nil
	}
	r.sentinel, err = s.startNode(ctx, map[string]string{
		"sentinel monitor":   "main 127.0.0.1 " + r.master.linkPort() + " 1",
		"sentinel auth-user": "main haru",
		"sentinel auth-pass": "main " + r.password,
	}, "--sentinel")
	if err != nil {
		return err
	}
	r.url = fmt.Sprintf("redis-sentinel://haru:%s@%s?master=main&sentinel_password=%s", r.password, r.sentinel.server.Addr(), r.sentinel.server.Password())
	return nil
}

func (s *site) startDataNode(ctx context.Context) (*redisNode, error) {
	node, err := s.startNode(ctx, map[string]string{
		"appendonly": "no", "repl-diskless-sync-delay": "0",
		"user haru": "on >" + s.redis.password + " ~* &* +@all", "masteruser": "haru", "masterauth": s.redis.password,
	})
	if err != nil {
		return nil, err
	}
	node.link, err = s.link(node.server.URL())
	return node, err
}

func (s *site) startNode(ctx context.Context, settings map[string]string, args ...string) (*redisNode, error) {
	program, err := localservers.RedisProgram(settings)
	if err != nil {
		return nil, err
	}
	prepare := program.Prepare
	program.Prepare = func(ctx context.Context, site localservers.Site) ([]string, error) {
		own, err := prepare(ctx, site)
		return append(own, args...), err
	}
	node := &redisNode{}
	if node.dir, err = os.MkdirTemp(s.dir, "redis-"); err != nil {
		return nil, err
	}
	if node.server, err = localservers.Start(ctx, program, node.dir, 0); err != nil {
		return nil, err
	}
	node.admin = redis.NewClient(&redis.Options{Addr: node.server.Addr(), Password: node.server.Password(), ReadTimeout: 20 * time.Second})
	s.onClose(func() {
		_ = node.admin.Close()
		node.server.Kill()
	})
	return node, nil
}

func (n *redisNode) linkPort() string {
	_, port, _ := net.SplitHostPort(n.link.Addr())
	return port
}

func (n *redisNode) restartEmpty(ctx context.Context) error {
	// A former replica has the snapshot that it was sent.
	if err := os.RemoveAll(filepath.Join(n.dir, "dump.rdb")); err != nil {
		return err
	}
	return n.server.Restart(ctx)
}

// addReplica returns once the Sentinel could promote the new node.
func (s *site) addReplica(ctx context.Context) (*redisNode, error) {
	r := s.redis
	replica, err := s.startDataNode(ctx)
	if err != nil {
		return nil, err
	}
	if err := replica.admin.ConfigSet(ctx, "replica-announce-port", replica.linkPort()).Err(); err != nil {
		return nil, err
	}
	if err := replica.admin.Do(ctx, "replicaof", "127.0.0.1", r.master.linkPort()).Err(); err != nil {
		return nil, err
	}
	return replica, await(ctx, time.Minute, "the Sentinel to know the replica", func() bool {
		known := fmt.Sprint(r.sentinel.admin.Do(ctx, "sentinel", "replicas", "main").Val())
		return strings.Contains(known, "master-link-status:ok")
	})
}

// promote asks for the failover, which spares the wait until the Sentinel judges the master dead.
func (r *redisSetup) promote(ctx context.Context, replica *redisNode) error {
	r.master = replica
	return await(ctx, time.Minute, "the replica to be promoted", func() bool {
		addr, _ := r.sentinel.admin.Do(ctx, "sentinel", "get-master-addr-by-name", "main").StringSlice()
		if len(addr) == 2 && addr[1] == replica.linkPort() {
			return true
		}
		r.sentinel.admin.Do(ctx, "sentinel", "failover", "main")
		return false
	})
}
