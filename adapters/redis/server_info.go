package redis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// ServerInfo is what matters to haru about one master.
type ServerInfo struct {
	// Version is the Redis version, or the one that Valkey is compatible with.
	Version string
	// EvictionPolicy is empty if the server does not tell.
	EvictionPolicy string
	AppendOnly     bool
	ClusterEnabled bool

	clusterClient bool
}

// CheckServer describes the server, or the masters of a cluster, those that are alike only once.
// It uses INFO, as managed services forbid CONFIG.
func CheckServer(ctx context.Context, client redis.UniversalClient) ([]ServerInfo, error) {
	var (
		mu    sync.Mutex
		infos []ServerInfo
	)
	cluster, isCluster := client.(*redis.ClusterClient)
	ask := func(ctx context.Context, node redis.Cmdable) error {
		text, err := node.Info(ctx).Result()
		if err != nil {
			return fmt.Errorf("ask Redis for INFO: %w", err)
		}
		info := parseServerInfo(text)
		info.clusterClient = isCluster
		mu.Lock()
		defer mu.Unlock()
		if !slices.Contains(infos, info) {
			infos = append(infos, info)
		}
		return nil
	}
	var err error
	if isCluster {
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return ask(ctx, node) })
	} else {
		err = ask(ctx, client)
	}
	return infos, err
}

func parseServerInfo(text string) ServerInfo {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	return ServerInfo{
		Version:        fields["redis_version"],
		EvictionPolicy: fields["maxmemory_policy"],
		AppendOnly:     fields["aof_enabled"] == "1",
		ClusterEnabled: fields["cluster_enabled"] == "1",
	}
}

// Unusable says why haru cannot run on the server, or returns nil.
func (s ServerInfo) Unusable() error {
	major, _, _ := strings.Cut(s.Version, ".")
	if n, err := strconv.Atoi(major); err != nil || n < 7 {
		return fmt.Errorf("Redis is version %s, and haru needs Redis Functions; upgrade to Redis 7 or Valkey", cmp.Or(s.Version, "unknown"))
	}
	if s.ClusterEnabled && !s.clusterClient {
		return fmt.Errorf("%w: the server is part of a cluster; begin with redis-cluster:// or rediss-cluster://", ErrInvalidURL)
	}
	return nil
}

// Warnings names each setting that can lose a task before a worker has recorded it, with the remedy.
func (s ServerInfo) Warnings() []string {
	var warnings []string
	if s.EvictionPolicy != "" && s.EvictionPolicy != "noeviction" {
		warnings = append(warnings, "Redis evicts keys ("+s.EvictionPolicy+"), so tasks and locks vanish when memory is short; set maxmemory-policy noeviction")
	}
	if !s.AppendOnly {
		warnings = append(warnings, "Redis keeps no append-only file, so a crash loses the email:send tasks that no worker has taken yet; set appendonly yes")
	}
	return warnings
}
