// Package testrelay is a real SMTP server on loopback for tests, benchmarks and
// fault drills. It records what it accepts and misbehaves on request.
package testrelay

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Options configure a Relay. The zero value accepts and records every mail, with pipelining.
type Options struct {
	// Addr defaults to a free port on 127.0.0.1.
	Addr string
	// KeepData keeps each mail's content in Mail.Data.
	KeepData bool
	// OnMail gets each accepted mail in place of the record, before the client
	// hears of it. Connections call it concurrently.
	OnMail func(Mail)
	// Hook is the first hook; see SetHook.
	Hook Hook
	// RoundTrip is waited before each batch of replies, like a relay that far away.
	RoundTrip time.Duration
	// NoPipelining stops offering PIPELINING and drops a client that pipelines anyway.
	NoPipelining bool
	// Extensions are further EHLO lines, such as "SIZE 1000" or "SMTPUTF8".
	Extensions []string
	// StartTLS offers STARTTLS; ImplicitTLS speaks TLS from the first byte. See Relay.CA.
	StartTLS, ImplicitTLS bool
	// Username, when set, makes AUTH necessary.
	Username, Password string
	// Mechanisms defaults to "PLAIN LOGIN".
	Mechanisms string
}

// Mail is an accepted mail.
type Mail struct {
	From, To string
	// Params follow the address in the MAIL command.
	Params string
	// Began is when MAIL arrived, and Ended when the final dot did.
	Began, Ended time.Time
	// Data is the content with dot-stuffing undone, if Options.KeepData is set.
	Data []byte
	TLS  bool
}

// Relay is a running server. Its methods are safe for concurrent use.
type Relay struct {
	options Options
	addr    string
	ca      []byte
	tls     *tls.Config
	hook    atomic.Pointer[Hook]

	accepted, connections, roundTrips atomic.Int64

	mu                    sync.Mutex
	mails                 []Mail
	inFlight, maxInFlight int

	runMu sync.Mutex
	stop  func() // nil while stopped
}

// Start listens and serves until Stop.
func Start(options Options) (*Relay, error) {
	r := &Relay{options: options, addr: cmp.Or(options.Addr, "127.0.0.1:0")}
	r.SetHook(options.Hook)
	if options.StartTLS || options.ImplicitTLS {
		certs, err := NewCertificates()
		if err != nil {
			return nil, err
		}
		if r.tls, err = certs.ServerConfig(); err != nil {
			return nil, err
		}
		r.ca = certs.CA
	}
	listener, err := net.Listen("tcp", r.addr)
	if err != nil {
		return nil, fmt.Errorf("start the relay: %w", err)
	}
	r.addr = listener.Addr().String()
	r.serve(listener)
	return r, nil
}

// Stop closes the port and every connection, and waits for them. The record stays.
func (r *Relay) Stop() {
	r.runMu.Lock()
	defer r.runMu.Unlock()
	if r.stop != nil {
		r.stop()
		r.stop = nil
	}
}

// Restart opens the same port again after Stop.
func (r *Relay) Restart() error {
	r.runMu.Lock()
	defer r.runMu.Unlock()
	listener, err := net.Listen("tcp", r.addr)
	if err != nil {
		return fmt.Errorf("restart the relay: %w", err)
	}
	r.serve(listener)
	return nil
}

func (r *Relay) serve(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			r.connections.Add(1)
			running.Go(func() { r.converse(ctx, conn) })
		}
	})
	r.stop = func() {
		_ = listener.Close()
		cancel()
		running.Wait()
	}
}

// SetHook replaces the hook, on open connections too. With nil the relay behaves.
func (r *Relay) SetHook(hook Hook) { r.hook.Store(&hook) }

// Addr is the host and port.
func (r *Relay) Addr() string { return r.addr }

// URL is the relay as a transport's settings name it, with its credentials.
func (r *Relay) URL() string {
	u := url.URL{Scheme: "smtp", Host: r.addr}
	if r.options.ImplicitTLS {
		u.Scheme = "smtps"
	}
	if r.options.Username != "" {
		u.User = url.UserPassword(r.options.Username, r.options.Password)
	}
	return u.String()
}

// CA is the PEM certificate that a client must trust when TLS is on.
func (r *Relay) CA() []byte { return r.ca }

// Mails returns the record in order of acceptance.
func (r *Relay) Mails() []Mail {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.mails)
}

// Count is the number of accepted mails, those given to OnMail included.
func (r *Relay) Count() int { return int(r.accepted.Load()) }

// Connections is the number of connections ever taken.
func (r *Relay) Connections() int { return int(r.connections.Load()) }

// RoundTrips is the number of times that replies were sent.
func (r *Relay) RoundTrips() int { return int(r.roundTrips.Load()) }

// MaxInFlight is the most mails that were ever between MAIL and their dot at once.
func (r *Relay) MaxInFlight() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.maxInFlight
}

func (r *Relay) addInFlight(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inFlight += n
	r.maxInFlight = max(r.maxInFlight, r.inFlight)
}

func (r *Relay) accept(mail Mail) {
	defer r.accepted.Add(1)
	if r.options.OnMail != nil {
		r.options.OnMail(mail)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mails = append(r.mails, mail)
}
