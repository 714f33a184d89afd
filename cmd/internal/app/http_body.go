package app

import (
	"io"
	"net/http"
	"time"
)

const (
	// bodyStall ends a request whose body has stopped coming. Large bodies share a
	// budget of memory, so a few dead uploads would hold up all the others.
	bodyStall = 10 * time.Second
	// bodyTime is all that one body may keep us waiting. Its wait for that budget does not count.
	bodyTime = time.Minute
)

// withBodyDeadlines makes reading a slow body fail with os.ErrDeadlineExceeded.
func withBodyDeadlines(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Body != http.NoBody {
			body := &timedBody{ReadCloser: r.Body, connection: http.NewResponseController(w), left: bodyTime}
			// The server reads a body that the handler has ignored, before it answers.
			body.setDeadline()
			r = r.WithContext(r.Context())
			r.Body = body
		}
		next.ServeHTTP(w, r)
	})
}

type timedBody struct {
	io.ReadCloser
	connection *http.ResponseController
	left       time.Duration
	// err keeps a deadline from being set after the body's end, where it would cancel the request.
	err error
}

func (b *timedBody) setDeadline() {
	_ = b.connection.SetReadDeadline(time.Now().Add(min(bodyStall, b.left))) // a closed connection fails the read too
}

func (b *timedBody) Read(p []byte) (n int, err error) {
	if b.err == nil {
		began := time.Now()
		b.setDeadline()
		n, b.err = b.ReadCloser.Read(p)
		b.left -= time.Since(began)
	}
	return n, b.err
}
