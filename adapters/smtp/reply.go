package smtp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const (
	// maxReplyLine is the reader's buffer; RFC 5321 allows 512 bytes.
	maxReplyLine  = 4096
	maxReplyLines = 100
	maxReason     = 1000
)

var errNonsense = errors.New("the relay's answer is not SMTP")

// reply is one answer of the relay.
type reply struct {
	code int
	// raw is its lines joined by LF. It is good until the next read.
	raw []byte
}

// readReply reads one reply into buffer. Unlike net/textproto it bounds the
// reply's size and allocates nothing.
func readReply(in *bufio.Reader, buffer []byte) (reply, error) {
	r := reply{raw: buffer[:0]}
	for range maxReplyLines {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return reply{}, errNonsense
		} else if err != nil {
			return reply{}, err
		}
		line = bytes.TrimSuffix(line[:len(line)-1], []byte("\r"))
		code, last := parseReplyLine(line)
		if code == 0 || (r.code != 0 && code != r.code) {
			return reply{}, errNonsense
		}
		r.code, r.raw = code, append(r.raw, line...)
		if last {
			return r, nil
		}
		r.raw = append(r.raw, '\n')
	}
	return reply{}, errNonsense
}

// parseReplyLine gives code 0 for a line that is no reply.
func parseReplyLine(line []byte) (code int, last bool) {
	if len(line) < 3 {
		return 0, false
	}
	for _, digit := range line[:3] {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		code = code*10 + int(digit-'0')
	}
	last = len(line) == 3 || line[3] == ' '
	if code < 200 || code > 599 || (!last && line[3] != '-') {
		return 0, false
	}
	return code, last
}

func (r reply) ok() bool      { return r.code/100 == 2 }
func (r reply) refused() bool { return r.code >= 400 }

// String is the reply as one short line that PostgreSQL can store: valid UTF-8, no control characters.
func (r reply) String() string {
	text := string(r.raw[:min(len(r.raw), maxReason)])
	if len(text) > 3 && text[3] == '-' {
		text = text[:3] + " " + strings.NewReplacer("\n"+text[:3]+"-", " ", "\n"+text[:3], "").Replace(text[4:])
	}
	return strings.Map(func(c rune) rune { // Map also mends invalid bytes
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, text)
}

var (
	statusPattern  = regexp.MustCompile(`^\d{3}[ -][245]\.(\d{1,3}\.\d{1,3})\b`)
	addressPattern = regexp.MustCompile(`\S*@\S*`)
)

// detail is the enhanced status (RFC 3463) without its class: "1.1" for 5.1.1. It may be empty.
func (r reply) detail() string {
	if match := statusPattern.FindSubmatch(r.raw); match != nil {
		return string(match[1])
	}
	return ""
}

// codes is the reply without its text, which may quote a user name or an address.
func (r reply) codes() string {
	if detail := r.detail(); detail != "" {
		return fmt.Sprintf("%d %d.%s", r.code, r.code/100, detail)
	}
	return strconv.Itoa(r.code)
}

// redacted is the reply for an error that may be logged.
func (r reply) redacted() string { return addressPattern.ReplaceAllString(r.String(), "(address)") }
