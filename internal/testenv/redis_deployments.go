package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/localservers"
)

// RedisTLS starts a Redis and returns a URL with TLS, a private CA, and an ACL user
// who has only the rights that docs/configuration.md asks for.
func RedisTLS(t testing.TB) (url string) {
	t.Helper()
	d := newDeployment(t, true)
	return d.url("", nil, d.startData(t, nil))
}

// RedisCluster starts three masters that share the slots, and returns their URL.
func RedisCluster(t testing.TB) (url string) { return newDeployment(t, false).cluster(t) }

// RedisClusterTLS is RedisCluster over TLS.
func RedisClusterTLS(t testing.TB) (url string) { return newDeployment(t, true).cluster(t) }

// RedisSentinel starts a master, its replica and a Sentinel.
func RedisSentinel(t testing.TB) *Sentinel { return newDeployment(t, false).sentinel(t) }

// RedisSentinelTLS is RedisSentinel over TLS.
func RedisSentinelTLS(t testing.TB) *Sentinel { return newDeployment(t, true).sentinel(t) }

// deployment is a set of Redis nodes with the same logins and certificate.
type deployment struct {
	userPassword, replicationPassword string
	certs                             *certificates // nil without TLS
}

// node is managed through its plain port, and used through port.
type node struct {
	server *localservers.Server
	admin  *redis.Client
	port   string
}

func newDeployment(t testing.TB, secure bool) deployment {
	d := deployment{userPassword: rand.Text(), replicationPassword: rand.Text()}
	if secure {
		d.certs = newCertificates(t)
	}
	return d
}

func freePort(t testing.TB) string {
	port, err := localservers.FreePort()
	must(t, err)
	return strconv.Itoa(port)
}

func (d deployment) start(t testing.TB, settings map[string]string, args ...string) node {
	t.Helper()
	if d.certs != nil {
		maps.Copy(settings, map[string]string{
			"tls-port": freePort(t), "tls-auth-clients": "no", "tls-replication": "yes", "tls-cluster": "yes",
			"tls-cert-file": strconv.Quote(d.certs.cert), "tls-key-file": strconv.Quote(d.certs.key), "tls-ca-cert-file": strconv.Quote(d.certs.ca),
		})
	}
	program, err := localservers.RedisProgram(settings)
	must(t, err)
	prepare := program.Prepare
	program.Prepare = func(ctx context.Context, site localservers.Site) ([]string, error) {
		own, err := prepare(ctx, site)
		return append(own, args...), err
	}
	server := startProgram(t, program)
	n := node{server: server, admin: connect(t, server), port: strconv.Itoa(server.Port())}
	if d.certs != nil {
		n.port = settings["tls-port"]
	}
	return n
}

func (d deployment) startData(t testing.TB, extra map[string]string) node {
	t.Helper()
	settings := map[string]string{
		"appendfsync": "no", "repl-diskless-sync-delay": "0",
		"masteruser": "replication", "masterauth": d.replicationPassword,
		"user replication": "on >" + d.replicationPassword + " ~* &* +@all",
		"user haru":        "on >" + d.userPassword + " ~asynq:* ~haru:* &asynq:* &haru:* +@all -@dangerous +info",
	}
	maps.Copy(settings, extra)
	return d.start(t, settings)
}

func (d deployment) url(topology string, options url.Values, nodes ...node) string {
	u := url.URL{Scheme: "redis" + topology, User: url.UserPassword("haru", d.userPassword)}
	query := url.Values{}
	maps.Copy(query, options)
	if d.certs != nil {
		u.Scheme = "rediss" + topology
		query.Set("ca_file", d.certs.ca)
	}
	var hosts []string
	for _, n := range nodes {
		hosts = append(hosts, "127.0.0.1:"+n.port)
	}
	u.Host, u.RawQuery = strings.Join(hosts, ","), query.Encode()
	return u.String()
}

func (d deployment) cluster(t testing.TB) string {
	t.Helper()
	const masters, slots = 3, 16384
	ctx := t.Context()
	var nodes []node
	for i := range masters {
		bus := freePort(t)
		n := d.startData(t, map[string]string{"cluster-enabled": "yes", "cluster-port": bus})
		must(t, n.admin.ClusterAddSlotsRange(ctx, i*slots/masters, (i+1)*slots/masters-1).Err())
		must(t, n.admin.Do(ctx, "cluster", "set-config-epoch", i+1).Err())
		for _, earlier := range nodes {
			must(t, earlier.admin.Do(ctx, "cluster", "meet", "127.0.0.1", n.port, bus).Err())
		}
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		Eventually(t, "the cluster to form", func() bool {
			return strings.Contains(n.admin.ClusterInfo(ctx).Val(), "cluster_state:ok")
		})
	}
	return d.url("-cluster", nil, nodes...)
}

// Sentinel is a monitored master with one replica.
type Sentinel struct {
	URL string

	sentinel, master, replica node
}

const masterName = "main"

func (d deployment) sentinel(t testing.TB) *Sentinel {
	t.Helper()
	s := &Sentinel{master: d.startData(t, nil)}
	s.replica = d.startData(t, map[string]string{"replicaof": "127.0.0.1 " + s.master.port})
	// A Sentinel looks for replicas at its start, and then only every ten seconds.
	Eventually(t, "the replica to attach", func() bool {
		return strings.Contains(s.master.admin.Info(t.Context(), "replication").Val(), "state=online")
	})
	s.sentinel = d.start(t, map[string]string{
		"sentinel monitor":   fmt.Sprintf("%s 127.0.0.1 %s 1", masterName, s.master.port),
		"sentinel auth-user": masterName + " replication",
		"sentinel auth-pass": masterName + " " + d.replicationPassword,
	}, "--sentinel")
	s.URL = d.url("-sentinel", url.Values{"master": {masterName}, "sentinel_password": {s.sentinel.server.Password()}}, s.sentinel)
	return s
}

// Failover kills the master and returns once the Sentinel has promoted the replica. It works once.
func (s *Sentinel) Failover(t testing.TB) {
	t.Helper()
	ctx := t.Context()
	s.master.server.Kill()
	Eventually(t, "the replica to be promoted", func() bool {
		addr, _ := s.sentinel.admin.Do(ctx, "sentinel", "get-master-addr-by-name", masterName).StringSlice()
		if len(addr) == 2 && addr[1] == s.replica.port {
			return true
		}
		// Asking spares the wait for the master to be judged dead. It is refused while one is under way.
		s.sentinel.admin.Do(ctx, "sentinel", "failover", masterName)
		return false
	})
}
