package email

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

// entry is one message of a submission, or the reason why it could not be read.
type entry struct {
	Message
	problem *Refusal
}

// submission is what one call hands over.
type submission struct {
	entries []entry
	// isBatch decides how fields are named in a refusal.
	isBatch bool
	// origin, if set, keys the messages that have no key.
	origin string
}

// wireMessage reads times as text, because the errors of time.Time name no field.
type wireMessage struct {
	Message
	SendAt    string `json:"send_at"`
	ExpiresAt string `json:"expires_at"`
}

type wireBatch []entry

var errTooManyMessages = errors.New("too many messages")

// decode reads one message or {"messages": [...]}. A message that cannot be read
// becomes an entry with a problem, so that it harms no other.
func decode(payload []byte) (submission, Refusals) {
	payload = bytes.TrimPrefix(payload, []byte("\uFEFF"))
	if refusals := checkShape(payload); refusals != nil {
		return submission{}, refusals
	}
	var top struct {
		wireMessage
		Messages *wireBatch `json:"messages"`
	}
	decoder := newStrictDecoder(payload)
	err := decoder.Decode(&top)
	var syntax *json.SyntaxError
	switch {
	case errors.Is(err, errTooManyMessages):
		return submission{}, tooLarge("a batch holds %d messages at most; split it", MaxBatch)
	case errors.As(err, &syntax):
		return submission{}, Refusals{*invalid("", "the payload is not JSON: %v, at byte %d", syntax, syntax.Offset)}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return submission{}, Refusals{*invalid("", "the payload is empty or its JSON breaks off")}
	case len(bytes.TrimSpace(payload[decoder.InputOffset():])) > 0:
		return submission{}, Refusals{*invalid("", `text follows the JSON; put several messages in {"messages": [...]}`)}
	case top.Messages == nil:
		return submission{entries: []entry{top.entry(err)}}, nil
	case err != nil:
		return submission{}, Refusals{*describe(err)}
	case !reflect.ValueOf(top.wireMessage).IsZero():
		return submission{}, Refusals{*invalid("messages", "stands alone; write the other fields inside each message")}
	}
	return submission{entries: *top.Messages, isBatch: true}, nil
}

// checkShape bounds the memory that decoding can take, before any is spent.
func checkShape(payload []byte) Refusals {
	if len(payload) > MaxPayloadBytes {
		return tooLarge("the payload is larger than %d MiB; split it", MaxPayloadBytes>>20)
	}
	if !utf8.Valid(payload) {
		return Refusals{*invalid("", "the payload is not UTF-8")}
	}
	depth, values, quoted := 0, 0, false
	for i := 0; i < len(payload); i++ {
		switch c := payload[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case quoted:
		case c == ',':
			values++
		case c == '{' || c == '[':
			values++
			if depth++; depth > maxNesting {
				return tooLarge("the JSON is nested more than %d deep", maxNesting)
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	if values > maxValues {
		return tooLarge("the JSON holds more than %d values; split it", maxValues)
	}
	return nil
}

func newStrictDecoder(text []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	return decoder
}

func (b *wireBatch) UnmarshalJSON(text []byte) error {
	decoder := newStrictDecoder(text)
	if first, _ := decoder.Token(); first != json.Delim('[') {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[[]Message]()}
	}
	for decoder.More() {
		if len(*b) == MaxBatch {
			return errTooManyMessages
		}
		var wire wireMessage
		err := decoder.Decode(&wire)
		*b = append(*b, wire.entry(err))
	}
	return nil
}

// UnmarshalJSON takes one address or a list.
func (r *Recipients) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*[]string)(r))
	}
	*r = make(Recipients, 1)
	return json.Unmarshal(text, &(*r)[0])
}

func (w *wireMessage) entry(err error) entry {
	e := entry{Message: w.Message}
	if err != nil {
		e.problem = describe(err)
	} else if e.SendAt, e.problem = parseTime("send_at", w.SendAt); e.problem == nil {
		e.ExpiresAt, e.problem = parseTime("expires_at", w.ExpiresAt)
	}
	return e
}

func parseTime(field, text string) (time.Time, *Refusal) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, invalid(field, "%s is not an RFC 3339 time such as 2027-01-04T09:00:00+09:00", clip(text))
	}
	return at, nil
}

// describe turns an error of encoding/json into the caller's terms.
func describe(err error) *Refusal {
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return invalid("attachments.content", "must be base64")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.NewReplacer("wireMessage.", "", "Message.", "", "Content.", "").Replace(mismatch.Field)
		if field == "" {
			return invalid("", `a message is a JSON object; put several in {"messages": [...]}`)
		}
		return invalid(field, "must be %s", kindName(field, mismatch.Type))
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return invalid(fmt.Sprintf("%.60s", strings.Trim(name, `"`)), "is not a field of a message; the fields are "+
			"to, subject, template, data, text, html, key, sender, class, calendar, send_at, expires_at, on_unknown, reply_to, headers and attachments")
	}
	return invalid("", "%v", err)
}

func kindName(field string, want reflect.Type) string {
	switch {
	case field == "to":
		return "an address or a list of addresses"
	case want.Kind() == reflect.Map || want.Kind() == reflect.Struct:
		return "an object"
	case want.Kind() == reflect.Slice && want.Elem().Kind() != reflect.Uint8:
		return "a list"
	default:
		return "a string"
	}
}
