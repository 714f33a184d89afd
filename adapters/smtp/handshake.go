package smtp

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/haru/haru/tasks/email"
)

// offers are the extensions that a relay named in its answer to EHLO.
type offers struct {
	pipelining, startTLS, smtpUTF8, size bool
	// maxSize is 0 where the relay states no limit.
	maxSize    int
	mechanisms []string
}

// Connect implements email.Transport.
func (t *Transport) Connect(ctx context.Context) (email.Connection, error) {
	socket, err := (&net.Dialer{Timeout: t.stepTimeout}).DialContext(ctx, "tcp", t.addr)
	if err != nil {
		return nil, fmt.Errorf("connect to the relay: %w", err)
	}
	c := &connection{transport: t, socket: socket, conn: socket, in: bufio.NewReaderSize(socket, maxReplyLine)}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	err = c.handshake()
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("relay %s: %w", t.addr, err)
	}
	return c, nil
}

func (c *connection) handshake() error {
	t := c.transport
	if t.implicitTLS {
		if err := c.secure(); err != nil {
			return err
		}
	}
	greeting, err := c.read(t.stepTimeout)
	if errors.Is(err, errSilent) && !t.implicitTLS {
		return fmt.Errorf("no greeting (a port that speaks TLS from the start needs smtps://): %w", err)
	}
	if err := expect("greeting", 220, greeting, err); err != nil {
		return err
	}
	if err := c.hello(); err != nil {
		return err
	}
	if !t.implicitTLS && t.policy != TLSOff {
		if err := c.startTLS(); err != nil {
			return err
		}
	}
	if t.user == nil {
		return nil
	}
	return c.logIn()
}

// expect turns any reply but the wanted one into an error, a refusal if the reply is permanent.
func expect(step string, code int, r reply, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", step, err)
	case r.code == code:
		return nil
	case r.code >= 500:
		return refusal("%s: %s", step, r.redacted())
	}
	return fmt.Errorf("%s: %s", step, r.redacted())
}

func refusal(format string, args ...any) error {
	return fmt.Errorf("%w: %s", email.ErrTransportRefused, fmt.Sprintf(format, args...))
}

func (c *connection) hello() error {
	name := c.transport.helloName
	if name == "" {
		host, _, _ := net.SplitHostPort(c.socket.LocalAddr().String())
		if strings.Contains(host, ":") {
			host = "IPv6:" + host
		}
		name = "[" + host + "]"
	}
	r, err := c.ask("EHLO " + name)
	if err == nil && (r.code == 500 || r.code == 502) {
		r, err = c.ask("HELO " + name)
	}
	c.offers = parseOffers(r)
	return expect("EHLO", 250, r, err)
}

func parseOffers(r reply) offers {
	var o offers
	for _, line := range strings.Split(strings.ToUpper(string(r.raw)), "\n")[1:] {
		// Old relays write AUTH=LOGIN.
		words := strings.Fields(strings.Replace(line[min(4, len(line)):], "=", " ", 1))
		if len(words) == 0 {
			continue
		}
		switch words[0] {
		case "PIPELINING":
			o.pipelining = true
		case "STARTTLS":
			o.startTLS = true
		case "SMTPUTF8":
			o.smtpUTF8 = true
		case "AUTH":
			o.mechanisms = append(o.mechanisms, words[1:]...)
		case "SIZE":
			o.size = true
			o.maxSize, _ = strconv.Atoi(words[len(words)-1]) // no number means no limit
		}
	}
	return o
}

func (c *connection) startTLS() error {
	if !c.offers.startTLS {
		t := c.transport
		if t.policy == TLSRequired {
			return refusal("it does not offer STARTTLS; use smtps://, or set tls to off to send in the clear")
		}
		if t.user != nil && !t.loopback {
			return refusal("it does not offer STARTTLS; set tls to off to send the password in the clear")
		}
		return nil
	}
	r, err := c.ask("STARTTLS")
	if err := expect("STARTTLS", 220, r, err); err != nil {
		return err
	}
	if err := c.secure(); err != nil {
		return err
	}
	return c.hello()
}

func (c *connection) secure() error {
	conn := tls.Client(c.socket, c.transport.tls)
	_ = conn.SetDeadline(time.Now().Add(c.transport.stepTimeout)) // fails only if the handshake will
	err := conn.Handshake()
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return refusal("%v; for a private CA, set ca_file", err)
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return refusal("the port does not speak TLS; one that uses STARTTLS needs smtp://")
	}
	if err != nil {
		return fmt.Errorf("TLS handshake: %w", explain(err))
	}
	// Anything that came before the handshake could be anybody's, so it is dropped.
	c.conn = conn
	c.in.Reset(conn)
	return nil
}

func (c *connection) logIn() error {
	username := c.transport.user.Username()
	password, _ := c.transport.user.Password()
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	var lines []string
	switch {
	case slices.Contains(c.offers.mechanisms, "PLAIN"):
		lines = []string{"AUTH PLAIN " + encode("\x00"+username+"\x00"+password)}
	case slices.Contains(c.offers.mechanisms, "LOGIN"):
		lines = []string{"AUTH LOGIN", encode(username), encode(password)}
	default:
		return refusal("it offers neither AUTH PLAIN nor LOGIN; check the port and tls, or take the user out of the URL")
	}
	var r reply
	for _, line := range lines {
		var err error
		if r, err = c.ask(line); err != nil {
			return fmt.Errorf("login: %w", err)
		}
		if r.code != 334 {
			break
		}
	}
	switch {
	case r.code == 235:
		return nil
	case r.code >= 500:
		return refusal("login answered %s; check the user and password", r.codes())
	}
	return fmt.Errorf("login answered %s", r.codes())
}
