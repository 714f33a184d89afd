// Package config reads the environment and haru.yaml into checked, typed values.
// Its errors say where the mistake is and how to fix it, and never show a secret.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Env is the HARU_* variables, with defaults filled in. An empty variable counts as unset.
type Env struct {
	DatabaseURL string
	RedisURL    string
	// ConfigDir is "." unless set.
	ConfigDir string
	// HTTPAddr is empty unless set, because the default depends on the program.
	HTTPAddr   string
	PublicAddr string
	AdminToken string
	SendToken  string
	// Targets are the schedule targets that a worker serves besides "all".
	Targets             []string
	Migrate             bool
	LogLevel            slog.Level
	ShutdownTimeout     time.Duration
	DatabaseConnections int
}

// LoadEnv reads the environment and reports every variable that is wrong. None is required: see RequireServers.
func LoadEnv() (Env, error) {
	var r envReader
	env := Env{
		DatabaseURL: r.text("HARU_DATABASE_URL"),
		RedisURL:    r.text("HARU_REDIS_URL"),
		ConfigDir:   cmp.Or(r.text("HARU_CONFIG_DIR"), "."),
		AdminToken:  r.text("HARU_ADMIN_TOKEN"),
		SendToken:   r.text("HARU_SEND_TOKEN"),
		Targets:     strings.Fields(strings.ReplaceAll(r.text("HARU_TARGETS"), ",", " ")),

		HTTPAddr:            variable(&r, "HARU_HTTP_ADDR", "", parseListenAddr),
		PublicAddr:          variable(&r, "HARU_PUBLIC_ADDR", "", parseListenAddr),
		Migrate:             variable(&r, "HARU_MIGRATE", true, parseSwitch),
		LogLevel:            variable(&r, "HARU_LOG_LEVEL", slog.LevelInfo, parseLogLevel),
		ShutdownTimeout:     variable(&r, "HARU_SHUTDOWN_TIMEOUT", 25*time.Second, parseDuration),
		DatabaseConnections: variable(&r, "HARU_DATABASE_CONNECTIONS", 16, parsePoolSize),
	}
	if env.AdminToken != "" && env.AdminToken == env.SendToken {
		r.errs = append(r.errs, errors.New("HARU_SEND_TOKEN is the same as HARU_ADMIN_TOKEN, so every sender would be an admin; give it another value"))
	}
	r.findMisspellings()
	return env, errors.Join(r.errs...)
}

// RequireServers says which of the two server URLs is missing.
func (e Env) RequireServers() error { return errors.Join(e.RequireDatabase(), e.RequireRedis()) }

// RequireDatabase fails if HARU_DATABASE_URL is missing.
func (e Env) RequireDatabase() error {
	if e.DatabaseURL == "" {
		return errors.New("HARU_DATABASE_URL is not set; set it to postgres://user:password@host:5432/database, or try `haru dev`")
	}
	return nil
}

// RequireRedis fails if HARU_REDIS_URL is missing.
func (e Env) RequireRedis() error {
	if e.RedisURL == "" {
		return errors.New("HARU_REDIS_URL is not set; set it to redis://:password@host:6379, or try `haru dev`")
	}
	return nil
}

type envReader struct {
	set, unset []string
	errs       []error
}

func (r *envReader) text(name string) string {
	value := strings.TrimSpace(os.Getenv(name)) // a secret made from a file often ends in a newline
	if value == "" {
		r.unset = append(r.unset, name)
	} else {
		r.set = append(r.set, name)
	}
	return value
}

func variable[T any](r *envReader, name string, fallback T, parse func(string) (T, error)) T {
	text := r.text(name)
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("%s: %w", name, err))
	}
	return value
}

// findMisspellings refuses only near misses of a variable that is unset:
// Kubernetes makes up HARU_* variables of its own for a Service named haru.
func (r *envReader) findMisspellings() {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, "HARU_") || slices.Contains(r.set, name) || slices.Contains(r.unset, name) {
			continue
		}
		if meant := nearest(name, r.unset); meant != "" {
			r.errs = append(r.errs, fmt.Errorf("%s is not a setting; did you mean %s?", name, meant))
		}
	}
}

func parseListenAddr(text string) (string, error) {
	_, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q is not an address to listen on; write 127.0.0.1:8080, or :8080 for every interface", text)
	}
	return text, nil
}

func parseSwitch(text string) (bool, error) {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return on, nil
}

func parseLogLevel(text string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(text)) != nil {
		return 0, fmt.Errorf("%q is not a level; use debug, info, warn or error", text)
	}
	return level, nil
}

// parsePoolSize leaves room for a job's transaction, the mail that it sends and the renewal of leases.
func parsePoolSize(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 4 {
		return 0, fmt.Errorf("%q is not a whole number of 4 or more", text)
	}
	return n, nil
}
