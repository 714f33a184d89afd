package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/lib/pq"
)

// cancelGrace is how long the server has to acknowledge a cancelled call before its connection is cut.
const cancelGrace = 2 * time.Second

// connector makes lib/pq connections whose calls end soon after their context does.
//
// On its own, lib/pq answers a cancelled context by dialling the server to ask it to stop, and goes on
// reading the first socket. If the server is frozen or its replies are lost, that read never returns.
type connector struct{ cfg pq.Config }

func (connector) Driver() driver.Driver { return &pq.Driver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := pq.NewConnectorConfig(c.cfg)
	if err != nil {
		return nil, err
	}
	d := &sessionDialer{}
	inner.Dialer(d)

	stopWatching := context.AfterFunc(ctx, d.closeSocket) // lib/pq ignores the context during the handshake
	conn, err := inner.Connect(ctx)
	if !stopWatching() {
		d.closeSocket()
		return nil, errors.Join(ctx.Err(), err)
	}
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.established = true
	return session{conn.(pqConn), d}, nil
}

// pqConn is all that database/sql looks for in a lib/pq connection.
type pqConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type session struct {
	pqConn

	dialer *sessionDialer
}

// BeginTx watches the context during BEGIN. lib/pq starts to do so only once BEGIN is answered.
func (s session) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	defer context.AfterFunc(ctx, s.dialer.closeSocket)()
	return s.pqConn.BeginTx(ctx, options)
}

// sessionDialer dials for one session. Once that is established, a further dial can only be a cancel request.
type sessionDialer struct {
	mu          sync.Mutex
	socket      net.Conn
	established bool
}

func (d *sessionDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	d.mu.Lock()
	session, cancelling := d.socket, d.established
	d.mu.Unlock()
	if cancelling {
		time.AfterFunc(cancelGrace, func() { _ = session.Close() })
	} else {
		d.closeSocket() // lib/pq leaks the attempt that found no TLS
	}

	dialer := net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 3}}
	socket, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if cancelling {
		time.AfterFunc(cancelGrace, func() { _ = socket.Close() })
		return socket, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.socket = socket
	return socket, nil
}

func (d *sessionDialer) closeSocket() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.socket != nil {
		_ = d.socket.Close()
	}
}

// Dial and DialTimeout complete pq.Dialer; lib/pq prefers DialContext.

func (d *sessionDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, connectTimeout)
}

func (d *sessionDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return d.DialContext(ctx, network, address)
}
