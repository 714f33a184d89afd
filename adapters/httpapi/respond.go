package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/haru/haru/tasks/email"
)

// problem is an error that already knows its answer.
type problem struct {
	status int
	text   string
}

func (p problem) Error() string { return p.text }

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
	if status == http.StatusRequestTimeout {
		body.Error = "the request body stopped coming or came too slowly; send it again"
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	if status == http.StatusServiceUnavailable && !errors.Is(err, email.ErrStillSending) {
		if r.Context().Err() == nil {
			a.Log.ErrorContext(r.Context(), "a request failed", "route", r.Pattern, "error", err)
		}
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
	case errors.As(err, new(unreadable)) && errors.Is(err, os.ErrDeadlineExceeded):
		return http.StatusRequestTimeout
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
