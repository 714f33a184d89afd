package main

import (
	"encoding/json"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/internal/testenv"
)

func (s *shell) dev(args ...string) (*exec.Cmd, result) {
	s.t.Helper()
	cmd, output := s.start("haru", append([]string{"dev"}, args...)...)
	testenv.Eventually(s.t, "the first screen", func() bool { return strings.Contains(output(), "Ready.") || strings.Contains(output(), "haru: ") })
	return cmd, result{t: s.t, stdout: output()}.says("transactional@example.com sent at", "/sign-in?")
}

func TestDevFromFirstStartToRestart(t *testing.T) {
	s := newShell(t)
	port, err := localservers.FreePort()
	s.check(err)
	production, productionURL := testenv.EmptyPostgres(t)
	first := s.elsewhere("HARU_DATABASE_URL=" + productionURL)
	first.dir, first.db = s.dir, production
	dev, screen := first.dev("--port", strconv.Itoa(port))
	screen.says("deleted 2500 rows", "3 accounts warned", "4 accounts anonymized")
	if !regexp.MustCompile(`business@example.com (sent at|held: .+; waits until)`).MatchString(screen.stdout) {
		t.Errorf("no word of the business mail in:\n%s", screen.stdout)
	}
	first.expectRows(0, "pg_namespace WHERE nspname = 'haru'")
	first.haru(1, "mail list").says("HARU_REDIS_URL is not set")
	if saved, _ := filepath.Glob(filepath.Join(s.dir, ".haru/inbox/*.eml")); len(saved) == 0 {
		t.Error("the inbox is empty")
	}

	const send = "send .haru/config/people.csv --template welcome --subject Hi"
	s.haru(0, send).says("Using `haru dev`", "Queued 3 mails")
	s.haru(1, "send .haru --text Hi --subject Hi").says("is a folder")
	s.haru(0, "schedule run purge --dry-run").says("would delete 100 rows")
	s.haru(0, "doctor")
	s.haru(1, "dev").says("already running")
	var variables map[string]string
	s.check(json.Unmarshal([]byte(s.elsewhere().haru(0, "env --json").stdout), &variables))
	s.haru(0, "health "+variables["HARU_URL"]+"/readyz")

	s.check(dev.Process.Kill())
	_ = dev.Wait()
	s.haru(1, "mail list").says("haru dev")
	dev, screen = s.dev()
	screen.says("deleted 100 rows")
	s.haru(0, send).says("3 repeats")

	s.check(json.Unmarshal([]byte(s.haru(0, "env --json").stdout), &variables))
	s.check(dev.Process.Signal(os.Interrupt))
	s.check(dev.Wait())
	for name, value := range variables {
		if address, err := url.Parse(value); err == nil && address.Host != "" {
			if connection, err := net.Dial("tcp", address.Host); err == nil {
				t.Errorf("%s still answers after Ctrl-C", name)
				_ = connection.Close()
			}
		}
	}
	s.haru(1, "dev --dir .").says("holds other files")
}
