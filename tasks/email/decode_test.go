package email

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/mail"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// What happens to mail once it is accepted is tested on a whole installation, in package app.

type oneTemplate struct{ Renderer }

func (oneTemplate) CheckTemplate(name, _ string) error {
	if name != "hello" {
		return errors.New("no such template")
	}
	return nil
}

func check(payload string) ([]Mail, Refusals) {
	a := NewAcceptor(AcceptorDeps{
		Templates: oneTemplate{}, Now: func() time.Time { return time.Date(2027, 1, 8, 0, 0, 0, 0, time.UTC) },
		Settings: Settings{Senders: map[string]Sender{DefaultSender: {Transport: "relay", Calendar: "KR"}}},
	})
	s, refusals := decode([]byte(payload))
	if refusals != nil {
		return nil, refusals
	}
	s.origin = "task:1"
	return a.prepare(s)
}

func with(fields string) string {
	return `{"to": "kim@example.com", "subject": "s", "text": "t", ` + fields + `}`
}

var refused = map[string]string{
	``:                                  "empty",
	`{"to": `:                           "breaks off",
	`{'to': 1}`:                         "not JSON",
	`[{"to": "kim@example.com"}]`:       `{"messages": [...]}`,
	"{\"subject\": \"\xb1\xe8\"}":       "not UTF-8",
	`{}`:                                "to: is required",
	`{"to": "kim@example.com"}`:         "subject: is required",
	`{"to": "a@b.kr", "subject": "s"}`:  "template: a message needs",
	`{"messages": {}}`:                  "messages: must be a list",
	`{"messages": [7]}`:                 "messages[0]: a message is a JSON object",
	`{"messages": [], "class": "bulk"}`: "messages: stands alone",
	with(`"key": "a"`) + "\n" + with(`"key": "b"`): "after top-level value",
	with(`"to": 7`):                           "to: must be an address or a list",
	with(`"to": "a@b.kr, c@d.kr"`):            "to: not a mail address",
	with(`"to": "kim@example"`):               "to: the part after the @",
	with(`"to": "\"a b\"@example.com"`):       "to: not a mail address",
	with(`"to": "a@b.kr\r\nDATA"`):            "to: not a mail address",
	with(`"body": "b"`):                       "body: is not a field",
	with(`"key": 1042`):                       "key: must be a string",
	with(`"data": []`):                        "data: must be an object",
	with(`"template": "hello"`):               "template: cannot go with text",
	with(`"text": "", "template": "nope"`):    "template: no such template",
	with(`"sender": "shop"`):                  `sender: "shop" is not among the senders of haru.yaml (default)`,
	with(`"class": "urgent"`):                 `class: "urgent" is not`,
	with(`"class": "marketing"`):              "public_url",
	with(`"calendar": "Korea"`):               "calendar: unknown calendar",
	with(`"on_unknown": "retry"`):             "on_unknown",
	with(`"send_at": "2027-01-08 09:00"`):     "send_at: \"2027-01-08 09:00\" is not an RFC 3339 time",
	with(`"send_at": "2227-01-08T09:00:00Z"`): "years ahead",
	with(`"send_at": "2027-01-09T09:00:00Z", "expires_at": "2027-01-09T09:00:00Z"`): "expires_at: must be later",
	with(`"reply_to": "help"`):                                                       "reply_to: not a mail address",
	with(`"headers": {"BCC": "a@b.kr"}`):                                             "headers.BCC: is an address header",
	with(`"headers": {"X: y": "z"}`):                                                 "not a header name",
	with(`"headers": {"X-A": "b\r\nTo: c"}`):                                         "headers.X-A: must be one line",
	with(`"attachments": [{"filename": "a", "path": "/etc/passwd"}]`):                "path: is not a field",
	with(`"attachments": [{"filename": "a", "content": "!"}]`):                       "attachments[0].content: must be base64",
	with(`"attachments": [{"filename": "a"}]`):                                       "attachments[0].content: is required",
	with(`"attachments": [{"filename": "../a", "content": ""}]`):                     "attachments[0].filename",
	with(`"attachments": [{"filename": "a", "content": "", "content_type": "pdf"}]`): "attachments[0].content_type",
}

func TestARefusalNamesItsCause(t *testing.T) {
	for payload, cause := range refused {
		mails, refusals := check(payload)
		if len(mails) > 0 || !errors.Is(refusals, ErrInvalid) || !strings.Contains(refusals.Error(), cause) {
			t.Errorf("%s: got %d mails and %q, want %q", payload, len(mails), refusals.Error(), cause)
		}
	}
}

func TestLimitsHoldOnBothSides(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for limit, payload := range map[int]func(n int) string{
		maxNesting: func(n int) string {
			return with(`"data": ` + strings.Repeat(`{"a":`, n-1) + `"[[\"[["` + strings.Repeat("}", n-1))
		},
		MaxBatch:        func(n int) string { return with(`"to": ` + list(`"a@b.kr"`, n)) },
		maxKeyBytes:     func(n int) string { return with(`"key": "` + strings.Repeat("k", n) + `"`) },
		maxSubjectBytes: func(n int) string { return with(`"subject": "` + strings.Repeat("s", n) + `"`) },
		maxAttachments:  func(n int) string { return with(`"attachments": ` + list(`{"filename": "a", "content": ""}`, n)) },
	} {
		if _, refusals := check(payload(limit)); refusals != nil {
			t.Errorf("at the limit of %d: %v", limit, refusals)
		}
		if mails, refusals := check(payload(limit + 1)); len(mails) > 0 || refusals == nil {
			t.Errorf("past the limit of %d: accepted", limit)
		}
	}
	for _, payload := range []string{with(`"data": {"a": ` + list("0", maxValues) + `}`), strings.Repeat(" ", MaxPayloadBytes+1)} {
		if _, refusals := check(payload); !errors.Is(refusals, ErrTooLarge) {
			t.Errorf("%.40s: %v", payload, refusals)
		}
	}
}

func TestTheSpellingOfJSONDoesNotChangeAMail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "data")
		message := map[string]any{"to": "kim@example.com", "subject": "s", "template": "hello", "data": data}
		compact, _ := json.Marshal(message)
		indented, _ := json.MarshalIndent(map[string]any{"messages": []any{message}}, "", "\t")
		one, refusals := check(string(compact))
		other, _ := check("\uFEFF" + string(indented) + "\r\n")
		if refusals != nil || one[0] != other[0] {
			t.Fatalf("%v: %v and %v", refusals, one, other)
		}
		values := map[string]any{}
		for name, value := range data {
			values[name] = value
		}
		var fromGo bytes.Buffer
		err := writeContent(&fromGo, &entry{Message: Message{Content: Content{Subject: "s", Template: "hello", Data: values}}})
		if err != nil || fromGo.String() != one[0].Content {
			t.Fatalf("from Go %s, from JSON %s: %v", &fromGo, one[0].Content, err)
		}
		stored, err := parseContent(one[0].Content)
		for name, value := range data {
			if err != nil || stored.Data[name] != value {
				t.Fatalf("%q came back as %q: %v", value, stored.Data[name], err)
			}
		}
	})
}

func TestATimeWithAnOffsetMayBeSpelledAsCallersDo(t *testing.T) {
	want := time.Date(2027, 6, 1, 0, 0, 0, 0, time.UTC)
	for _, text := range []string{"2027-06-01 09:00:00+09:00", "2027-06-01T09:00:00.000+0900", "2027-06-01 09:00:00+09", "2027-06-01t00:00:00z"} {
		if got, problem := parseTime("send_at", text); problem != nil || !got.Equal(want) {
			t.Errorf("%s: %v, %v", text, got, problem)
		}
	}
}

// Stored fingerprints depend on these exact bytes.
func TestTheStoredFormIsFixed(t *testing.T) {
	mails, _ := check(`{"data": {"b": [1.50, {"z": null, "y": "\u003c\uae40\/\ud83d"}], "a": 1e2}, "headers": {"X-B": "", "X-A": "<"},
		"attachments": [{"content": "YQ==", "filename": "a"}], "template": "hello", "subject": "s", "to": "a@b.kr"}`)
	const want = `{"subject":"s","template":"hello","headers":{"X-A":"<","X-B":""},"attachments":[{"filename":"a","content":"YQ=="}],` +
		`"data":{"a":1e2,"b":[1.50,{"y":"<김/\uFFFD","z":null}]}}`
	if len(mails) != 1 || mails[0].Content != strings.Replace(want, `\uFFFD`, "\uFFFD", 1) {
		t.Errorf("got %v", mails)
	}
}

func TestBase64MayBeWrapped(t *testing.T) {
	mails, refusals := check(with(`"attachments": [{"filename": "a", "content": "YWJj\r\nZGVm\n"}]`))
	if refusals != nil || !strings.Contains(mails[0].Content, `"YWJjZGVm"`) {
		t.Errorf("got %v and %v", mails, refusals)
	}
}

func TestAParsedAddressIsSafeAndStable(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"kim", "김", ".", "@", "@example.com", "@한국.kr", " ", "<", ">", `"`, "\\", "\r\n", ",", "+", "(", ")", "\x00"})
	rapid.Check(t, func(t *rapid.T) {
		address, err := ParseAddress(strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(t, "pieces"), ""))
		if err != nil {
			return
		}
		again, err := ParseAddress(address.Address)
		if err != nil || again != (mail.Address{Address: address.Address}) || strings.ContainsAny(address.Address, " <>\"\\\r\n\x00") {
			t.Fatalf("%q became %q: %v", address.Address, again.Address, err)
		}
	})
}

func FuzzDecode(f *testing.F) {
	for payload := range refused {
		f.Add(payload)
	}
	f.Add(`{"messages": [` + with(`"key": "k", "data": {"n": 1.5e3}, "to": ["김 <a@b.kr>"], "attachments": [{"filename": "a", "content": "YQ=="}]`) + `]}`)
	f.Fuzz(func(t *testing.T, payload string) {
		mails, refusals := check(payload)
		for _, m := range mails {
			if _, err := parseContent(m.Content); err != nil || !isPlainText(m.Key+m.To.Address+m.To.Name) || strings.Contains(m.Content, "\x00") {
				t.Fatalf("accepted what the record cannot hold: %+v: %v", m, err)
			}
		}
		for _, r := range refusals {
			if text := r.String() + r.Key + r.Recipient; strings.Contains(text, "\x00") || strings.ToValidUTF8(text, "") != text {
				t.Fatalf("a refusal that the record cannot hold: %q", text)
			}
		}
	})
}
