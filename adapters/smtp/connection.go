package smtp

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

const (
	// writeChunk must go out within a step's timeout, so a large mail may take as long as it keeps moving.
	writeChunk = 64 << 10
	// briefWait is for what is not worth a real wait: a goodbye, or a closing relay's last words.
	briefWait = time.Second
	// secondLook follows a wait that ran out. If it was this process that stood still, the reply is there.
	secondLook = 200 * time.Millisecond
)

// connection is an email.Connection.
type connection struct {
	transport *Transport
	// socket is the TCP connection; conn is the same, or TLS over it.
	socket, conn net.Conn
	in           *bufio.Reader
	replyBuffer  [256]byte
	offers       offers

	// slots hold the mail whose body is due and the one after it.
	slots [2]slot
	// used is set once the relay has answered a whole mail.
	used bool
	// needsReset is set while a refused transaction may still be open.
	needsReset bool
	// spent is why no more mail can go this way.
	spent error
}

// write returns how much of p may have reached the relay.
func (c *connection) write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		_ = c.conn.SetWriteDeadline(time.Now().Add(c.transport.stepTimeout)) // fails only if Write will
		n, err := c.conn.Write(p[written:min(len(p), written+writeChunk)])
		written += n
		if err != nil {
			return written, explain(err)
		}
	}
	return written, nil
}

// read takes the next reply. Replies that arrive together share a deadline.
func (c *connection) read(timeout time.Duration) (reply, error) {
	if c.in.Buffered() == 0 {
		_ = c.conn.SetReadDeadline(time.Now().Add(timeout)) // fails only if Read will
		if _, err := c.in.Peek(1); errors.Is(err, os.ErrDeadlineExceeded) {
			_ = c.conn.SetReadDeadline(time.Now().Add(secondLook))
		} else if err != nil {
			return reply{}, explain(err)
		}
	}
	r, err := readReply(c.in, c.replyBuffer[:])
	return r, explain(err)
}

// ask sends one command and waits for its reply.
func (c *connection) ask(command string) (reply, error) {
	if _, err := c.write([]byte(command + "\r\n")); err != nil {
		return reply{}, err
	}
	return c.read(c.transport.stepTimeout)
}

var (
	errHungUp = errors.New("the relay closed the connection")
	errSilent = errors.New("the relay stalled")
)

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errHungUp
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errSilent
	}
	return err
}

// Close implements email.Connection.
func (c *connection) Close() {
	if c.spent == nil {
		c.spent = net.ErrClosed
		_ = c.conn.SetDeadline(time.Now().Add(briefWait))
		if _, err := io.WriteString(c.conn, "QUIT\r\n"); err == nil {
			_, _ = readReply(c.in, c.replyBuffer[:])
		}
	}
	_ = c.socket.Close()
}
