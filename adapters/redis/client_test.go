package redis_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	goredis "github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/redis"
	"github.com/haru/haru/internal/testenv"
)

func openURL(t *testing.T, url string) goredis.UniversalClient {
	t.Helper()
	client, err := redis.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// startTaskEcho runs an asynq server, and returns a function that sends a task through it.
func startTaskEcho(t *testing.T, client goredis.UniversalClient) (roundTrip func(payload string)) {
	t.Helper()
	handled := make(chan string, 100)
	server := asynq.NewServerFromRedisClient(client, asynq.Config{
		Queues: map[string]int{"haru": 1}, TaskCheckInterval: 20 * time.Millisecond, LogLevel: asynq.FatalLevel,
	})
	err := server.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		handled <- string(task.Payload())
		return nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Shutdown)
	return func(payload string) {
		t.Helper()
		testenv.Eventually(t, "the task to be taken", func() bool {
			_, err := asynq.NewClientFromRedisClient(client).Enqueue(asynq.NewTask("echo", []byte(payload)), asynq.Queue("haru"))
			return err == nil
		})
		testenv.Eventually(t, "the task to run", func() bool { return len(handled) > 0 && <-handled == payload })
	}
}

func TestOpenCarriesTasksOnEveryDeployment(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) string{
		"plain":            func(t testing.TB) string { return testenv.RedisServer(t, nil).URL() },
		"TLS and ACL user": testenv.RedisTLS,
		"cluster":          testenv.RedisCluster,
		"cluster, TLS":     testenv.RedisClusterTLS,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := openURL(t, start(t))
			infos, err := redis.CheckServer(t.Context(), client)
			if err != nil || len(infos) != 1 || infos[0].Unusable() != nil || infos[0].Warnings() != nil {
				t.Fatalf("CheckServer = %+v, %v", infos, err)
			}
			startTaskEcho(t, client)("하루")
		})
	}
}

func TestOpenFollowsASentinelFailover(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *testenv.Sentinel{"plain": testenv.RedisSentinel, "TLS": testenv.RedisSentinelTLS} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sentinel := start(t)
			roundTrip := startTaskEcho(t, openURL(t, sentinel.URL))
			roundTrip("before")
			sentinel.Failover(t)
			roundTrip("after")
		})
	}
}

func TestOpenChecksTheCertificate(t *testing.T) {
	t.Parallel()
	url := testenv.RedisTLS(t) + "&max_retries=-1&dialer_retries=1"
	for name, url := range map[string]string{
		"unknown CA": regexp.MustCompile(`ca_file=[^&]*&`).ReplaceAllString(url, ""),
		"other name": url + "&tls_server_name=other.example",
	} {
		if err := openURL(t, url).Ping(t.Context()).Err(); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("%s: Ping = %v", name, err)
		}
	}
}

func TestOpenHonoursDeadlinesOnAFrozenServer(t *testing.T) {
	t.Parallel()
	server := testenv.RedisServer(t, nil)
	client := openURL(t, server.URL()+"?read_timeout=1h")
	if err := errors.Join(client.Ping(t.Context()).Err(), syscall.Kill(server.Pid(), syscall.SIGSTOP)); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "a call to time out", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		return client.Ping(ctx).Err() != nil
	})
}

func TestOpenRefusesBadURLsWithoutShowingThePassword(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"":                                     "write redis://",
		"localhost:6379":                       "write redis://",
		"redis://:s3cret%zz@localhost":         "percent-encode",
		"redis://u:12/s3cret@localhost":        "percent-encode",
		"redis://u:12?s3cret@localhost":        "percent-encode",
		"redis://:s3cret#@localhost":           "percent-encode",
		"redis://:s3cret@localhost/one":        "database number",
		"redis://:s3cret@localhost?poolsize=3": "poolsize",
		"redis://:s3cret@localhost?ca_file=x":  "ca_file",
		"redis://:s3cret@a:1,b:2":              "several hosts",
		"rediss://:s3cret@a?ca_file=missing":   "ca_file",
		"rediss://:s3cret@a?skip_verify=true":  "always checked",
		"redis-sentinel://:s3cret@a,b":         "master=NAME",
		"redis-cluster://:s3cret@a,b/2":        "only database 0",
		"redis-cluster://a?read_only=true":     "from the master",
	} {
		_, err := redis.Open(url)
		if !errors.Is(err, redis.ErrInvalidURL) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("Open(%q) = %v, want %q", url, err, want)
		}
	}
}

func TestCheckServerFindsRiskySettings(t *testing.T) {
	t.Parallel()
	server := testenv.RedisServer(t, map[string]string{
		"appendonly": "no", "maxmemory-policy": "allkeys-lru", "rename-command": `CONFIG ""`,
	})
	infos, err := redis.CheckServer(t.Context(), openURL(t, server.URL()))
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(infos[0].Warnings(), "\n"); !strings.Contains(got, "allkeys-lru") || !strings.Contains(got, "appendonly yes") {
		t.Errorf("warnings: %s", got)
	}
	for _, info := range []redis.ServerInfo{{Version: "6.2.14"}, {Version: "7.2.4", ClusterEnabled: true}} {
		if info.Unusable() == nil {
			t.Errorf("%+v passes", info)
		}
	}
}
