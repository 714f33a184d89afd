package recipients

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// jsonLines reads one flat object from each line.
type jsonLines struct {
	text *text
	// Most files repeat the same keys on every line, so the last line's columns are kept.
	lastKeys []string
	columns  columns

	keys   []string
	values []any
}

func (j *jsonLines) next() (Row, error) {
	for {
		ahead, err := j.text.peek()
		if err != nil {
			return Row{}, err
		}
		line, object := j.text.line, firstLine(ahead)
		if len(object) > MaxRowBytes {
			return Row{}, j.text.reject(errLongRow)
		}
		if err := j.text.take(len(object)); err != nil {
			return Row{}, err
		}
		if object = strings.TrimSpace(object); object == "" {
			continue
		}
		if err := j.parse(object); err != nil {
			return Row{}, &Problem{Line: line, Cause: err}
		}
		return j.columns.row(line, func(position int) any { return j.values[position] })
	}
}

// parse walks the object itself, because decoding into a map would hide a repeated key.
func (j *jsonLines) parse(object string) error {
	if !json.Valid([]byte(object)) {
		return fmt.Errorf("the line is not JSON (%w); write one whole object on each line", json.Unmarshal([]byte(object), new(any)))
	}
	if object[0] != '{' {
		return errors.New(`the line is not an object; write it as {"email": "kim@example.com", "name": "Kim"}`)
	}
	// From here on the syntax is known to be right.
	j.keys, j.values = j.keys[:0], j.values[:0]
	for rest := strings.TrimLeft(object[1:], " \t"); rest[0] != '}'; rest = strings.TrimLeft(rest, ", \t") {
		if len(j.keys) == MaxColumns {
			return errManyColumns
		}
		key, afterKey, err := cutJSONString(rest)
		if err != nil {
			return err
		}
		var value any
		if value, rest, err = cutJSONValue(strings.TrimLeft(afterKey, ": \t")); err != nil {
			return fmt.Errorf("%.64q %w", key, err)
		}
		j.keys, j.values = append(j.keys, key), append(j.values, value)
	}
	if len(j.keys) > 0 && slices.Equal(j.keys, j.lastKeys) {
		return nil
	}
	columns, err := newColumns(j.keys)
	if err == nil {
		j.columns, j.lastKeys = columns, slices.Clone(j.keys)
	}
	return err
}

func cutJSONValue(s string) (value any, rest string, err error) {
	switch s[0] {
	case '{', '[':
		return nil, "", errors.New("holds an object or a list; a row is flat, so give each value a key of its own")
	case '"':
		text, rest, err := cutJSONString(s)
		if strings.Contains(text, "\x00") {
			err = errors.New(`holds \u0000, which cannot be stored; remove it`)
		}
		return cleanValue(text), rest, err
	}
	end := strings.IndexAny(s, ",} \t")
	switch word := s[:end]; word {
	case "null":
		return "", s[end:], nil
	case "true", "false":
		return word == "true", s[end:], nil
	default:
		return json.Number(strings.Clone(word)), s[end:], nil
	}
}

func cutJSONString(s string) (text, rest string, err error) {
	end, escaped := 1, false
	for ; s[end] != '"'; end++ {
		if s[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	if !escaped {
		return s[1:end], s[end+1:], nil
	}
	var unescaped string
	err = json.Unmarshal([]byte(s[:end+1]), &unescaped)
	return unescaped, s[end+1:], err
}
