package scheduling

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Duration is a time.Duration that JSON holds as text, such as "100ms" or "30m".
type Duration time.Duration

// MarshalJSON writes the form that UnmarshalJSON reads.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(d).String()) }

// UnmarshalJSON refuses a negative duration, and any bare number but 0, whose unit would be a guess.
func (d *Duration) UnmarshalJSON(data []byte) error {
	parsed, err := time.ParseDuration(strings.Trim(string(data), `"`))
	if err != nil || parsed < 0 {
		return fmt.Errorf(`%.40s is not a duration; write a number and a unit, such as "100ms", "30m" or "2h"`, data)
	}
	*d = Duration(parsed)
	return nil
}

// configKey is one top-level key of a config.json.
type configKey struct {
	name  string
	value json.RawMessage
}

// splitKeys takes a JSON object apart, so that each error can name its key.
func splitKeys(data []byte) ([]configKey, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var whole json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &whole)); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return nil, fmt.Errorf("line %d: %w; write one JSON object in UTF-8, without comments or trailing commas", line, syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(whole))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, errors.New(`write one JSON object, such as {"enabled": true}`)
	}
	var keys []configKey
	seen := map[string]bool{}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key := configKey{name: fmt.Sprint(name)}
		if err := decoder.Decode(&key.value); err != nil {
			return nil, err
		}
		if seen[key.name] {
			return nil, fmt.Errorf("key %q appears twice; keep one", key.name)
		}
		seen[key.name] = true
		keys = append(keys, key)
	}
	return keys, nil
}

// decodeKeys sets the fields of the struct that into points to.
func decodeKeys[S any](keys []configKey, into *S) error {
	known := jsonKeys[S]()
	for _, key := range keys {
		if !slices.Contains(known, key.name) {
			all := slices.Concat(jsonKeys[commonKeys](), known)
			return fmt.Errorf("unknown key %q; use one of %s", key.name, strings.Join(all, ", "))
		}
		if err := decodeStrictly(fmt.Appendf(nil, "{%q:%s}", key.name, key.value), into); err != nil {
			return fmt.Errorf("key %q: %w", key.name, err)
		}
	}
	return nil
}

func jsonKeys[S any]() []string {
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[S]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

func decodeStrictly[V any](data []byte, into *V) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		found := "found " + wrong.Value
		// The path also names embedded structs, which the file does not show.
		if path := slices.DeleteFunc(strings.Split(wrong.Field, "."), token.IsExported); len(path) > 1 {
			found += " at " + strings.Join(path, ".")
		}
		return fmt.Errorf("%s; write %s", found, describeType(wrong.Type))
	}
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value; remove it")
	}
	return nil
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text in double quotes"
	case reflect.Slice, reflect.Array:
		return "a list in [ ]"
	case reflect.Map, reflect.Struct:
		return "an object in { }"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

// commonKeys are the keys that every config.json may have.
type commonKeys struct {
	Timing

	Job string `json:"job"`
}
