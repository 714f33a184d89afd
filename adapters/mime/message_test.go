package mime_test

import (
	"bytes"
	"errors"
	"io"
	stdmime "mime"
	"net/mail"
	"reflect"
	"strings"
	"testing"

	gomail "github.com/emersion/go-message/mail"
	"pgregory.net/rapid"

	"github.com/haru/haru/adapters/mime"
	"github.com/haru/haru/internal/testfeed"
	"github.com/haru/haru/tasks/email"
)

// awkward is text made of what breaks mail.
var awkward = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"word", " ", "\t", "\r\n", "\n", "\r", "\r\nBcc: x@example.com", "\n.\n", `"`, `\`, ",", "=?utf-8?q?x?=", "(광고) 김하나 😀",
		"\n--=_haru_mixed--\n", "\n--=_haru_alternative\n", strings.Repeat("x", 1200), strings.Repeat("a few words ", 30) + "end", strings.Repeat("긴 제목", 90),
	})), 0, 4).Draw(t, "pieces"), "")
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// parse reads a mail back with go-message.
func parse(wire []byte) *email.Outgoing {
	reader := must(gomail.CreateReader(bytes.NewReader(wire)))
	header := reader.Header
	m := &email.Outgoing{
		MessageID: must(header.MessageID()), Date: must(header.Date()).UTC(),
		From: *must(header.AddressList("From"))[0], To: *must(header.AddressList("To"))[0], ReplyTo: must(header.AddressList("Reply-To"))[0],
		Headers:        map[string]string{"X-Note": must(header.Text("X-Note"))},
		UnsubscribeURL: strings.Trim(header.Get("List-Unsubscribe"), "<>"),
	}
	m.Subject = must(header.Subject())
	for {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return m
		}
		content := must(io.ReadAll(must(part, err).Body))
		kind, _, _ := strings.Cut(part.Header.Get("Content-Type"), ";")
		_, disposition, _ := stdmime.ParseMediaType(part.Header.Get("Content-Disposition"))
		switch kind {
		case "text/plain":
			m.Text = string(content)
		case "text/html":
			m.HTML = string(content)
		default:
			m.Attachments = append(m.Attachments, email.Attachment{Filename: disposition["filename"], ContentType: kind, Content: content})
		}
	}
}

func TestAnyMailReadsBackAsItWas(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		want := testfeed.Mail(rapid.SampledFrom([]string{"kim@example.com", `a "b"..c@example.com`}).Draw(t, "to"))
		want.Rendered = email.Rendered{Subject: awkward.Draw(t, "subject"), Text: awkward.Draw(t, "text"), HTML: awkward.Draw(t, "html")}
		want.Reference, want.To.Name = "", awkward.Draw(t, "name")
		want.ReplyTo = &mail.Address{Name: "Help, Desk", Address: "help@example.com"}
		want.Headers = map[string]string{"X-Note": awkward.Draw(t, "note")}
		want.UnsubscribeURL = "https://example.com/u/" + strings.Repeat("t", 200)
		for range rapid.IntRange(0, 2).Draw(t, "attachments") {
			want.Attachments = append(want.Attachments, email.Attachment{
				Filename: awkward.Draw(t, "file") + ".pdf", ContentType: "application/pdf", Content: []byte(awkward.Draw(t, "content")),
			})
		}
		wire := string(must(mime.Append([]byte("X-Before: kept\r\n"), want)))
		for line := range strings.Lines(wire) {
			text, ended := strings.CutSuffix(line, "\r\n")
			if !ended || len(text) > 998 || strings.ContainsFunc(text, func(r rune) bool { return (r < ' ' && r != '\t') || r > '~' }) ||
				(strings.HasPrefix(text, "Subject: =?") && len(text) > 76) {
				t.Fatalf("bad line %q", line)
			}
		}
		if header := must(mail.ReadMessage(strings.NewReader(wire))).Header; header.Get("Bcc") != "" || header.Get("X-Before") != "kept" ||
			header.Get("List-Unsubscribe-Post") != "List-Unsubscribe=One-Click" {
			t.Fatalf("headers: %v", header)
		}
		got := parse([]byte(wire))
		for _, body := range []*string{&got.Text, &got.HTML, &want.Text, &want.HTML} {
			*body = strings.TrimSuffix(strings.ReplaceAll(*body, "\r\n", "\n"), "\n")
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %#v\nwant %#v\n%s", got, want, wire)
		}
	})
}

func TestWhatNoHeaderCanCarryIsRefused(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*email.Outgoing){
		"recipient":   func(m *email.Outgoing) { m.To.Address = "a\r\nBcc: b@example.com" },
		"domain":      func(m *email.Outgoing) { m.From.Address = "a@example.com> SIZE=1" },
		"reply-to":    func(m *email.Outgoing) { m.ReplyTo = &mail.Address{Address: "nobody"} },
		"header name": func(m *email.Outgoing) { m.Headers = map[string]string{"Bcc: b@example.com\r\nX": "1"} },
		"message ID":  func(m *email.Outgoing) { m.MessageID = "a\nb" },
		"URL":         func(m *email.Outgoing) { m.UnsubscribeURL = "https://example.com/>\r\n" },
	} {
		m := testfeed.Mail("kim@example.com")
		spoil(m)
		if wire, err := mime.Append(nil, m); err == nil {
			t.Errorf("%s:\n%s", name, wire)
		}
	}
}

func TestContentType(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"": "application/pdf", "Text/CSV; charset=euc-kr; name=x": "text/csv; charset=euc-kr",
		"text/plain\r\nX: y": "application/octet-stream", "multipart/mixed": "application/octet-stream", "pdf": "application/octet-stream",
	} {
		if got := mime.ContentType(email.Attachment{Filename: "영수증.pdf", ContentType: given}); got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}

// BenchmarkAppend shows why the mail is not written with go-message.
func BenchmarkAppend(b *testing.B) {
	m := testfeed.Mail("kim@example.com")
	m.HTML = strings.Repeat("<p>주문하신 상품의 배송이 시작되었습니다.</p>\n", 39)
	b.Run("ours", func(b *testing.B) {
		var wire []byte
		for b.Loop() {
			wire = must(mime.Append(wire[:0], m))
		}
	})
	b.Run("go-message", func(b *testing.B) {
		var wire bytes.Buffer
		for b.Loop() {
			wire.Reset()
			var header gomail.Header
			header.SetAddressList("From", []*mail.Address{&m.From})
			header.SetAddressList("To", []*mail.Address{&m.To})
			header.SetSubject(m.Subject)
			header.SetDate(m.Date)
			header.SetMessageID(m.MessageID)
			header.SetContentType("text/html", map[string]string{"charset": "utf-8"})
			header.Set("Content-Transfer-Encoding", "base64")
			body := must(gomail.CreateSingleInlineWriter(&wire, header))
			must(io.WriteString(body, m.HTML))
			must(0, body.Close())
		}
	})
}
