package recipients

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// text is a window on the decoded file. It always holds a whole row, so a row with a stray quote
// can be given up and reading can go on from its second line.
type text struct {
	source io.Reader
	// legacy names the encoding if it is not UTF-8.
	legacy string
	chunk  []byte
	ended  bool

	ahead string
	// line is the number of ahead's first line.
	line int
}

func newText(file io.Reader, encoding string) (*text, error) {
	t := &text{line: 1, chunk: make([]byte, 2*MaxRowBytes)}
	var decoder transform.Transformer = transform.Nop
	if encoding != "" {
		// The index knows the code pages as windows-N.
		found, err := htmlindex.Get(strings.Replace(strings.ToLower(encoding), "cp949", "windows-949", 1))
		if err != nil {
			return nil, fmt.Errorf("%q is not a known encoding; use a name such as cp949, shift_jis, windows-1252 or utf-16le", encoding)
		}
		if found != unicode.UTF8 {
			decoder, t.legacy = found.NewDecoder(), encoding
		}
	}
	t.source = transform.NewReader(file, unicode.BOMOverride(decoder))
	return t, nil
}

// fill makes ahead longer than the longest row and its line break, unless the file ends first.
func (t *text) fill() error {
	if t.ended || len(t.ahead) > MaxRowBytes+len("\r\n") {
		return nil
	}
	n := 0
	for n < len(t.chunk) && !t.ended {
		// io.ReadFull would pass off a source's own ErrUnexpectedEOF as the end of the file.
		read, err := t.source.Read(t.chunk[n:])
		n += read
		if t.ended = errors.Is(err, io.EOF); err != nil && !t.ended {
			return fmt.Errorf("read the file: %w", err)
		}
	}
	t.ahead += string(t.chunk[:n])
	return nil
}

// peek returns enough text to see whether the next row is too long, or io.EOF.
func (t *text) peek() (string, error) {
	if err := t.fill(); err != nil {
		return "", err
	}
	if t.ahead == "" {
		return "", io.EOF
	}
	return t.ahead[:min(len(t.ahead), MaxRowBytes+1)], nil
}

// take moves past a row of n bytes and its line break, and fails if the row is in another encoding.
func (t *text) take(n int) error {
	row := t.ahead[:n]
	switch {
	case strings.Contains(row, "\x00"):
		return fmt.Errorf(`line %d holds zero bytes; if the file is UTF-16, pass --encoding utf-16le, or save it as "CSV UTF-8"`, t.line)
	case !utf8.ValidString(row):
		return fmt.Errorf(`line %d is not UTF-8; pass --encoding cp949 for a file from Korean Excel `+
			`(windows-1252 for Western European), or save it as "CSV UTF-8"`, t.line)
	case t.legacy != "" && strings.ContainsRune(row, utf8.RuneError):
		return fmt.Errorf("line %d is not %s; leave out --encoding if the file is UTF-8, or name its real encoding", t.line, t.legacy)
	}
	t.line += strings.Count(unifyBreaks(row), "\n")
	t.ahead = t.ahead[n:]
	t.takeBreak()
	return nil
}

// reject moves past the current line, however long, and returns the problem with it.
func (t *text) reject(cause error) error {
	problem := &Problem{Line: t.line, Cause: cause}
	for {
		t.ahead = t.ahead[len(firstLine(t.ahead)):]
		found := t.ahead != "" || t.ended
		if err := t.fill(); err != nil {
			return err
		}
		if found {
			t.takeBreak()
			return problem
		}
	}
}

func (t *text) takeBreak() {
	t.ahead = strings.TrimPrefix(strings.TrimPrefix(t.ahead, "\r"), "\n")
	t.line++
}

func firstLine(s string) string {
	for i := range len(s) {
		if s[i] == '\n' || s[i] == '\r' {
			return s[:i]
		}
	}
	return s
}

func unifyBreaks(s string) string {
	if !strings.Contains(s, "\r") {
		return s
	}
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}
