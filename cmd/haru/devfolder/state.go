package devfolder

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/haru/haru/adapters/config"
)

// State is how to reach one `haru dev`. Tokens and ports are kept across starts, so that links and scripts go on working.
type State struct {
	Dir         string `json:"-"`
	DatabaseURL string `json:"database_url"`
	RedisURL    string `json:"redis_url"`
	InboxURL    string `json:"inbox_url"`
	AdminToken  string `json:"admin_token"`
	SendToken   string `json:"send_token"`
	Ports       Ports  `json:"ports"`
}

// Ports are all on 127.0.0.1.
type Ports struct {
	HTTP     int `json:"http"`
	Public   int `json:"public"`
	Postgres int `json:"postgres"`
	Redis    int `json:"redis"`
	Inbox    int `json:"inbox"`
}

// Variable is one environment variable.
type Variable struct{ Name, Value string }

// ConfigDir is the folder of settings that the user may edit.
func (s State) ConfigDir() string { return filepath.Join(s.Dir, "config") }

// URL is where the dashboard and the API are.
func (s State) URL() string { return "http://" + Addr(s.Ports.HTTP) }

// Addr is a port's address.
func Addr(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// Variables is the environment that names this installation. haru.yaml uses the DEV_ ones.
func (s State) Variables() []Variable {
	return []Variable{
		{"HARU_DATABASE_URL", s.DatabaseURL},
		{"HARU_REDIS_URL", s.RedisURL},
		{"HARU_CONFIG_DIR", s.ConfigDir()},
		{"HARU_ADMIN_TOKEN", s.AdminToken},
		{"HARU_SEND_TOKEN", s.SendToken},
		{"HARU_URL", s.URL()},
		{"DEV_INBOX_URL", s.InboxURL},
		{"DEV_PUBLIC_URL", "http://" + Addr(s.Ports.Public)},
	}
}

// Adopt puts Variables in place of this process's own settings, and reads them.
// Other HARU_* variables stay, as haru.yaml may take a password from one.
func (s State) Adopt() (config.Env, error) {
	for name := range strings.FieldsSeq("HTTP_ADDR PUBLIC_ADDR TARGETS MIGRATE SHUTDOWN_TIMEOUT DATABASE_CONNECTIONS") {
		if err := os.Unsetenv("HARU_" + name); err != nil {
			return config.Env{}, err
		}
	}
	for _, variable := range s.Variables() {
		if err := os.Setenv(variable.Name, variable.Value); err != nil {
			return config.Env{}, err
		}
	}
	return config.LoadEnv()
}
