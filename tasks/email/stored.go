package email

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var errNoContent = errors.New("its content has been cleared from the history")

var (
	// canonical makes equal content equal bytes, through every entry point. Fingerprints are
	// taken of those bytes, so a change here would turn repeats of stored keys into conflicts.
	canonical = json.JoinOptions(json.Deterministic(true), jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true))
	// A field that a later release has added does not stop the mail.
	reading = json.JoinOptions(json.WithUnmarshalers(json.UnmarshalFromFunc(readData)), jsontext.AllowDuplicateNames(true))
)

// storedContent is Content with its data still in JSON.
type storedContent struct {
	*Content
	Data jsontext.Value `json:"data,omitempty"`
}

// writeContent gives the form in which the record keeps an entry's content.
func writeContent(out *bytes.Buffer, e *entry) (err error) {
	stored := storedContent{&e.Content, e.data}
	if len(e.Data) > 0 {
		// Jobs fill Data with Go values, which have the meaning that encoding/json gives them.
		if stored.Data, err = stdjson.Marshal(e.Data); err != nil {
			return err
		}
	}
	if kind := stored.Data.Kind(); len(stored.Data) > 0 && kind != '{' && kind != 'n' {
		return errors.New("must be an object")
	}
	err = json.MarshalWrite(out, &stored, canonical)
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return errors.New("has a name twice")
	}
	return err
}

func parseContent(text string) (Content, error) {
	var content Content
	if text == "" {
		return content, errNoContent
	}
	if err := json.Unmarshal([]byte(text), &content, reading); err != nil {
		return content, fmt.Errorf("its stored content cannot be read: %w", err)
	}
	return content, nil
}

// readData keeps each number as it was written. It is also much quicker than decoding by reflection.
func readData(decoder *jsontext.Decoder, data *map[string]any) error {
	value, err := readValue(decoder)
	*data, _ = value.(map[string]any)
	return err
}

func readValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	switch token.Kind() {
	case '"':
		return token.String(), err
	case '0':
		return stdjson.Number(token.String()), err
	case 't', 'f':
		return token.Bool(), err
	case '[':
		list := []any{}
		for err == nil && decoder.PeekKind() != ']' {
			list = append(list, nil)
			list[len(list)-1], err = readValue(decoder)
		}
		return list, cmp.Or(err, skipToken(decoder))
	case '{':
		object := map[string]any{}
		for err == nil && decoder.PeekKind() != '}' {
			if token, err = decoder.ReadToken(); err == nil {
				name := token.String()
				object[name], err = readValue(decoder)
			}
		}
		return object, cmp.Or(err, skipToken(decoder))
	default:
		return nil, err
	}
}

func skipToken(decoder *jsontext.Decoder) error {
	_, err := decoder.ReadToken()
	return err
}
