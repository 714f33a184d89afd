package templates_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/haru/haru/adapters/templates"
	"github.com/haru/haru/tasks/email"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, configDir string, files map[string]string) string {
	t.Helper()
	for name, source := range files {
		file := filepath.Join(configDir, "templates", "email", name)
		check(t, os.MkdirAll(filepath.Dir(file), 0o700))
		check(t, os.WriteFile(file, []byte(source), 0o600))
	}
	return configDir
}

func load(t testing.TB, files map[string]string) *templates.Set {
	t.Helper()
	set, err := templates.Load(write(t, t.TempDir(), files))
	check(t, err)
	return set
}

func decode(t testing.TB, text string) (data map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&data))
	return data
}

func TestValuesBehaveAlikeInSubjectTextAndHTML(t *testing.T) {
	t.Parallel()
	const input = `{"n": 3, "zero": 0, "price": 1.50, "free": 0.00, "id": 123456789012345678901234567890, "million": 1e6,
		"nothing": null, "yes": true, "first name": "하나", "items": [{"qty": 2, "note": null}, {"qty": 10, "note": "x"}]}`
	for source, want := range map[string]string{
		`{{.n}} {{.price}} {{.free}} {{.id}} {{.million}}`:                       "3 1.50 0.00 123456789012345678901234567890 1e6",
		`{{eq .n 3}} {{gt .price 1}} {{lt .n 10.5}} {{eq .price 1.5}}`:           "true true true true",
		`{{ne .n 3}} {{le .id .million}} {{ge .free 0}} {{eq .n 1 2 3}}`:         "false false true true",
		`{{if .zero}}a{{end}}{{if .free}}b{{end}}{{if .price}}c{{end}}`:          "c",
		`{{printf "%.2f %03d %.1f %s %d" .n .n .price .n .id}}`:                  "3.00 003 1.5 3 123456789012345678901234567890",
		`[{{.nothing}}]{{range .nothing}}x{{end}}{{or .nothing "none"}}`:         "[]none",
		`{{eq .nothing ""}} {{eq .nothing nil}} {{eq .n nil}} {{eq .yes true}}`:  "true true false true",
		`{{range .items}}{{if gt .qty 5}}many{{end}}({{.note}}){{end}}`:          "()many(x)",
		`{{index . "first name"}}[{{index . "absent"}}]{{index .items 1 "qty"}}`: "하나[]10",
	} {
		data := decode(t, input)
		got, err := load(t, map[string]string{"a.html": source, "a.txt": source}).Render(email.Content{Template: "a", Subject: source, Data: data})
		if err != nil || got != (email.Rendered{Subject: want, Text: want, HTML: want}) {
			t.Errorf("%s: got %+v, %v; want %s", source, got, err, want)
		}
		if fmt.Sprintf("%#v", data) != fmt.Sprintf("%#v", decode(t, input)) {
			t.Errorf("%s changed its data", source)
		}
	}
}

func TestValuesStayText(t *testing.T) {
	t.Parallel()
	set := load(t, map[string]string{
		"a.html": `{{verbatim "<!--[if mso]>"}}<a href="{{.url}}">{{.v}}</a>`, "a.txt": "{{.v}}", "raw.html": "{{verbatim .v}}",
	})
	const value = "<script>{{.url}}\r\n"
	data := map[string]any{"v": value, "url": "javascript:alert(1)"}
	got, err := set.Render(email.Content{Template: "a", Subject: "{{.v}}", Data: data})
	if want := (email.Rendered{Subject: value, Text: value, HTML: "<!--[if mso]><a href=\"#ZgotmplZ\">&lt;script&gt;{{.url}}\r\n</a>"}); got != want {
		t.Errorf("%q, %v", got, err)
	}
	if got, err := set.Render(email.Content{Template: "raw", Data: data}); err == nil {
		t.Errorf("verbatim took data: %q", got)
	}
	if got, err := set.Render(email.Content{Subject: value, Text: value, Data: data}); got != (email.Rendered{Subject: value, Text: value}) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestRenderFailsWithTheCause(t *testing.T) {
	t.Parallel()
	set := load(t, map[string]string{"a.txt": "x", "name.html": "\n<p>{{.name}}</p>", "big.txt": "{{range .n}}" + strings.Repeat("x", 1000) + "{{end}}"})
	data := decode(t, `{"n": 1000000000, "list": [1, 2], "user": {}}`)
	for _, tc := range []struct{ template, subject, says string }{
		{"name", "", `no variable "name" (template: name.html:2`},
		{"a", "{{.user.nick}}", `no variable "nick"`},
		{"big", "", "big.txt comes to more than 5242880 bytes"},
		{"absent", "", `no such template: "absent"`},
		{"a", "{{.n", "unclosed action"},
		{"a", `{{gt .n "1"}}`, "two numbers or two texts"},
		{"a", "{{range 1000000000}}{{end}}", "range only over a list"},
		{"a", "{{with .n}}{{range $i := .}}{{end}}{{end}}", "range only over a list"},
		{"a", "{{range .list}}{{if 1}}{{range $.list}}{{end}}{{end}}{{end}}", "inside a range"},
		{"a", `{{define "x"}}{{template "x"}}{{end}}{{template "x"}}`, "cannot call"},
		{"a", `{{$a := "xx"}}` + strings.Repeat(`{{$a = print $a $a}}`, 60), "more than 4096 bytes"},
		{"a", `{{printf "%999999d" 1}}`, "widths up to 99"},
		{"a", strings.Repeat("x", 5000), "longer than 4096"},
	} {
		if _, err := set.Render(email.Content{Template: tc.template, Subject: tc.subject, Data: data}); err == nil || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("%s, %.60s: got %v, want %s", tc.template, tc.subject, err, tc.says)
		}
	}
}

func TestBuiltInDormancyMails(t *testing.T) {
	t.Parallel()
	set, err := templates.Load("")
	check(t, err)
	for _, name := range []string{"account/dormancy_warning", "account/dormancy_completed"} {
		for greeting, person := range map[string]string{
			"김하나님": `"name": "김하나", "login_url": "https://example.com/login"`, "회원님": `"name": "", "login_url": ""`,
		} {
			data := decode(t, `{"email": "kim@example.com", "days_left": 30, "dormant_on": "2027-02-03", `+person+`}`)
			got, err := set.Render(email.Content{Template: name, Data: data})
			check(t, err)
			for _, body := range []string{got.Text, got.HTML} {
				if !strings.Contains(body, greeting) || !strings.Contains(body, "2027-02-03") || strings.Contains(body, "https:") != (greeting == "김하나님") {
					t.Errorf("%s:\n%s", name, body)
				}
			}
		}
	}
}

func BenchmarkRender(b *testing.B) {
	filler := strings.Repeat("<p>주문하신 상품의 배송이 시작되었습니다.</p>\n", 18)
	set := load(b, map[string]string{"a.html": "<h1>{{.name}}님</h1>" + filler + `{{.order}} {{.item}} <a href="{{.url}}">보기</a>` + filler})
	content := email.Content{Template: "a", Subject: "{{.name}}님, 배송이 시작되었습니다",
		Data: decode(b, `{"name": "김하나", "order": 1042, "item": "머그컵", "url": "https://example.com/orders/1042"}`)}
	for b.Loop() {
		if _, err := set.Render(content); err != nil {
			b.Fatal(err)
		}
	}
}
