package smtp

import (
	"bufio"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func readFrom(input string) (reply, error) {
	return readReply(bufio.NewReaderSize(strings.NewReader(input), maxReplyLine), nil)
}

var replies = map[string]string{
	"250\r\n":                            "250",
	"250 ok\n":                           "250 ok",
	"550-5.1.1 no\r\n550 5.1.1 user\r\n": "550 5.1.1 no 5.1.1 user",
	"451 a\x00b\xffc\r\n":                "451 a b\uFFFDc",
	"250-a\r\n550 b\r\n":                 "",
	"2500 ok\r\n":                        "",
	"+25 ok\r\n":                         "",
	"999 ok\r\n":                         "",
	"250 cut off":                        "",
	"250 " + strings.Repeat("x", maxReplyLine) + "\r\n": "",
}

func TestReadReply(t *testing.T) {
	t.Parallel()
	for input, want := range replies {
		if r, err := readFrom(input); r.String() != want || (err != nil) != (want == "") {
			t.Errorf("%.40q: got %q, %v", input, r, err)
		}
	}
}

func FuzzReadReply(f *testing.F) {
	for input := range replies {
		f.Add(input)
	}
	f.Add("250-hi\r\n250-SIZE 10\r\n250-AUTH=LOGIN\r\n250\r\n")
	f.Fuzz(func(t *testing.T, input string) {
		r, err := readFrom(input)
		if err != nil {
			return
		}
		parseOffers(r)
		text := r.String()
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || len(text) > 3*maxReason ||
			text[:3] != input[:3] || r.codes()[:3] != input[:3] || strings.Contains(r.redacted(), "@") {
			t.Errorf("code %d, text %q", r.code, text)
		}
	})
}

func TestTLSIsRequiredExceptOnLoopback(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]TLSPolicy{
		"smtp://mail.example.com": TLSRequired, "smtp://localhost.example.com": TLSRequired, "smtp://192.0.2.1": TLSRequired,
		"smtp://localhost": TLSOptional, "smtp://127.0.0.1:25": TLSOptional, "smtp://[::1]": TLSOptional,
	} {
		if transport, err := New(Options{URL: url}); err != nil || transport.policy != want {
			t.Errorf("%s: %+v, %v", url, transport, err)
		}
	}
}
