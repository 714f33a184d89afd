package email

import (
	"context"
	"errors"
	"net/mail"
	"time"
)

// ErrTransportRefused marks trouble that waiting will not cure, such as a wrong
// password or an untrusted certificate. It raises an alert at once.
var ErrTransportRefused = errors.New("the transport refuses to work with these settings")

// Transport is a relay or a provider's API.
type Transport interface {
	// Connect opens one connection and logs in. Its errors hold no secret and no mail address.
	Connect(ctx context.Context) (Connection, error)
}

// Connection carries mail one after another. One goroutine uses it at a time.
type Connection interface {
	// Send takes mail from feed until Next returns nil, and reports every mail
	// that it took exactly once, in order, before it returns. It holds at most
	// two unreported mails. An error means that the connection is spent.
	// Cancelling ctx breaks off at once.
	Send(ctx context.Context, feed Feed) error
	// Close says goodbye without waiting long.
	Close()
}

// Feed hands a connection its mail.
type Feed interface {
	// Next returns the next mail, or nil if none is ready. It does not wait for one.
	Next() *Outgoing
	// Wanted says whether a mail from Next may still leave. A connection that has had
	// to wait for the relay asks before it writes the body, and else reports Interrupted.
	Wanted(mail *Outgoing) bool
	// Done reports what became of a mail from Next.
	Done(mail *Outgoing, outcome Outcome)
}

// Outgoing is a rendered mail for one recipient.
type Outgoing struct {
	Rendered

	// Reference names the mail unforgeably. It is the left part of MessageID,
	// and what a provider's events must bring back.
	Reference string
	// MessageID has no angle brackets. It stays the same when a mail is sent again.
	MessageID   string
	Date        time.Time
	From, To    mail.Address
	ReplyTo     *mail.Address
	Headers     map[string]string
	Attachments []Attachment
	// UnsubscribeURL, when set, asks for the one-click headers of RFC 8058.
	UnsubscribeURL string
}

// Rendered is content with its templates filled in. Text or HTML may be empty.
type Rendered struct {
	Subject, Text, HTML string
}

// Renderer fills in templates. It is safe for concurrent use.
type Renderer interface {
	// CheckTemplate says whether the named template exists and the subject parses, without running them.
	CheckTemplate(name, subject string) error
	// Render runs the template and subject over Data. Content without a template passes through as it is.
	Render(content Content) (Rendered, error)
}

// Verdict is the kind of an Outcome.
type Verdict int

// The verdicts. Deferred, Interrupted and Unavailable all mean "certainly not sent"
// and differ in who is to blame.
const (
	// Accepted: the relay owns the mail now.
	Accepted Verdict = iota + 1
	// Rejected: the relay refused this mail for good.
	Rejected
	// Deferred: the relay refused this mail for now. It costs an attempt.
	Deferred
	// Interrupted: the connection ended before the relay could have taken the mail.
	Interrupted
	// Unavailable: the relay takes no mail at present, whichever it is. The transport pauses.
	Unavailable
	// InDoubt: the whole mail may have reached the relay, and no answer came.
	InDoubt
)

// Outcome is what became of one try to send a mail.
type Outcome struct {
	Verdict Verdict
	// Reason is for people, usually the relay's reply. It goes into the record and never into a log.
	Reason string
	// BadAddress, with Rejected, says that the mailbox does not exist, so the address is suppressed.
	BadAddress bool
	// Refused, with Unavailable, is what ErrTransportRefused is to Connect.
	Refused bool
	// RetryAfter, with Unavailable, is the pause that the provider asked for, if any.
	RetryAfter time.Duration
}
