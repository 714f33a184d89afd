package adminapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/haru/haru/tasks/scheduling"
)

const (
	// maxBody holds the longest script_data with every character escaped.
	maxBody = 256 << 10
	maxID   = 1000
)

// form holds a request's parameters and reads them as leniently as Fess does:
// any scalar is text, and text may be a number. Null counts as absent.
// Reading methods leave their target alone when the key is absent, and collect their errors in err.
type form struct {
	query url.Values
	body  map[string]json.RawMessage
	err   error
}

// readForm takes the query and the JSON body, if any. The body wins.
func readForm(r *http.Request) *form {
	f := &form{}
	var err error
	if f.query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		f.fail("the query is malformed: %v", err)
	}
	body, err := io.ReadAll(r.Body)
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		f.fail("the body is over the limit of %d KiB", maxBody>>10)
	} else if err != nil {
		f.fail("the body did not arrive whole; send it again")
	} else if len(body) > 0 {
		f.decode(body)
	}
	return f
}

func (f *form) decode(body []byte) {
	err := json.Unmarshal(body, &f.body)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		f.fail("the body is not JSON: %v, at byte %d", syntax, syntax.Offset)
	} else if err != nil || !utf8.Valid(body) {
		f.fail("the body must be one JSON object, in UTF-8")
	}
}

// fail keeps the first error, as later ones tend to follow from it.
func (f *form) fail(format string, args ...any) {
	if f.err == nil {
		f.err = invalid(format, args...)
	}
}

func (f *form) lookup(key string) (text string, given bool) {
	raw := f.body[key]
	switch {
	case raw == nil || string(raw) == "null":
		return f.query.Get(key), f.query.Has(key)
	case raw[0] == '{' || raw[0] == '[':
		f.fail("%s must be text, a number or a boolean; put JSON inside a string", key)
		return "", false
	case json.Unmarshal(raw, &text) == nil:
		return text, true
	default:
		return string(raw), true
	}
}

func (f *form) require(keys ...string) {
	for _, key := range keys {
		if text, _ := f.lookup(key); strings.TrimSpace(text) == "" {
			f.fail("%s is required", key)
		}
	}
}

func (f *form) text(key string, into *string) {
	if text, given := f.lookup(key); given {
		*into = text
	}
}

func (f *form) id(key string, into *string) {
	if f.text(key, into); f.err == nil {
		f.err = checkID(key, *into)
	}
}

// flag reads a Fess checkbox: whatever is not "on" or "true" is off.
func (f *form) flag(key string, into *bool) {
	if text, given := f.lookup(key); given {
		*into = strings.EqualFold(text, "on") || strings.EqualFold(text, "true")
	}
}

// boolean is for our own switches, where a typo must not pass for off.
func (f *form) boolean(key string, into *bool) {
	parseInto(f, key, into, strconv.ParseBool, "true or false")
}

func (f *form) number(key string, into *int) {
	if text, _ := f.lookup(key); text != "" {
		parseInto(f, key, into, strconv.Atoi, "a whole number")
	}
}

func (f *form) duration(key string, into *scheduling.Duration) {
	parseInto(f, key, into, func(text string) (d scheduling.Duration, err error) {
		err = d.UnmarshalJSON([]byte(text))
		return d, err
	}, `a duration such as "30s" or "2h"`)
}

func parseInto[T any](f *form, key string, into *T, parse func(string) (T, error), wanted string) {
	text, given := f.lookup(key)
	if !given {
		return
	}
	var err error
	if *into, err = parse(strings.TrimSpace(text)); err != nil {
		f.fail("%s is %.40q; write %s", key, text, wanted)
	}
}

func (f *form) page() (page scheduling.Page) {
	f.number("page", &page.Number)
	f.number("size", &page.Size)
	return page
}

// checkID keeps from PostgreSQL the text that it would answer with an error of its own.
func checkID(key, id string) error {
	if utf8.RuneCountInString(id) > maxID || !utf8.ValidString(id) || strings.ContainsRune(id, 0) {
		return invalid("%s must be plain text of at most %d characters", key, maxID)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w request: %s", scheduling.ErrInvalid, fmt.Sprintf(format, args...))
}
