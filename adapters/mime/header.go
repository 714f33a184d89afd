package mime

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/haru/haru/tasks/email"
)

const (
	// foldAt is the longest line that may hold an encoded word (RFC 2047).
	foldAt = 76
	// maxToken and maxHeaderName together stay within maxLine.
	maxToken      = 900
	maxHeaderName = 76
	maxAddress    = 320
)

var errBadAddress = errors.New("an address is malformed, too long or holds a control character")

func appendHeaders(dst []byte, m *email.Outgoing) ([]byte, error) {
	dst, fromErr := appendMailbox(dst, "From: ", m.From)
	dst, toErr := appendMailbox(dst, "To: ", m.To)
	var replyErr error
	if m.ReplyTo != nil {
		dst, replyErr = appendMailbox(dst, "Reply-To: ", *m.ReplyTo)
	}
	if fromErr != nil || toErr != nil || replyErr != nil {
		return nil, errBadAddress
	}
	dst = appendField(dst, "Subject", m.Subject)
	dst = m.Date.AppendFormat(append(dst, "Date: "...), time.RFC1123Z)
	if len(m.MessageID) > maxToken || hasControl(m.MessageID) {
		return nil, errors.New("the message ID is too long or holds a control character")
	}
	dst = concat(dst, "\r\nMessage-ID: <", m.MessageID, ">\r\n")
	if m.UnsubscribeURL != "" {
		if len(m.UnsubscribeURL) > maxToken || !isPrintable(m.UnsubscribeURL) || strings.ContainsAny(m.UnsubscribeURL, " <>") {
			return nil, fmt.Errorf("the unsubscribe URL must be ASCII without spaces, %d bytes at most; check public_url", maxToken)
		}
		dst = concat(dst, "List-Unsubscribe: <", m.UnsubscribeURL, ">\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n")
	}
	if len(m.Headers) > 0 {
		for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
			if name == "" || len(name) > maxHeaderName || !isPrintable(name) || strings.ContainsAny(name, ": ") {
				return nil, fmt.Errorf("header name %.80q must be 1 to %d ASCII characters without space or colon", name, maxHeaderName)
			}
			dst = appendField(dst, name, m.Headers[name])
		}
	}
	return append(dst, "MIME-Version: 1.0\r\n"...), nil
}

// appendField writes a header of free text. Whatever could end the line or be
// misread is encoded, so the reader gets the value back as it was.
func appendField(dst []byte, name, value string) []byte {
	dst = concat(dst, name, ": ")
	column := len(name) + len(": ")
	if !isPlain(value) {
		return append(appendEncodedWords(dst, value, column), "\r\n"...)
	}
	first := true
	for word := range strings.SplitSeq(value, " ") {
		if !first {
			if column+1+len(word) > foldAt {
				dst, column = append(dst, "\r\n"...), 0
			}
			dst, column = append(dst, ' '), column+1
		}
		dst, column, first = append(dst, word...), column+len(word), false
	}
	return append(dst, "\r\n"...)
}

// isPlain says whether value survives folding and unfolding without encoding.
func isPlain(value string) bool {
	if !isPrintable(value) || strings.Contains(value, "=?") {
		return false
	}
	for word := range strings.SplitSeq(value, " ") {
		if word == "" || len(word) > maxToken {
			return value == ""
		}
	}
	return true
}

// appendEncodedWords writes text as RFC 2047 words, a line each, the first from column on.
func appendEncodedWords(dst []byte, text string, column int) []byte {
	const prefix, suffix = "=?utf-8?b?", "?="
	for {
		var word string
		word, text = cutAtRune(text, max((foldAt-column-len(prefix+suffix))/4*3, utf8.UTFMax))
		var room [foldAt]byte // keeps the conversion to bytes off the heap
		dst = base64.StdEncoding.AppendEncode(append(dst, prefix...), append(room[:0], word...))
		dst = append(dst, suffix...)
		if text == "" {
			return dst
		}
		dst, column = append(dst, "\r\n "...), 1
	}
}

// cutAtRune splits text after at most n bytes, between characters.
func cutAtRune(text string, n int) (head, tail string) {
	if len(text) <= n {
		return text, ""
	}
	for back := range utf8.UTFMax {
		if utf8.RuneStart(text[n-back]) {
			return text[:n-back], text[n-back:]
		}
	}
	return text[:n], text[n:]
}

func appendMailbox(dst []byte, label string, mailbox mail.Address) ([]byte, error) {
	address, err := Address(mailbox.Address)
	dst = append(dst, label...)
	switch {
	case mailbox.Name == "":
	case isSimpleName(mailbox.Name):
		dst = concat(dst, `"`, mailbox.Name, `" `)
	default:
		dst = appendEncodedWords(dst, mailbox.Name, len(label))
		if len(dst)-bytes.LastIndexByte(dst, '\n')+len(address)+len("<>") > foldAt {
			dst = append(dst, "\r\n"...)
		}
		dst = append(dst, ' ')
	}
	return concat(dst, "<", address, ">\r\n"), err
}

// Address is an address as it stands between angle brackets, in a header or an
// SMTP command: its local part is quoted if it has to be.
func Address(address string) (string, error) {
	at := strings.LastIndexByte(address, '@')
	if at < 1 || len(address) > maxAddress || hasControl(address) || !isDotAtom(address[at+1:]) {
		return "", errBadAddress
	}
	if isDotAtom(address[:at]) {
		return address, nil
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(address[:at]) + `"` + address[at:], nil
}

func isDotAtom(s string) bool {
	previous := byte('.')
	for i := range len(s) {
		switch s[i] {
		case ' ', '(', ')', '<', '>', '[', ']', ':', ';', '@', '\\', ',', '"':
			return false
		case '.':
			if previous == '.' {
				return false
			}
		}
		previous = s[i]
	}
	return previous != '.'
}

// isSimpleName says whether name can stand between quotes as it is.
func isSimpleName(name string) bool {
	return len(name) <= 200 && isPlain(name) && !strings.ContainsAny(name, `"\`)
}

func isPrintable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

func hasControl(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] == 0x7f {
			return true
		}
	}
	return false
}
