package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/haru/haru/tasks/email"
)

// unreadable is a request body that broke off.
type unreadable struct{ cause error }

func (u unreadable) Error() string { return "the request body cannot be read: " + u.cause.Error() }
func (u unreadable) Unwrap() error { return u.cause }

// readBudget bounds the request bodies that are in memory at once.
const readBudget = 4 * email.MaxPayloadBytes

// withBody reads a body of limit bytes at most, and keeps its share of the budget while use runs.
func (a *API) withBody(w http.ResponseWriter, r *http.Request, limit int64, use func(ctx context.Context, body []byte) error) error {
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: limit}
	}
	// Most bodies are small, so one of unknown length is charged only when it proves large.
	const free = 64 << 10
	reader := http.MaxBytesReader(w, r.Body, limit)
	body, err := io.ReadAll(io.LimitReader(reader, free))
	if err == nil && len(body) == free {
		share := r.ContentLength
		if share < 0 {
			share = limit
		}
		if err := a.reading.Acquire(r.Context(), share); err != nil {
			return err
		}
		defer a.reading.Release(share)
		body, err = readRest(body, reader, r.ContentLength)
	}
	if err != nil {
		return unreadable{err}
	}
	return use(r.Context(), body)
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
		if err := decodeObject(body, &value); err != nil {
			return problem{http.StatusBadRequest, err.Error()}
		}
		return nil
	})
	return value, err
}

func decodeObject[T any](body []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case isWrongType && wrong.Field != "":
		return fmt.Errorf("%s must be a %s, not a JSON %s", wrong.Field, wrong.Type.Kind(), wrong.Value)
	case isWrongType:
		return errors.New("the body must be one JSON object")
	case err != nil:
		return fmt.Errorf("the body is not this route's JSON: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON object; send one in each request")
	}
	return nil
}
