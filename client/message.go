package client

import "time"

// Message is one mail, or the same mail to several recipients.
type Message struct {
	// Key makes sending safe to repeat: a second message with the same key, sender and recipient is dropped.
	Key string `json:"key,omitempty"`
	// To lists the recipients. Each gets a mail of its own and does not see the others.
	To []string `json:"to"`

	// Subject is a template over Data when Template is set, and literal otherwise.
	Subject string `json:"subject,omitempty"`
	// Template names a file under templates/email, without its extension.
	Template string         `json:"template,omitempty"`
	Data     map[string]any `json:"data,omitempty"`
	// Text and HTML are a literal body, in place of Template.
	Text string `json:"text,omitempty"`
	HTML string `json:"html,omitempty"`

	// Sender names one of haru.yaml's senders; empty means "default".
	Sender string `json:"sender,omitempty"`
	// Class is Business when empty.
	Class Class `json:"class,omitempty"`
	// Calendar is the recipient's, in place of the sender's: a country code, "none", or one from haru.yaml.
	Calendar string `json:"calendar,omitempty"`
	// SendAt is the earliest that the mail may leave. After ExpiresAt it no longer does.
	SendAt    time.Time `json:"send_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// OnUnknown is ResendUnknown for transactional mail when empty, and HoldUnknown for the rest.
	OnUnknown UnknownPolicy `json:"on_unknown,omitempty"`

	ReplyTo string `json:"reply_to,omitempty"`
	// Headers may not hold address headers or those that haru writes itself.
	Headers     map[string]string `json:"headers,omitempty"`
	Attachments []Attachment      `json:"attachments,omitempty"`
}

// Attachment is a file that travels inside the message.
type Attachment struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type,omitempty"`
	Content     []byte `json:"content"`
}

// Class decides which pre-checks hold a mail and which mail goes first.
type Class string

const (
	// Transactional mail goes first, on any day, held only by the transport's limits.
	Transactional Class = "transactional"
	// Business mail waits for its calendar and its sender's limits.
	Business Class = "business"
	// Bulk mail is business mail that lets other mail go first.
	Bulk Class = "bulk"
	// Marketing mail is bulk mail that its recipient can unsubscribe from.
	Marketing Class = "marketing"
)

// UnknownPolicy says what happens to a mail that the relay may or may not have taken.
type UnknownPolicy string

const (
	// HoldUnknown leaves the mail for an operator to settle.
	HoldUnknown UnknownPolicy = "hold"
	// ResendUnknown sends it once more, so that it may arrive twice.
	ResendUnknown UnknownPolicy = "resend"
)
