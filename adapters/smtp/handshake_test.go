package smtp_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/haru/haru/adapters/smtp"
	"github.com/haru/haru/internal/testfeed"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

// scriptedRelay sends script[0], then by turns reads through one entry and sends
// the next, and closes. It reads byte by byte, so the rest of the input stays unread.
func scriptedRelay(t *testing.T, script ...string) (url string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			for i, step := range script {
				if i%2 == 0 {
					_, _ = io.WriteString(conn, step+"\r\n")
					continue
				}
				var seen bytes.Buffer
				for err == nil && !bytes.HasSuffix(seen.Bytes(), []byte(step)) {
					_, err = io.CopyN(&seen, conn, 1)
				}
			}
			_ = conn.Close()
		}
	}()
	return "smtp://" + listener.Addr().String()
}

func writeFile(t testing.TB, content []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTLSAndLogin(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]testrelay.Options{
		"STARTTLS and PLAIN": {StartTLS: true, Mechanisms: "CRAM-MD5 PLAIN"},
		"STARTTLS and LOGIN": {StartTLS: true, Mechanisms: "LOGIN"},
		"smtps":              {ImplicitTLS: true},
	} {
		options.Username, options.Password = "user@example.com", "p@ss/word?#% 비밀"
		relay := startRelay(t, options)
		transport := newTransport(t, smtp.Options{URL: relay.URL(), CAFile: writeFile(t, relay.CA())})
		outcomes, err := testfeed.Send(t.Context(), t, transport, testfeed.Mails(3)...)
		if testfeed.Verdicts(outcomes) != "AAA" || err != nil || !relay.Mails()[0].TLS {
			t.Error(name, outcomes, err)
		}
	}
}

func TestTLSOffIgnoresTheOffer(t *testing.T) {
	t.Parallel()
	relay := startRelay(t, testrelay.Options{StartTLS: true})
	outcomes, _ := testfeed.Send(t.Context(), t, newTransport(t, smtp.Options{URL: relay.URL(), TLS: smtp.TLSOff}), testfeed.Mails(1)...)
	if testfeed.Verdicts(outcomes) != "A" || relay.Mails()[0].TLS {
		t.Error(outcomes)
	}
}

func TestHELOWhereEHLOIsUnknown(t *testing.T) {
	t.Parallel()
	relay := startRelay(t, testrelay.Options{NoPipelining: true, Hook: testrelay.Always(testrelay.AtHello, action{Reply: "502 what"})})
	if got := send(t, relay, testfeed.Mails(2)...); got != "AA" {
		t.Error(got)
	}
}

func TestConnectTellsRefusalFromOutage(t *testing.T) {
	t.Parallel()
	const login = "smtp://kim%40example.com:hunter2@"
	at := func(stage testrelay.Stage, reply string) testrelay.Options {
		return testrelay.Options{Username: "kim@example.com", Hook: testrelay.Always(stage, action{Reply: reply, HangUp: true})}
	}
	for name, tc := range map[string]struct {
		relay   testrelay.Options
		prefix  string
		policy  smtp.TLSPolicy
		refused bool
		says    string
	}{
		"wrong password":  {testrelay.Options{Username: "kim@example.com", Password: "other"}, login, "", true, "535 5.7.8"},
		"no AUTH":         {testrelay.Options{}, login, "", true, "AUTH PLAIN"},
		"untrusted":       {testrelay.Options{StartTLS: true}, "smtp://", "", true, "ca_file"},
		"no STARTTLS":     {testrelay.Options{}, "smtp://", smtp.TLSRequired, true, "STARTTLS"},
		"not a TLS port":  {testrelay.Options{}, "smtps://", "", true, "needs smtp://"},
		"barred":          {at(testrelay.AtGreeting, "554 write to admin@example.com"), login, "", true, "554 write to"},
		"busy":            {at(testrelay.AtGreeting, "421 busy"), login, "", false, "421 busy"},
		"not SMTP":        {at(testrelay.AtGreeting, "SSH-2.0"), login, "", false, "not SMTP"},
		"hang-up":         {at(testrelay.AtHello, ""), login, "", false, "EHLO"},
		"login is unwell": {at(testrelay.AtAuth, "454 4.7.0 hunter2"), login, "", false, "454 4.7.0"},
	} {
		url := tc.prefix + startRelay(t, tc.relay).Addr()
		_, err := newTransport(t, smtp.Options{URL: url, TLS: tc.policy}).Connect(t.Context())
		if err == nil || errors.Is(err, email.ErrTransportRefused) != tc.refused || !strings.Contains(err.Error(), tc.says) ||
			strings.Contains(err.Error(), "@") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNewRefusesBadOptionsWithoutQuotingThePassword(t *testing.T) {
	t.Parallel()
	for _, options := range []smtp.Options{
		{URL: ""}, {URL: "localhost:25"}, {URL: "http://localhost"}, {URL: "smtp://u:hunter2%zz@localhost"},
		{URL: "smtp://u:1/hunter2@localhost"}, {URL: "smtp://localhost?tls=off"}, {URL: "smtp://localhost", TLS: "yes"},
		{URL: "smtps://localhost", TLS: smtp.TLSOff}, {URL: "smtp://localhost", Timeout: -1},
		{URL: "smtp://localhost", CAFile: writeFile(t, []byte("no PEM"))},
	} {
		if _, err := smtp.New(options); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %v", options, err)
		}
	}
}
