package email

import (
	"cmp"
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/haru/haru/domain"
)

// reservedHeaders are written by haru, or would add recipients or change who the mail is from.
var reservedHeaders = []string{
	"from", "to", "cc", "bcc", "sender", "reply-to", "return-path", "subject", "date", "message-id", "mime-version",
	"list-unsubscribe", "list-unsubscribe-post", "received", "dkim-signature", "disposition-notification-to",
	"return-receipt-to", "errors-to", "apparently-to", "x-smtpapi",
}

// route checks everything but a message's recipients and content, and names the lane that it goes to.
func (s Settings) route(m *Message, now time.Time) (LaneKey, *Refusal) {
	lane := LaneKey{Sender: cmp.Or(m.Sender, DefaultSender), Class: cmp.Or(m.Class, Business)}
	sender, known := s.Senders[lane.Sender]
	switch {
	case !known:
		return lane, invalid("sender", "%s is not among the senders of haru.yaml (%s)", clip(lane.Sender), s.senderNames())
	case !slices.Contains(Classes(), lane.Class):
		return lane, invalid("class", "%s is not transactional, business, bulk or marketing", clip(string(m.Class)))
	case lane.Class == Marketing && s.PublicURL == "":
		return lane, invalid("class", "marketing mail needs an unsubscribe link; set public_url in haru.yaml")
	case m.OnUnknown != "" && m.OnUnknown != HoldUnknown && m.OnUnknown != ResendUnknown:
		return lane, invalid("on_unknown", "%s is not hold or resend", clip(string(m.OnUnknown)))
	case len(m.Key) > maxKeyBytes || !isPlainText(m.Key):
		return lane, invalid("key", "must be one line of %d bytes at most", maxKeyBytes)
	case !m.SendAt.IsZero() && m.SendAt.After(now.AddDate(maxYearsAhead, 0, 0)):
		return lane, invalid("send_at", "is more than %d years ahead", maxYearsAhead)
	case !m.ExpiresAt.IsZero() && !m.ExpiresAt.After(m.SendAt):
		return lane, invalid("expires_at", "must be later than send_at")
	}
	lane.Transport, lane.Calendar = sender.Transport, sender.Calendar
	if m.Calendar != "" {
		calendar, err := s.Calendars.Lookup(m.Calendar)
		if err != nil {
			return lane, invalid("calendar", "%.400v", err)
		}
		lane.Calendar = calendar.Name()
	}
	if lane.Class == Transactional {
		lane.Calendar = domain.NoCalendar
	}
	return lane, nil
}

func (s Settings) senderNames() string {
	names := slices.Sorted(maps.Keys(s.Senders))
	if len(names) > 10 {
		names = append(names[:10], "...")
	}
	return cmp.Or(strings.Join(names, ", "), "it has none")
}

func checkContent(c *Content, templates Renderer) *Refusal {
	literal := c.Text != "" || c.HTML != ""
	switch {
	case strings.TrimSpace(c.Subject) == "":
		return invalid("subject", "is required")
	case len(c.Subject) > maxSubjectBytes:
		return invalid("subject", "is longer than %d bytes", maxSubjectBytes)
	case c.Template == "" && !literal:
		return invalid("template", "a message needs a template, or text or html")
	case c.Template != "" && literal:
		return invalid("template", "cannot go with text or html; give one or the other")
	}
	if c.Template != "" {
		if err := templates.CheckTemplate(c.Template, c.Subject); err != nil {
			return invalid("template", "%.400v", err)
		}
	}
	if c.ReplyTo != "" {
		if _, err := ParseAddress(c.ReplyTo); err != nil {
			return invalid("reply_to", "%v", err)
		}
	}
	return cmp.Or(checkHeaders(c.Headers), checkAttachments(c.Attachments))
}

func checkHeaders(headers map[string]string) *Refusal {
	if len(headers) > maxHeaders {
		return invalid("headers", "a message has %d at most", maxHeaders)
	}
	for name, value := range headers {
		lower := strings.ToLower(name)
		switch {
		case len(name) > 76 || !httpguts.ValidHeaderFieldName(name):
			return invalid("headers", "%s is not a header name", clip(name))
		case slices.Contains(reservedHeaders, lower), strings.HasPrefix(lower, "content-") && lower != "content-language",
			strings.HasPrefix(lower, "resent-"):
			return invalid("headers."+name, "is an address header or one that haru writes itself")
		case len(value) > maxHeaderBytes || !isPlainText(value):
			return invalid("headers."+name, "must be one line of %d bytes at most", maxHeaderBytes)
		}
	}
	return nil
}

func checkAttachments(attachments []Attachment) *Refusal {
	if len(attachments) > maxAttachments {
		return invalid("attachments", "a message has %d at most", maxAttachments)
	}
	total := 0
	for i, a := range attachments {
		field := fmt.Sprintf("attachments[%d]", i)
		if a.Filename == "" || len(a.Filename) > 255 || !isPlainText(a.Filename) || strings.ContainsAny(a.Filename, `/\`) {
			return invalid(field+".filename", "must be a file's name, without a folder, of 255 bytes at most")
		}
		if a.Content == nil {
			return invalid(field+".content", "is required, in base64")
		}
		if kind, _, err := mime.ParseMediaType(a.ContentType); a.ContentType != "" &&
			(err != nil || len(a.ContentType) > 255 || !strings.Contains(kind, "/") || strings.HasPrefix(kind, "multipart/")) {
			return invalid(field+".content_type", "%s is not a file's type such as application/pdf", clip(a.ContentType))
		}
		if total += len(a.Content); total > MaxAttachmentBytes {
			return invalid("attachments", "are larger than %d MiB together", MaxAttachmentBytes>>20)
		}
	}
	return nil
}
