package scheduling

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"
)

// ErrDisconnected is an interruption that counts like a crash: the run goes on at once with
// no retry spent, and fails if that keeps happening with no batch committed in between.
var ErrDisconnected = fmt.Errorf("%w: the connection to the database was lost", ErrInterrupted)

// Disconnected keeps only the text of cause, so that nobody takes it for a fault of the job.
func Disconnected(cause error) error { return fmt.Errorf("%w: %s", ErrDisconnected, cause.Error()) }

// CallDatabase makes a call, outside a batch, that uses no server but the database. If the
// connection breaks, or there is no answer within limit, the error wraps ErrDisconnected.
func CallDatabase[T any](ctx context.Context, limit time.Duration, call func(context.Context) (T, error)) (T, error) {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, err := call(bounded)
	switch {
	case err == nil || ctx.Err() != nil:
	case bounded.Err() != nil:
		err = Disconnected(fmt.Errorf("no answer within %v: %w", limit, err))
	case IsConnectionError(err):
		err = Disconnected(err)
	}
	return result, err
}

// IsConnectionError tells a broken or refused connection from a refused statement.
// It is for errors known to come from the database: another server's look the same.
func IsConnectionError(err error) bool {
	if server, ok := errors.AsType[interface {
		error
		SQLState() string
	}](err); ok {
		const connectionClass, shutdownClass, tooManyConnections = "08", "57P", "53300"
		state := server.SQLState()
		return strings.HasPrefix(state, connectionClass) || strings.HasPrefix(state, shutdownClass) || state == tooManyConnections
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || slices.ContainsFunc([]error{driver.ErrBadConn, sql.ErrConnDone, io.EOF, io.ErrUnexpectedEOF},
		func(broken error) bool { return errors.Is(err, broken) })
}
