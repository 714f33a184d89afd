// Package email is the way of a mail: accept it into the record, hold it in a
// lane until the pre-checks pass, deliver it, and act on what comes back.
package email

import "time"

// Message is what callers hand to any entry point.
type Message struct {
	Content

	Key       string        `json:"key,omitempty"`
	To        Recipients    `json:"to"`
	Sender    string        `json:"sender,omitempty"`
	Class     Class         `json:"class,omitempty"`
	Calendar  string        `json:"calendar,omitempty"`
	SendAt    time.Time     `json:"send_at,omitzero"`
	ExpiresAt time.Time     `json:"expires_at,omitzero"`
	OnUnknown UnknownPolicy `json:"on_unknown,omitempty"`

	// Guard can be set by jobs only, so it has no JSON form.
	Guard Guard `json:"-"`
}

// Content is the part of a message that its recipient gets to see.
type Content struct {
	Subject  string `json:"subject,omitempty"`
	Template string `json:"template,omitempty"`
	// Data holds numbers as json.Number when it was decoded, so that long IDs keep their digits.
	Data        map[string]any    `json:"data,omitempty"`
	Text        string            `json:"text,omitempty"`
	HTML        string            `json:"html,omitempty"`
	ReplyTo     string            `json:"reply_to,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	Attachments []Attachment      `json:"attachments,omitempty"`
}

// Attachment is a file that travels inside the message.
type Attachment struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type,omitempty"`
	Content     []byte `json:"content"`
}

// Recipients is one address or a list in JSON. Each becomes a mail of its own.
type Recipients []string

// Guard names a schedule that is asked, just before sending, whether the mail is still wanted.
type Guard struct {
	Schedule string
	// Subject tells the schedule's job what the mail is about, such as an account's key.
	Subject string
}

// Class decides which pre-checks hold a mail and which mail goes first.
type Class string

// The classes, most urgent first.
const (
	Transactional Class = "transactional"
	Business      Class = "business"
	Bulk          Class = "bulk"
	Marketing     Class = "marketing"
)

// Classes lists every Class.
func Classes() []Class {
	return []Class{Transactional, Business, Bulk, Marketing}
}

// Rank orders classes that compete for a limit or a connection; lower goes first.
func (c Class) Rank() int {
	switch c {
	case Transactional:
		return 0
	case Business:
		return 1
	default:
		return 2
	}
}

// UnknownPolicy says what happens to a mail that the relay may or may not have taken.
type UnknownPolicy string

// The policies for an unknown outcome.
const (
	HoldUnknown   UnknownPolicy = "hold"
	ResendUnknown UnknownPolicy = "resend"
)

// Status is where a recorded mail stands.
type Status string

// The statuses, as the view haru.messages shows them.
const (
	Queued    Status = "queued"
	Sending   Status = "sending"
	Sent      Status = "sent"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
	Expired   Status = "expired"
	Cancelled Status = "cancelled"
	Unknown   Status = "unknown"
)

// Receipt answers for one recipient of an accepted message.
type Receipt struct {
	ID     int64  `json:"id,string"`
	Key    string `json:"key"`
	Status Status `json:"status"`
	// Repeat is set when the key was already recorded; ID and Status are then the first mail's.
	Repeat bool `json:"repeat,omitempty"`
}
