package templates

import (
	"errors"
	"fmt"
	htmltemplate "html/template"
	"io"
	"strings"
	"sync"
	texttemplate "text/template"
)

// The most bytes that a template may produce.
const (
	MaxSubject = 4 << 10
	MaxBody    = 5 << 20
)

const (
	failOnMissing = "missingkey=error"
	// maxPooled keeps one huge mail from pinning its memory.
	maxPooled = 256 << 10
)

var errTooLarge = errors.New("too large")

// program is a parsed template. A nil one produces nothing.
type program struct {
	name string
	// execute runs when shortcut gives up.
	execute  func(w io.Writer, data any) error
	shortcut shortcut
}

func parseText(name, source string) (*program, error) {
	parsed, err := texttemplate.New(name).Option(failOnMissing).Funcs(functions()).Parse(source)
	if err != nil {
		return nil, err
	}
	return &program{name: name, execute: parsed.Execute, shortcut: newShortcut(parsed.Tree.Root)}, nil
}

// literal can be given only as a constant in a template, never from data.
type literal string

func parseHTML(name, source string) (*program, error) {
	// verbatim is for markup that html/template would drop, such as Outlook's conditional comments.
	verbatim := func(markup literal) htmltemplate.HTML { return htmltemplate.HTML(markup) } //nolint:gosec // the author's own constant
	parsed, err := htmltemplate.New(name).Option(failOnMissing).Funcs(functions()).
		Funcs(htmltemplate.FuncMap{"verbatim": verbatim}).Parse(source)
	if err != nil {
		return nil, err
	}
	// Markup that cannot be escaped shows only on the first run.
	if unsafe, ok := errors.AsType[*htmltemplate.Error](parsed.Execute(&output{}, nil)); ok {
		return nil, unsafe
	}
	return &program{name: name, execute: parsed.Execute, shortcut: newShortcut(parsed.Tree.Root)}, nil
}

var outputs = sync.Pool{New: func() any { return new(output) }}

func (p *program) run(data map[string]any, limit int) (string, error) {
	if p == nil {
		return "", nil
	}
	out, _ := outputs.Get().(*output)
	out.bytes, out.limit = out.bytes[:0], limit
	defer func() {
		if cap(out.bytes) <= maxPooled {
			outputs.Put(out)
		}
	}()
	if p.shortcut(out, data) {
		return string(out.bytes), nil
	}
	out.bytes = out.bytes[:0]
	prepared, _ := prepareMap(data)
	err := p.execute(out, prepared)
	if err == nil {
		return string(out.bytes), nil
	}
	if errors.Is(err, errTooLarge) {
		return "", fmt.Errorf("%s comes to more than %d bytes", p.name, limit)
	}
	if place, key, missing := strings.Cut(err.Error(), ": map has no entry for key "); missing {
		return "", fmt.Errorf("data has no variable %s (%s)", key, place)
	}
	return "", err
}

// output is a buffer that stops a template at its limit.
type output struct {
	bytes []byte
	limit int
}

func (o *output) Write(p []byte) (int, error) {
	if len(o.bytes)+len(p) > o.limit {
		return 0, errTooLarge
	}
	o.bytes = append(o.bytes, p...)
	return len(p), nil
}
