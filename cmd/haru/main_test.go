package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestCommandsThatNeedNoServers(t *testing.T) {
	s := newShell(t)
	s.haru(0, "window --calendar KR --at 2027-01-08T15:00:00Z").prints("2027-01-11T09:00:00+09:00\nKR is closed: Saturday\n")
	s.haru(0, "window --at 2027-01-08T23:59").says("2027-01-08T23:59:00+09:00\nKR is open")
	s.haru(1, "window --at tomorrow").says("--at", "is not a time")
	s.haru(1, "window --calendar Mars").says("unknown calendar")
	s.haru(0, "calendar holidays KR --year 2027").says("2027-02-07\t설날")
	s.haru(0, "calendar list --json").says(`"name":"KR"`)
	s.pipe("", 0, "cron", "next", "0 3 L * *", "--from", "2027-01-31T03:00:00+09:00", "--count", "2").
		prints("2027-02-28T03:00:00+09:00\n2027-03-31T03:00:00+09:00\n")
	s.pipe("", 1, "cron", "next", "0 0 30 2 *").prints("")
	s.haru(0, "--version").says("haru ")
	s.haru(0, "").says("Usage:")
	s.haru(2, "mail lst").says("list", "--help").prints("")
	s.haru(1, "mail list").says("HARU_DATABASE_URL is not set")
	s.haru(1, "env").says("no `haru dev` is running")
	s.elsewhere("COMP_LINE=haru mail ca").haru(0, "").prints("cancel\n")
}

func TestHealthWants200(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/up", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("/moved", http.RedirectHandler("/up", http.StatusFound))
	server := httptest.NewServer(mux)
	defer server.Close()
	for path, want := range map[string]int{"/up": 0, "/moved": 1, "/missing": 1} {
		var out strings.Builder
		if got := Main(t.Context(), []string{"health", server.URL + path}, nil, &out, &out); got != want {
			t.Errorf("%s: got %d, want %d: %s", path, got, want, &out)
		}
	}
}

func TestHarmlessTextHasNoControlsAndKeepsJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a한\"\\\x1b\x7f\u009b\u202e\r\n\t"))).Draw(t, "text")
		if strings.ContainsFunc(harmless(text), func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("got %q", harmless(text))
		}
		encoded, _ := json.Marshal(text)
		var decoded string
		if err := json.Unmarshal([]byte(harmless(string(encoded))), &decoded); err != nil || decoded != text {
			t.Fatalf("got %q, %v", decoded, err)
		}
	})
}
