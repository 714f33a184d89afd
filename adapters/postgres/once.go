package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"syscall"
)

// lib/pq reports a connection that closes before the reply as driver.ErrBadConn, on which database/sql
// silently runs the statement again, although it may have committed. A session runs each statement once.
var errNoReply = fmt.Errorf("PostgreSQL closed the connection before it answered: %w", io.ErrUnexpectedEOF)

func (s session) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := s.pqConn.QueryContext(ctx, query, args)
	return rows, notToRepeat(err)
}

func (s session) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := s.pqConn.ExecContext(ctx, query, args)
	return result, notToRepeat(err)
}

func notToRepeat(err error) error {
	if errors.Is(err, driver.ErrBadConn) {
		return errNoReply
	}
	return err
}

// ResetSession passes over a connection that the server closed while it lay in the pool. Nothing has been sent on it yet.
func (s session) ResetSession(ctx context.Context) error {
	if !s.dialer.isQuiet() {
		return driver.ErrBadConn
	}
	return s.pqConn.ResetSession(ctx)
}

// isQuiet reports whether the socket has neither ended nor brought a goodbye.
func (d *sessionDialer) isQuiet() (quiet bool) {
	d.mu.Lock()
	socket, _ := d.socket.(syscall.Conn)
	d.mu.Unlock()
	raw, err := socket.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		quiet = errors.Is(err, syscall.EAGAIN)
	}) == nil && quiet
}
