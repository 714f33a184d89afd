// Package smtp delivers mail to a relay, in one round trip a mail where the relay offers pipelining.
package smtp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"
)

// TLSPolicy says whether an smtp:// connection must be upgraded by STARTTLS.
// The relay's certificate is verified whenever TLS is used.
type TLSPolicy string

// The policies. The empty one means TLSOptional on loopback and TLSRequired elsewhere.
const (
	TLSRequired TLSPolicy = "required"
	TLSOptional TLSPolicy = "optional"
	TLSOff      TLSPolicy = "off"
)

const (
	defaultTimeout = time.Minute
	// maxStepTimeout bounds the waits where giving up puts no mail in doubt.
	maxStepTimeout = 15 * time.Second
)

// Options say how to reach a relay.
type Options struct {
	// URL is smtp://user:password@host:port or smtps://...; the ports default to 587 and 465.
	URL string
	// CAFile holds PEM certificates to trust in place of the system's.
	CAFile string
	TLS    TLSPolicy
	// Timeout is the wait for the answer to a mail's final dot, a minute by
	// default. Every other wait is this or 15 s, whichever is shorter.
	Timeout time.Duration
}

// Transport is an email.Transport for one relay. It is safe for concurrent use.
type Transport struct {
	addr, helloName         string
	user                    *url.Userinfo
	implicitTLS, loopback   bool
	policy                  TLSPolicy
	tls                     *tls.Config
	stepTimeout, dotTimeout time.Duration
	history                 history
}

// New checks the options. It does not connect.
func New(options Options) (*Transport, error) {
	// The parser's own error would quote the password.
	u, err := url.Parse(options.URL)
	if err != nil || (u.Scheme != "smtp" && u.Scheme != "smtps") || u.Hostname() == "" ||
		strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the relay's URL must look like smtp://user:password@host:587 or smtps://host:465, " +
			"with characters such as / ? # % in the password percent-encoded")
	}
	if options.Timeout < 0 {
		return nil, errors.New("timeout must not be negative")
	}
	t := &Transport{
		helloName:   helloName(),
		user:        u.User,
		implicitTLS: u.Scheme == "smtps",
		loopback:    strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback(),
		dotTimeout:  cmp.Or(options.Timeout, defaultTimeout),
		tls: &tls.Config{
			ServerName: u.Hostname(), MinVersion: tls.VersionTLS12,
			ClientSessionCache: tls.NewLRUClientSessionCache(1),
			// Small records help browsers; here they would only cost a write each.
			DynamicRecordSizingDisabled: true,
		},
	}
	t.stepTimeout = min(t.dotTimeout, maxStepTimeout)
	port := "587"
	if t.implicitTLS {
		port = "465"
	}
	t.addr = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	if t.policy, err = t.choosePolicy(options.TLS); err != nil {
		return nil, err
	}
	if options.CAFile != "" {
		if t.tls.RootCAs, err = readCA(options.CAFile); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *Transport) choosePolicy(asked TLSPolicy) (TLSPolicy, error) {
	switch {
	case asked == "" && t.loopback:
		return TLSOptional, nil
	case asked == "":
		return TLSRequired, nil
	case asked == TLSOff && t.implicitTLS:
		return "", errors.New("tls is off but the URL is smtps://; use smtp:// or leave tls out")
	case asked == TLSRequired, asked == TLSOptional, asked == TLSOff:
		return asked, nil
	}
	return "", fmt.Errorf("tls is %q; use required, optional or off", asked)
}

func readCA(file string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read ca_file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("ca_file %s holds no PEM certificate", file)
	}
	return pool, nil
}

// helloName is this host's name if it is fully qualified. Strict relays refuse
// any other, such as a pod's, so the connection's own address stands in then.
func helloName() string {
	name, _ := os.Hostname()
	if !strings.Contains(name, ".") {
		return ""
	}
	return name
}
