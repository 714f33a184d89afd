package config_test

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/adapters/config"
)

func loadEnv(t *testing.T, entries ...string) (config.Env, error) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "HARU_") {
			t.Setenv(name, "") // restores it afterwards
			_ = os.Unsetenv(name)
		}
	}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	return config.LoadEnv()
}

func TestEnvDefaults(t *testing.T) {
	env, err := loadEnv(t, "HARU_PORT=tcp://192.0.2.1:80", "HARU_SERVICE_HOST=192.0.2.1", "HARU_MIGRATE=")
	equal(t, err, nil)
	equal(t, env, config.Env{ConfigDir: ".", Targets: []string{}, Migrate: true, ShutdownTimeout: 25 * time.Second, DatabaseConnections: 16})
	if err := env.RequireServers(); err == nil || strings.Count(err.Error(), "_URL is not set") != 2 {
		t.Errorf("RequireServers = %v", err)
	}
}

func TestEnvIsRead(t *testing.T) {
	env, err := loadEnv(t, "HARU_DATABASE_URL=d", "HARU_REDIS_URL=r", "HARU_CONFIG_DIR=/etc/haru", "HARU_HTTP_ADDR=:8080",
		"HARU_PUBLIC_ADDR=[::1]:8081", "HARU_ADMIN_TOKEN=a\n", "HARU_SEND_TOKEN=s", "HARU_TARGETS=big, eu", "HARU_MIGRATE=false",
		"HARU_LOG_LEVEL=debug", "HARU_SHUTDOWN_TIMEOUT=1m", "HARU_DATABASE_CONNECTIONS=5")
	equal(t, err, nil)
	equal(t, env.RequireServers(), nil)
	equal(t, env, config.Env{
		DatabaseURL: "d", RedisURL: "r", ConfigDir: "/etc/haru", HTTPAddr: ":8080", PublicAddr: "[::1]:8081", AdminToken: "a", SendToken: "s",
		Targets: []string{"big", "eu"}, LogLevel: slog.LevelDebug, ShutdownTimeout: time.Minute, DatabaseConnections: 5,
	})
}

func TestEnvMistakes(t *testing.T) {
	for entries, want := range map[string]string{
		"HARU_HTTP_ADDR=8080":                            "HARU_HTTP_ADDR: \"8080\" is not an address",
		"HARU_MIGRATE=nope":                              "neither true nor false",
		"HARU_LOG_LEVEL=loud":                            "use debug, info",
		"HARU_SHUTDOWN_TIMEOUT=25":                       "with a unit",
		"HARU_DATABASE_CONNECTIONS=0":                    "4 or more",
		"HARU_REDIS_URI=s3cret":                          "did you mean HARU_REDIS_URL?",
		"HARU_ADMIN_TOKEN=s3cret HARU_SEND_TOKEN=s3cret": "every sender would be an admin",
	} {
		_, err := loadEnv(t, strings.Fields(entries)...)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %s", entries, err, want)
		}
	}
}
