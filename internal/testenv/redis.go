package testenv

import (
	"maps"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/localservers"
)

// Redis starts a server for this test alone.
func Redis(t testing.TB) (client redis.UniversalClient, url string) {
	t.Helper()
	server := RedisServer(t, nil)
	return connect(t, server), server.URL()
}

// RedisServer is for tests that kill, restart or configure their Redis. settings are redis.conf directives.
func RedisServer(t testing.TB, settings map[string]string) *localservers.Server {
	t.Helper()
	all := map[string]string{"appendfsync": "no"}
	maps.Copy(all, settings)
	server, err := localservers.StartRedis(t.Context(), localservers.Options{Dir: t.TempDir(), Settings: all})
	must(t, err)
	t.Cleanup(server.Kill)
	return server
}

// connect does without adapters/redis, so that the packages which that one imports can use testenv.
func connect(t testing.TB, server *localservers.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), Password: server.Password(), ContextTimeoutEnabled: true})
	t.Cleanup(func() { _ = client.Close() }) // the test may have closed it
	return client
}
