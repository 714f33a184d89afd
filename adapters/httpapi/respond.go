package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/haru/haru/tasks/email"
)

// problem is an error that already knows its answer.
type problem struct {
	status int
	text   string
}

func (p problem) Error() string { return p.text }

// unreadable is a request body that broke off.
type unreadable struct{ cause error }

func (u unreadable) Error() string { return "the request body cannot be read: " + u.cause.Error() }
func (u unreadable) Unwrap() error { return u.cause }

type errorBody struct {
	Error  string         `json:"error"`
	Fields email.Refusals `json:"fields,omitempty"`
}

func respond[T any](w http.ResponseWriter, status int, body T) error {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	// A client that has gone cannot be told.
	_ = json.NewEncoder(w).Encode(body)
	return nil
}

func (a *API) fail(w http.ResponseWriter, r *http.Request, err error) {
	const mostFields = 1000
	status, body := statusOf(err), errorBody{Error: err.Error()}
	if refusals, ok := errors.AsType[email.Refusals](err); ok {
		body.Fields = refusals[:min(len(refusals), mostFields)]
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		body.Error = fmt.Sprintf("the request body is larger than %d KiB", tooLarge.Limit>>10)
	}
	if status == http.StatusServiceUnavailable {
		if r.Context().Err() == nil {
			a.Log.ErrorContext(r.Context(), "a request failed", "route", r.Pattern, "error", err)
		}
		w.Header().Set("Retry-After", "1")
		body.Error = "haru cannot reach its database; try again, with the same keys"
	}
	_ = respond(w, status, body)
}

func statusOf(err error) int {
	var known problem
	switch {
	case errors.As(err, &known):
		return known.status
	case errors.Is(err, email.ErrTooLarge), errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, email.ErrKeyConflict):
		return http.StatusConflict
	case errors.Is(err, email.ErrInvalid), errors.Is(err, email.ErrBadRequest), errors.Is(err, email.ErrUnstorable), errors.As(err, new(unreadable)):
		return http.StatusBadRequest
	case errors.Is(err, email.ErrNotFound):
		return http.StatusNotFound
	default:
		return http.StatusServiceUnavailable
	}
}

func readRest(start []byte, rest io.Reader, length int64) ([]byte, error) {
	buffer := bytes.NewBuffer(start)
	buffer.Grow(int(max(0, length)))
	_, err := buffer.ReadFrom(rest)
	return buffer.Bytes(), err
}

// readJSON decodes a small body strictly. An empty one leaves the zero value.
func readJSON[T any](a *API, w http.ResponseWriter, r *http.Request) (value T, err error) {
	err = a.withBody(w, r, 1<<20, func(_ context.Context, body []byte) error {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&value); err != nil && !errors.Is(err, io.EOF) {
			return problem{http.StatusBadRequest, err.Error()}
		}
		return nil
	})
	return value, err
}
