// Package mime writes a mail as the bytes that a relay takes (RFC 5322 and 2045).
package mime

import (
	"cmp"
	"encoding/base64"
	"mime"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/haru/haru/tasks/email"
)

// Boundaries can be constant: base64 never holds "=_", and text that holds
// boundaryMark is sent as base64.
const (
	boundaryMark        = "=_haru_"
	mixedBoundary       = boundaryMark + "mixed"
	alternativeBoundary = boundaryMark + "alternative"
)

const (
	maxLine = 998
	// base64Line is how many bytes fill a line of 76 characters.
	base64Line = 57
)

// Append adds the mail to dst. Every line ends in CR LF and holds at most 998
// bytes, and all but an international address is ASCII. It fails only for an
// address, header name or URL that no header can carry.
func Append(dst []byte, mail *email.Outgoing) ([]byte, error) {
	dst, err := appendHeaders(dst, mail)
	if err != nil {
		return nil, err
	}
	if len(mail.Attachments) == 0 {
		return appendContent(dst, mail.Rendered), nil
	}
	dst = append(dst, "Content-Type: multipart/mixed; boundary=\""+mixedBoundary+"\"\r\n\r\n--"+mixedBoundary+"\r\n"...)
	dst = appendContent(dst, mail.Rendered)
	for _, attachment := range mail.Attachments {
		dst = append(dst, "\r\n--"+mixedBoundary+"\r\n"...)
		dst = appendAttachment(dst, attachment)
	}
	return append(dst, "\r\n--"+mixedBoundary+"--\r\n"...), nil
}

func appendContent(dst []byte, content email.Rendered) []byte {
	switch {
	case content.HTML == "":
		return appendText(dst, "plain", content.Text)
	case content.Text == "":
		return appendText(dst, "html", content.HTML)
	}
	dst = append(dst, "Content-Type: multipart/alternative; boundary=\""+alternativeBoundary+"\"\r\n\r\n--"+alternativeBoundary+"\r\n"...)
	dst = appendText(dst, "plain", content.Text)
	dst = append(dst, "\r\n--"+alternativeBoundary+"\r\n"...)
	dst = appendText(dst, "html", content.HTML)
	return append(dst, "\r\n--"+alternativeBoundary+"--\r\n"...)
}

func appendText(dst []byte, subtype, text string) []byte {
	dst = concat(dst, "Content-Type: text/", subtype, "; charset=utf-8\r\nContent-Transfer-Encoding: ")
	if needsNoEncoding(text) {
		dst = appendCRLF(append(dst, "7bit\r\n\r\n"...), text)
		if dst[len(dst)-1] != '\n' {
			dst = append(dst, "\r\n"...)
		}
		return dst
	}
	dst = append(dst, "base64\r\n\r\n"...)
	// The end of dst serves as scratch space for the text with its line ends mended.
	start := len(dst)
	dst = appendCRLF(dst, text)
	end := len(dst)
	dst = appendBase64(dst, dst[start:end])
	return append(dst[:start], dst[end:]...)
}

// needsNoEncoding says whether text is short lines of printable ASCII.
func needsNoEncoding(text string) bool {
	for line := range strings.Lines(text) {
		line = trimLineEnd(line)
		// One byte is left for the dot that SMTP may add.
		if len(line) >= maxLine {
			return false
		}
		for i := range len(line) {
			if c := line[i]; (c < ' ' || c > '~') && c != '\t' {
				return false
			}
		}
	}
	return !strings.Contains(text, boundaryMark)
}

func trimLineEnd(line string) string {
	if line, ended := strings.CutSuffix(line, "\n"); ended {
		return strings.TrimSuffix(line, "\r")
	}
	return line
}

// appendCRLF adds text with each LF made CR LF.
func appendCRLF(dst []byte, text string) []byte {
	for line := range strings.Lines(text) {
		bare := trimLineEnd(line)
		dst = append(dst, bare...)
		if len(bare) < len(line) {
			dst = append(dst, '\r', '\n')
		}
	}
	return dst
}

func appendBase64(dst, content []byte) []byte {
	dst = slices.Grow(dst, (len(content)/base64Line+1)*78)
	for line := range slices.Chunk(content, base64Line) {
		dst = append(base64.StdEncoding.AppendEncode(dst, line), '\r', '\n')
	}
	return dst
}

func appendAttachment(dst []byte, attachment email.Attachment) []byte {
	dst = concat(dst, "Content-Type: ", ContentType(attachment))
	// Readers that know no RFC 2231 look for the name here, in encoded words.
	dst = append(dst, ";\r\n name=\""...)
	if isSimpleName(attachment.Filename) {
		dst = concat(dst, attachment.Filename, "\"\r\nContent-Disposition: attachment;\r\n filename=\"", attachment.Filename, "\"")
	} else {
		dst = append(appendEncodedWords(dst, attachment.Filename, len(` name=""`)), "\"\r\nContent-Disposition: attachment"...)
		dst = appendExtendedFilename(dst, attachment.Filename)
	}
	dst = append(dst, "\r\nContent-Transfer-Encoding: base64\r\n\r\n"...)
	return appendBase64(dst, attachment.Content)
}

// ContentType is the attachment's own type if that is well formed, or else a
// guess from its name. Types that MIME forbids in base64 become plain bytes.
func ContentType(attachment email.Attachment) string {
	kind, params, err := mime.ParseMediaType(cmp.Or(attachment.ContentType, mime.TypeByExtension(path.Ext(attachment.Filename))))
	delete(params, "name")
	formatted := mime.FormatMediaType(kind, params)
	family, _, hasSubtype := strings.Cut(kind, "/")
	if err != nil || !hasSubtype || formatted == "" || len(formatted) > maxToken || family == "multipart" || family == "message" {
		return "application/octet-stream"
	}
	return formatted
}

// appendExtendedFilename writes the name as RFC 2231 says, in sections if it is long.
func appendExtendedFilename(dst []byte, name string) []byte {
	// A name of ordinary length stays whole, since not every reader joins sections.
	const section = 255
	prefix := "*=utf-8''"
	if len(name) > section {
		prefix = "*0*=utf-8''"
	}
	for next := 1; name != ""; next++ {
		var part string
		part, name = cutAtRune(name, section)
		dst = concat(dst, ";\r\n filename", prefix, strings.ReplaceAll(url.QueryEscape(part), "+", "%20"))
		prefix = "*" + strconv.Itoa(next) + "*="
	}
	return dst
}

func concat(dst []byte, parts ...string) []byte {
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}
