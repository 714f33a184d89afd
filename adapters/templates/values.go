package templates

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
)

// null is JSON's null: false in a condition, empty in a range, and nothing in print.
type null []struct{}

func (null) String() string { return "" }

// integer is a JSON number that an int64 prints back exactly.
type integer int64

func (n integer) Format(f fmt.State, verb rune) {
	formatNumber(f, verb, strconv.FormatInt(int64(n), 10))
}

// decimal is any other JSON number, kept as it was written: 1.50, 1e6, a 30-digit ID.
// The text fills the slice's capacity. Its length is 0 for a zero, since that is
// all that a template's if looks at.
type decimal []byte

func (n decimal) text() string                  { return string(n[:cap(n)]) }
func (n decimal) Format(f fmt.State, verb rune) { formatNumber(f, verb, n.text()) }
func (n decimal) MarshalJSON() ([]byte, error)  { return []byte(n.text()), nil }

// formatNumber lets printf's verbs for floats, integers and text all work on any number.
func formatNumber(f fmt.State, verb rune, text string) {
	if _, padded := f.Width(); verb == 'v' && !padded {
		_, _ = io.WriteString(f, text)
		return
	}
	var value any = text
	switch verb {
	case 'e', 'E', 'f', 'F', 'g', 'G':
		value, _ = strconv.ParseFloat(text, 64) // infinity when out of range
	case 'd', 'x', 'X', 'o', 'b':
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			value = whole
		} else {
			verb = 's'
		}
	}
	_, _ = fmt.Fprintf(f, fmt.FormatString(f, verb), value)
}

func newNumber(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && text != "-0" {
		return integer(n)
	}
	n := decimal(slices.Clip([]byte(text)))
	if value, err := strconv.ParseFloat(text, 64); err == nil && value == 0 {
		return n[:0]
	}
	return n
}

// prepare replaces nulls and numbers by the types above. It copies only what it changes.
func prepare(value any) (prepared any, changed bool) {
	switch typed := value.(type) {
	case nil:
		return null(nil), true
	case json.Number:
		return newNumber(string(typed)), true
	case map[string]any:
		return prepareMap(typed)
	case []any:
		for i, item := range typed {
			if item, differs := prepare(item); differs {
				if !changed {
					typed, changed = slices.Clone(typed), true
				}
				typed[i] = item
			}
		}
		return typed, changed
	}
	return value, false
}

func prepareMap(data map[string]any) (prepared map[string]any, changed bool) {
	prepared = data
	for key, value := range data {
		if value, differs := prepare(value); differs {
			if !changed {
				prepared, changed = maps.Clone(data), true
			}
			prepared[key] = value
		}
	}
	return prepared, changed
}
