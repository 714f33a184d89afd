package bounce

import (
	"bytes"
	"io"
	"strings"

	gomessage "github.com/emersion/go-message"
)

// message is the parts of a mail that matter here. Of each kind only the first counts.
type message struct {
	header   fields
	isReport bool
	// notice is the text for people, without the copy of the original that may follow it.
	notice         string
	deliveryStatus string
	feedback       string
	// original is the header of the returned mail. Its body is never looked at: it can say anything.
	original fields

	parts int
}

func parseMessage(data []byte) (*message, bool) {
	// A mail server's pipe may put an mbox line first.
	if bytes.HasPrefix(data, []byte("From ")) {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	// An unknown charset or encoding comes as an error beside an entity that can still be read.
	entity, _ := gomessage.Read(bytes.NewReader(data))
	if entity == nil {
		return nil, false
	}
	m := &message{isReport: mediaType(entity) == "multipart/report"}
	m.header, _ = cutFields(string(data))
	m.collect(entity, 1)

	if at := copyStart().FindStringIndex(m.notice); at != nil {
		if m.original == nil {
			m.original, _ = cutFields(m.notice[at[0]:])
		}
		m.notice = m.notice[:at[0]]
	}
	return m, true
}

// copyStart matches the first header of an original that is pasted into the notice.
var copyStart = lazyPattern(`(?im)^(?:Received|Return-Path|Delivered-To|DKIM-Signature|Message-ID|MIME-Version|From|To|Date|Subject):`)

func (m *message) collect(entity *gomessage.Entity, depth int) {
	m.parts++
	if parts := entity.MultipartReader(); parts != nil {
		for depth < maxDepth && m.parts < maxParts {
			part, _ := parts.NextPart()
			if part == nil {
				return
			}
			m.collect(part, depth+1)
		}
		return
	}
	keepFirst := func(text *string, limit int64) {
		if *text == "" {
			// A part that is cut short or badly encoded still gives its beginning.
			body, _ := io.ReadAll(io.LimitReader(entity.Body, limit))
			*text = string(body)
		}
	}
	switch mediaType(entity) {
	case "text/plain":
		keepFirst(&m.notice, maxNoticeBytes)
	case "message/delivery-status", "message/global-delivery-status":
		keepFirst(&m.deliveryStatus, 2*maxNoticeBytes)
	case "message/feedback-report":
		keepFirst(&m.feedback, maxNoticeBytes)
	case "message/rfc822", "text/rfc822-headers", "message/rfc822-headers", "message/global", "message/global-headers":
		if m.original == nil {
			var returned string
			keepFirst(&returned, 2*maxNoticeBytes)
			m.original, _ = cutFields(returned)
		}
	}
}

func mediaType(entity *gomessage.Entity) string {
	name, _, _ := strings.Cut(entity.Header.Get("Content-Type"), ";")
	if name == "" {
		return "text/plain"
	}
	return strings.ToLower(strings.TrimSpace(name))
}

// fields is a block of header lines, keyed in lower case.
type fields map[string][]string

func (f fields) get(name string) string {
	if len(f[name]) == 0 {
		return ""
	}
	return f[name][0]
}

// cutFields reads up to the first empty line that follows text. Unlike net/textproto it does not give up at
// a line without a name: servers often forget to indent the later lines of a reply.
func cutFields(text string) (block fields, rest string) {
	block = fields{}
	var name string
	var value []string
	flush := func() {
		if name != "" {
			block[name] = append(block[name], strings.Join(value, " "))
		}
	}
	for rest = strings.TrimLeft(text, " \t\r\n"); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if strings.TrimSpace(line) == "" {
			break
		}
		if key, start, ok := strings.Cut(line, ":"); ok && !strings.ContainsAny(key, " \t") {
			flush()
			name, value, line = strings.ToLower(key), value[:0], start
		}
		if line = strings.TrimSpace(line); line != "" {
			value = append(value, line)
		}
	}
	flush()
	return block, rest
}
