package testrelay

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"strings"
	"time"
)

// session is one connection.
type session struct {
	relay   *Relay
	stopped <-chan struct{}
	conn    net.Conn
	in      *bufio.Reader
	out     []byte

	secure, loggedIn, over bool
	accepted               int
	// mail is the open transaction; there is none while Began is zero.
	mail Mail
}

func (r *Relay) converse(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	s := &session{relay: r, stopped: ctx.Done(), conn: conn}
	s.in = bufio.NewReaderSize(s, 32<<10)
	if r.options.ImplicitTLS {
		s.conn, s.secure = tls.Server(conn, r.tls), true
	}
	if !s.intercepted(AtGreeting) {
		s.reply("220 testrelay ESMTP")
	}
	for !s.over {
		s.command(s.readLine())
	}
	s.reset()
	s.flush()
	_ = conn.Close()
}

// Read sends the pending replies before it waits, so they leave when the input runs dry.
func (s *session) Read(p []byte) (int, error) {
	s.flush()
	return s.conn.Read(p)
}

func (s *session) reply(line string) { s.out = append(append(s.out, line...), "\r\n"...) }

func (s *session) flush() {
	if len(s.out) == 0 {
		return
	}
	time.Sleep(s.relay.options.RoundTrip)
	s.relay.roundTrips.Add(1)
	_, _ = s.conn.Write(s.out) // the next read reports a dead connection
	s.out = s.out[:0]
}

func (s *session) readLine() string {
	line, err := s.in.ReadSlice('\n')
	if err != nil {
		s.over = true
	} else if s.relay.options.NoPipelining && s.in.Buffered() > 0 {
		s.reply("554 5.5.0 pipelining was not offered")
		s.over = true
	}
	return string(bytes.TrimRight(line, "\r\n"))
}

func (s *session) command(line string) {
	if s.over {
		return
	}
	verb, rest, _ := strings.Cut(line, " ")
	switch strings.ToUpper(verb) {
	case "MAIL":
		s.mailFrom(rest)
	case "RCPT":
		s.rcptTo(rest)
	case "DATA":
		s.data()
	case "EHLO":
		s.hello()
	case "STARTTLS":
		s.startTLS()
	case "AUTH":
		s.auth(rest)
	case "RSET", "HELO":
		s.reset()
		s.reply("250 ok")
	case "NOOP":
		s.reply("250 ok")
	case "QUIT":
		s.reply("221 bye")
		s.over = true
	default:
		s.reply("500 5.5.2 unknown command")
	}
}

func (s *session) reset() {
	if !s.mail.Began.IsZero() {
		s.relay.addInFlight(-1)
	}
	s.mail = Mail{}
}

// path splits "FROM:<address> params".
func path(argument string) (address, params string) {
	_, argument, _ = strings.Cut(argument, "<")
	end := strings.LastIndexByte(argument, '>')
	return argument[:max(end, 0)], strings.TrimSpace(argument[end+1:])
}

func (s *session) mailFrom(argument string) {
	switch {
	case s.relay.options.Username != "" && !s.loggedIn:
		s.reply("530 5.7.0 authentication required")
	case !s.mail.Began.IsZero():
		s.reply("503 5.5.1 nested MAIL")
	default:
		s.mail = Mail{Began: time.Now(), TLS: s.secure}
		s.mail.From, s.mail.Params = path(argument)
		s.relay.addInFlight(1)
		if s.intercepted(AtMail) {
			s.reset()
			return
		}
		s.reply("250 2.1.0 ok")
	}
}

func (s *session) rcptTo(argument string) {
	switch {
	case s.mail.Began.IsZero():
		s.reply("503 5.5.1 MAIL first")
	case s.mail.To != "":
		s.reply("452 4.5.3 one recipient a mail")
	default:
		s.mail.To, _ = path(argument)
		if s.intercepted(AtRcpt) {
			s.mail.To = ""
			return
		}
		s.reply("250 2.1.5 ok")
	}
}

func (s *session) data() {
	if s.mail.To == "" {
		s.reply("503 5.5.1 RCPT first")
		return
	}
	if s.intercepted(AtData) {
		return
	}
	defer s.reset()
	s.reply("354 go ahead")
	if s.intercepted(BeforeBody) || !s.readBody() {
		return
	}
	s.mail.Ended = time.Now()
	if s.intercepted(AtDot) {
		return
	}
	s.relay.accept(s.mail)
	s.accepted++
	if s.intercepted(AfterAccept) {
		return
	}
	s.reply("250 2.0.0 queued")
	s.intercepted(AfterReply)
}

// readBody reads through the final dot and says whether it came.
func (s *session) readBody() bool {
	for {
		line, err := s.in.ReadSlice('\n')
		if err != nil {
			s.over = true
			return false
		}
		if string(line) == ".\r\n" {
			return true
		}
		if s.relay.options.KeepData {
			s.mail.Data = append(s.mail.Data, bytes.TrimPrefix(line, []byte("."))...)
		}
	}
}
