package email

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Payloads are read by the second version of encoding/json, which takes half the time and names the field in its errors.
var decoding = json.JoinOptions(
	json.RejectUnknownMembers(true),
	// Callers send all of these, and none is ambiguous: "To", a field twice, half an emoji, base64 in lines.
	json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
	jsonv1.ParseBytesWithLooseRFC4648(true),
)

// entry is one message of a submission, or the reason why it could not be read.
type entry struct {
	Message
	// data stands in for Message.Data when the message came as JSON, which spares decoding it.
	data    jsontext.Value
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

// wireMessage reads times as text, so that an empty one means none.
type wireMessage struct {
	Message
	Data      jsontext.Value `json:"data"`
	SendAt    string         `json:"send_at"`
	ExpiresAt string         `json:"expires_at"`
}

type wireBatch []entry

var (
	errTooManyMessages = errors.New("too many messages")
	errNotAList        = errors.New("not a list")
)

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
	err := json.Unmarshal(payload, &top, decoding)
	syntax, broken := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errTooManyMessages):
		return submission{}, tooLarge("a batch holds %d messages at most; split it", MaxBatch)
	case errors.Is(err, errNotAList):
		return submission{}, Refusals{*invalid("messages", "must be a list")}
	case errors.Is(err, io.ErrUnexpectedEOF):
		return submission{}, Refusals{*invalid("", "the payload is empty or its JSON breaks off")}
	case broken:
		return submission{}, Refusals{*invalid("", "the payload is not JSON: %v, at byte %d", syntax.Err, syntax.ByteOffset)}
	case top.Messages == nil:
		return submission{entries: []entry{top.entry(payload, err)}}, nil
	case err != nil || !reflect.ValueOf(top.wireMessage).IsZero():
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

func (b *wireBatch) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if first, err := decoder.ReadToken(); err != nil {
		return err
	} else if first.Kind() != '[' {
		return errNotAList
	}
	var wire wireMessage
	for decoder.PeekKind() != ']' {
		if len(*b) == MaxBatch {
			return errTooManyMessages
		}
		text, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		wire = wireMessage{}
		*b = append(*b, wire.entry(text, json.Unmarshal(text, &wire, decoding)))
	}
	_, err := decoder.ReadToken()
	return err
}

// UnmarshalJSON takes one address or a list.
func (r *Recipients) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return stdjson.Unmarshal(text, (*[]string)(r))
	}
	address, _ := jsontext.AppendUnquote(nil, text)
	*r = Recipients{string(address)}
	return nil
}

// entry takes the text that w was decoded from, and the error of that.
func (w *wireMessage) entry(text []byte, err error) entry {
	if err != nil {
		// Decoding stopped at the fault, and the refusal should still say whose mail it was.
		var names struct {
			Key string
			To  Recipients
		}
		_ = stdjson.Unmarshal(text, &names)
		return entry{Message: Message{Key: names.Key, To: names.To}, problem: describe(err)}
	}
	e := entry{Message: w.Message, data: w.Data}
	if e.SendAt, e.problem = parseTime("send_at", w.SendAt); e.problem == nil {
		e.ExpiresAt, e.problem = parseTime("expires_at", w.ExpiresAt)
	}
	return e
}

func parseTime(field, text string) (time.Time, *Refusal) {
	if text == "" {
		return time.Time{}, nil
	}
	// Python and PostgreSQL write a space for the T, and strftime and PostgreSQL shorten the offset.
	spelled := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if at, err := time.Parse(layout, spelled); err == nil {
			return at, nil
		}
	}
	return time.Time{}, invalid(field, "%s is not an RFC 3339 time such as 2027-01-04T09:00:00+09:00", clip(text))
}

// describe turns a decoder's error into the caller's terms.
func describe(err error) *Refusal {
	fault, ok := errors.AsType[*json.SemanticError](err)
	if !ok || fault.JSONPointer == "" {
		return invalid("", `a message is a JSON object; put several in {"messages": [...]}`)
	}
	field := fieldPath(fault.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return invalid(field, "is not a field of a message; the fields are to, subject, template, data, text, html, key, sender, "+
			"class, calendar, send_at, expires_at, on_unknown, reply_to, headers and attachments (filename, content_type, content)")
	case fault.GoType == reflect.TypeFor[Recipients]():
		return invalid(field, "must be an address or a list of addresses")
	case fault.GoType == reflect.TypeFor[[]byte]():
		return invalid(field, "must be base64")
	case fault.GoType.Kind() == reflect.Map || fault.GoType.Kind() == reflect.Struct:
		return invalid(field, "must be an object")
	case fault.GoType.Kind() == reflect.Slice:
		return invalid(field, "must be a list")
	default:
		return invalid(field, "must be a string")
	}
}

func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for name := range pointer.Tokens() {
		if path.String() == "attachments" {
			fmt.Fprintf(&path, "[%s]", name)
		} else if path.Len() > 0 {
			path.WriteString("." + name)
		} else {
			path.WriteString(name)
		}
	}
	return storable(path.String(), 100)
}
