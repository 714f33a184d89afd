// Package redis connects to Redis and holds what haru coordinates there: limits and locks.
package redis

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// ErrInvalidURL means that trying again cannot help.
var ErrInvalidURL = errors.New("invalid Redis URL")

// urlShape takes a URL apart where net/url cannot: it may list several hosts.
// An @ after the hosts is only allowed in an option's value; elsewhere it is the end of a misread password.
var urlShape = regexp.MustCompile(`^(rediss?)(-sentinel|-cluster)?://([^/?#]*@)?([^/?#@]+)(/[^?#@]*)?(\?[a-z_]+=[^#]*)?$`)

// Open returns a client, which connects on first use and honours the deadlines of contexts. The forms are
//
//	redis://[user]:password@host:6379/0
//	redis-sentinel://[user]:password@host1:26379,host2:26379/0?master=NAME&sentinel_password=...
//	redis-cluster://[user]:password@host1:6379,host2:6379
//
// With rediss in place of redis each uses TLS and takes the options ca_file, cert_file, key_file and
// tls_server_name. go-redis's own options, such as pool_size, work too, and its log goes to slog.Default.
func Open(rawURL string) (redis.UniversalClient, error) {
	redis.SetLogger(driverLog{})
	client, err := newClient(rawURL)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidURL, err)
	}
	return client, nil
}

func newClient(rawURL string) (redis.UniversalClient, error) {
	malformed := errors.New("write redis://:password@host:6379/0, or begin with rediss://, redis-sentinel:// or redis-cluster://; " +
		"percent-encode special characters in the password")
	parts := urlShape.FindStringSubmatch(rawURL)
	if parts == nil {
		return nil, malformed
	}
	scheme, topology, hosts := parts[1], parts[2], strings.Split(parts[4], ",")
	u, err := url.Parse(scheme + "://" + parts[3] + hosts[0] + parts[5] + parts[6])
	if err != nil {
		return nil, malformed // err quotes the password
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, malformed
	}
	query.Set("context_timeout_enabled", "true")
	if !query.Has("protocol") {
		// With version 3, go-redis looks for pushed messages around every call.
		query.Set("protocol", "2")
	}
	a := address{url: u, hosts: hosts, query: query}
	if scheme == "rediss" {
		if a.tls, err = a.takeTLS(); err != nil {
			return nil, err
		}
	}
	switch topology {
	case "-sentinel":
		return a.sentinelClient()
	case "-cluster":
		return a.clusterClient()
	default:
		return a.singleClient()
	}
}

// address is a URL on its way to go-redis, which refuses whatever options we have not taken out.
type address struct {
	url   *url.URL
	hosts []string
	query url.Values
	tls   *tls.Config
}

func (a address) take(option string) string {
	defer a.query.Del(option)
	return a.query.Get(option)
}

func (a address) remainder() string {
	a.url.RawQuery = a.query.Encode()
	return a.url.String()
}

func (a address) addrs(defaultPort string) []string {
	addrs := make([]string, len(a.hosts))
	for i, host := range a.hosts {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host += ":" + defaultPort
		}
		addrs[i] = host
	}
	return append(addrs, a.query["addr"]...)
}

func (a address) singleClient() (redis.UniversalClient, error) {
	if len(a.hosts) > 1 {
		return nil, errors.New("several hosts need redis-sentinel:// or redis-cluster://")
	}
	opts, err := redis.ParseURL(a.remainder())
	if err != nil {
		return nil, err
	}
	opts.TLSConfig, opts.MaintNotificationsConfig = a.tls, noMaintenanceHandshake()
	return redis.NewClient(opts), nil
}

func (a address) sentinelClient() (redis.UniversalClient, error) {
	master, user, password := a.take("master"), a.take("sentinel_username"), a.take("sentinel_password")
	if master == "" {
		return nil, errors.New("add ?master=NAME, the name that the Sentinels monitor")
	}
	opts, err := redis.ParseFailoverURL(a.remainder())
	if err != nil {
		return nil, err
	}
	// go-redis gives the URL's login to the Sentinels. Here it is for the data, as in the other forms.
	opts.Username, opts.Password = opts.SentinelUsername, opts.SentinelPassword
	opts.SentinelUsername, opts.SentinelPassword = user, password
	opts.MasterName, opts.SentinelAddrs, opts.TLSConfig = master, a.addrs("26379"), a.tls
	if opts.RouteByLatency || opts.RouteRandomly || opts.ReplicaOnly {
		return nil, errReplicaReads
	}
	return redis.NewFailoverClient(opts), nil
}

func (a address) clusterClient() (redis.UniversalClient, error) {
	if db := strings.Trim(a.url.Path, "/"); db != "" && db != "0" {
		return nil, errors.New("a cluster has only database 0; leave the number out")
	}
	opts, err := redis.ParseClusterURL(a.remainder())
	if err != nil {
		return nil, err
	}
	if opts.RouteByLatency || opts.RouteRandomly || opts.ReadOnly {
		return nil, errReplicaReads
	}
	opts.Addrs, opts.TLSConfig, opts.MaintNotificationsConfig = a.addrs("6379"), a.tls, noMaintenanceHandshake()
	return redis.NewClusterClient(opts), nil
}

var errReplicaReads = errors.New("locks and limits must be read from the master; remove the option that routes to replicas")

// noMaintenanceHandshake spares each connection a command that only Redis Enterprise knows.
func noMaintenanceHandshake() *maintnotifications.Config {
	return &maintnotifications.Config{Mode: maintnotifications.ModeDisabled, EndpointType: maintnotifications.EndpointTypeNone}
}

func (a address) takeTLS() (*tls.Config, error) {
	if a.query.Has("skip_verify") {
		return nil, errors.New("certificates are always checked; use ca_file and tls_server_name in place of skip_verify")
	}
	cfg := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: a.take("tls_server_name")}
	if cfg.ServerName == "" && len(a.hosts) == 1 {
		// Managed services announce their nodes by IP address, under the certificate of the one endpoint.
		cfg.ServerName = a.url.Hostname()
	}
	if path := a.take("ca_file"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		cfg.RootCAs = x509.NewCertPool()
		if !cfg.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", path)
		}
	}
	if cert, key := a.take("cert_file"), a.take("key_file"); cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
	return cfg, nil
}

// driverLog writes at debug level: go-redis logs every failed dial, and returns the same error to the caller.
type driverLog struct{}

func (driverLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...), "component", "go-redis")
}
