// Package faultproxy is a TCP proxy on loopback that breaks its link on request.
package faultproxy

import (
	"io"
	"net"
	"net/url"
	"regexp"
	"sync"
	"sync/atomic"
	"time"
)

// Fault is what the link does to its traffic. The zero value passes everything.
type Fault struct {
	// Refuse closes new connections at once.
	Refuse bool
	// LoseReplies passes requests on, and closes each connection when its next reply comes.
	LoseReplies bool
	// LoseReplyTo does the same to only the requests that match, such as a COMMIT.
	LoseReplyTo *regexp.Regexp
	// Silence passes requests on, and leaves each connection open but mute for good once a reply comes.
	Silence bool
	// Delay holds back each piece of a reply.
	Delay time.Duration
}

// Proxy is a running proxy. Its methods are safe for concurrent use.
type Proxy struct {
	listener net.Listener
	target   *url.URL

	mu    sync.Mutex
	fault Fault
	open  map[net.Conn]bool
}

// Start proxies to the host and port of a URL.
func Start(target string) (*Proxy, error) {
	parsed, err := url.Parse(target)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: parsed, open: map[net.Conn]bool{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p, nil
}

// URL is the target's URL by way of the proxy.
func (p *Proxy) URL() string {
	through := *p.target
	through.Host = p.Addr()
	return through.String()
}

// Addr is the proxy's host and port.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Set replaces the fault, on open connections too.
func (p *Proxy) Set(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// Cut closes the open connections.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.open {
		_ = conn.Close()
	}
}

// Close ends the proxy.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Cut()
}

func (p *Proxy) current() Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fault
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	p.open[client] = true
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		delete(p.open, client)
		p.mu.Unlock()
	}()
	if p.current().Refuse {
		return
	}
	server, err := net.Dial("tcp", p.target.Host)
	if err != nil {
		return
	}
	var doomed atomic.Bool
	go func() {
		defer server.Close()
		pass(server, client, func(request []byte) bool {
			if pattern := p.current().LoseReplyTo; pattern != nil && pattern.Match(request) {
				doomed.Store(true)
			}
			return true
		})
	}()
	pass(client, server, func([]byte) bool {
		fault := p.current()
		if fault.Silence {
			_, _ = io.Copy(io.Discard, server)
			return false
		}
		time.Sleep(fault.Delay)
		return !fault.LoseReplies && !doomed.Load()
	})
}

func pass(to, from net.Conn, allow func(piece []byte) bool) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !allow(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
