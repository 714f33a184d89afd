package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// setting is a place in haru.yaml, which may be absent. Reading one that is wrong notes a mistake
// and gives a zero value, so that one start reports all of them.
type setting struct {
	node
	path     string
	present  bool
	mistakes *[]mistake
}

type mistake struct {
	line       int
	path, text string
}

func (s setting) fail(format string, args ...any) {
	if !slices.ContainsFunc(*s.mistakes, func(m mistake) bool { return m.path == s.path }) {
		*s.mistakes = append(*s.mistakes, mistake{s.line, s.path, fmt.Sprintf(format, args...)})
	}
}

func (s setting) report(file string) error {
	slices.SortStableFunc(*s.mistakes, func(a, b mistake) int { return a.line - b.line })
	var errs []error
	for _, m := range *s.mistakes {
		errs = append(errs, fmt.Errorf("%s:%d: %s: %s", file, m.line, cmp.Or(m.path, "the file"), m.text))
	}
	return errors.Join(errs...)
}

// notAName matches what may be a secret that a slip, as in {api_key:SECRET}, has made part of a key.
var notAName = regexp.MustCompile(`(?s)[^\pL\pN_ -].*`)

func (s setting) get(key string) setting {
	child, present := s.fields[key]
	if !present {
		child.line = s.line
	}
	path := strings.TrimPrefix(s.path+"."+notAName.ReplaceAllString(key, "…"), ".")
	return setting{node: child, path: path, present: present, mistakes: s.mistakes}
}

// keys lists the keys of a mapping in order.
func (s setting) keys() []string {
	if s.fields == nil && !s.isNull() {
		s.fail("needs `key: value` lines, with a space after each colon")
	}
	return slices.Sorted(maps.Keys(s.fields))
}

// allow refuses any key but the known ones.
func (s setting) allow(known ...string) {
	for _, key := range s.keys() {
		if !slices.Contains(known, key) {
			s.get(key).fail("unknown setting; %s", suggest(key, known))
		}
	}
}

// names lists the keys of a mapping whose keys the user chooses.
func (s setting) names() []string {
	names := s.keys()
	for _, name := range names {
		if name == "" || len(name) > 64 || notAName.MatchString(name) || strings.Contains(name, " ") {
			s.get(name).fail("choose a name of up to 64 letters, digits, - and _")
		}
	}
	return names
}

func (s setting) require(example string) setting {
	if !s.present {
		s.fail("missing; add it, as in `%s`", example)
	}
	return s
}

// list reads a list, or one value as a list of one. It is nil if absent.
func list[T any](s setting, parse func(string) (T, error)) []T {
	if s.isNull() {
		return nil
	}
	if s.items == nil {
		return []T{value(s, parse)}
	}
	values := []T{}
	for i, item := range s.items {
		values = append(values, value(setting{item, fmt.Sprintf("%s[%d]", s.path, i), true, s.mistakes}, parse))
	}
	return values
}

// value reads one value, with its variables filled in. It is the zero value if absent.
func value[T any](s setting, parse func(string) (T, error)) T {
	return rawValue(s, func(raw string) (T, error) {
		text, err := expand(raw, keep)
		if err != nil {
			return *new(T), err
		}
		return parse(text)
	})
}

func rawValue[T any](s setting, parse func(string) (T, error)) (zero T) {
	switch {
	case !s.present:
	case s.isNull():
		s.fail("has no value; give it one or remove the line")
	case s.text == nil:
		s.fail("needs one value, not a list or a mapping; quote a value that begins with [ or {")
	default:
		parsed, err := parse(*s.text)
		if err == nil {
			return parsed
		}
		s.fail("%v", err)
	}
	return zero
}
