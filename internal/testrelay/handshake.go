package testrelay

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"strings"
)

func (s *session) hello() {
	s.reset()
	if s.intercepted(AtHello) {
		return
	}
	options := &s.relay.options
	s.reply("250-testrelay")
	if !options.NoPipelining {
		s.reply("250-PIPELINING")
	}
	if options.StartTLS && !s.secure {
		s.reply("250-STARTTLS")
	} else if options.Username != "" {
		s.reply("250-AUTH " + s.mechanisms())
	}
	for _, extension := range options.Extensions {
		s.reply("250-" + extension)
	}
	s.reply("250 8BITMIME")
}

func (s *session) mechanisms() string { return cmp.Or(s.relay.options.Mechanisms, "PLAIN LOGIN") }

func (s *session) startTLS() {
	if !s.relay.options.StartTLS || s.secure {
		s.reply("502 5.5.1 STARTTLS is not offered")
		return
	}
	if s.intercepted(AtStartTLS) {
		return
	}
	s.reply("220 2.0.0 ready")
	s.flush()
	s.conn, s.secure = tls.Server(s.conn, s.relay.tls), true
	s.in.Reset(s)
}

func (s *session) auth(argument string) {
	if s.intercepted(AtAuth) {
		return
	}
	mechanism, initial, _ := strings.Cut(argument, " ")
	if !strings.Contains(s.mechanisms(), mechanism) {
		s.reply("504 5.5.4 mechanism not offered")
		return
	}
	var username, password string
	if mechanism == "LOGIN" {
		username, password = s.answer(initial, "Username:"), s.answer("", "Password:")
	} else if parts := strings.Split(s.answer(initial, ""), "\x00"); len(parts) == 3 {
		username, password = parts[1], parts[2]
	}
	s.loggedIn = username == s.relay.options.Username && password == s.relay.options.Password
	if s.loggedIn {
		s.reply("235 2.7.0 welcome")
	} else {
		s.reply("535 5.7.8 wrong password for " + username)
	}
}

// answer decodes what the client gave already, or else asks for it.
func (s *session) answer(given, question string) string {
	if given == "" {
		s.reply("334 " + base64.StdEncoding.EncodeToString([]byte(question)))
		given = s.readLine()
	}
	decoded, _ := base64.StdEncoding.DecodeString(given) // garbage fails as a wrong password
	return string(decoded)
}
