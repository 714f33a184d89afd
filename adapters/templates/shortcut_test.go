package templates

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var fragments = []string{
	"안녕 ", "{{.a}}", "<b>{{.b}}</b>", "<title>{{.a}}</title>", `<i title="{{.a}}">`, `<i title={{.a}}>`, `<a href="{{.a}}">`,
	`<a href="https://example.com/{{.a}}?q={{.b}}">`, `<a href='{{.a}}{{.b}}'>`, "<script>x = {{.a}}</script>", `<i style="color: {{.a}}">`,
	"<!-- {{.a}} -->", "{{if .a}}{{.b}}{{else if .b}}b{{else}}none{{end}}", "{{.a | html}}", "{{$x := .a}}", "{{- /* note */ -}}", "{{.absent}}",
	`{{define "unused"}}x{{end}}`,
}

func TestShortcutAgreesWithTheTemplatePackages(t *testing.T) {
	t.Parallel()
	values := []any{"", "김하나", true, false, nil, json.Number("0"), json.Number("1e+6"), json.Number("-1.50"), "javascript:x", "\xff\ufdd0"}
	for c := range rune(128) {
		values = append(values, string(c), "https://example.com/"+string(c))
	}
	agree := func(t rapid.TB, source string, data map[string]any) {
		for _, parse := range []func(name, source string) (*program, error){parseHTML, parseText} {
			p, err := parse("a", source)
			if err != nil {
				t.Fatal(err)
			}
			got, gotErr := p.run(data, MaxBody)
			p.shortcut = giveUp
			if want, wantErr := p.run(data, MaxBody); got != want || (gotErr == nil) != (wantErr == nil) {
				t.Fatalf("%s over %q: got %q, %v; want %q, %v", source, data, got, gotErr, want, wantErr)
			}
		}
	}
	for _, value := range values {
		for _, source := range fragments {
			agree(t, source, map[string]any{"a": value, "b": value})
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.SampledFrom(values), rapid.String().AsAny())
		source := strings.Join(rapid.SliceOfNDistinct(rapid.SampledFrom(fragments), 1, 4, rapid.ID).Draw(t, "source"), "")
		agree(t, source, map[string]any{"a": value.Draw(t, "a"), "b": value.Draw(t, "b")})
	})
}

// A Go release that renamed its escapers would cost speed and nothing else; this notices.
func TestShortcutServesAnOrdinaryMail(t *testing.T) {
	t.Parallel()
	p, err := parseHTML("a", `<title>{{.name}}</title>{{if .name}}{{.name}}{{end}} <a href="{{.url}}">a</a> <a href="/o?id={{.id}}">b</a>`)
	data := map[string]any{"name": "<하나>", "url": "https://example.com/?a=1&b=2", "id": json.Number("7")}
	if err != nil || !p.shortcut(&output{limit: MaxBody}, data) {
		t.Error("the shortcut gave up", err)
	}
}

func TestSubjectCacheIsBounded(t *testing.T) {
	t.Parallel()
	var cache subjectCache
	for i := range 3 * maxCachedSubjects {
		if _, err := cache.parse("order " + strconv.Itoa(i)); err != nil || len(cache.parsed) > maxCachedSubjects {
			t.Fatal(len(cache.parsed), err)
		}
	}
}
