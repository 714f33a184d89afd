package email

import (
	"net/mail"
	"time"

	"github.com/haru/haru/domain"
)

// DefaultSender sends the messages that name no sender.
const DefaultSender = "default"

// Settings is the mail part of haru.yaml, checked and with defaults filled in.
type Settings struct {
	// Zone is where the day of a daily limit turns.
	Zone *time.Location
	// PublicURL has no trailing slash. Marketing mail needs it for its unsubscribe link.
	PublicURL  string
	Senders    map[string]Sender
	Transports map[string]TransportLimits
	Calendars  domain.Calendars
	// Fingerprint changes whenever a limit or a calendar does, so that held mail is looked at again.
	// It reveals no secret.
	Fingerprint string
}

// Sender is an identity that mail leaves under. A limit of zero means none.
type Sender struct {
	From      mail.Address
	Transport string
	// Calendar is a name as domain.Calendar.Name gives it.
	Calendar    string
	Rate        domain.Rate
	DailyLimit  int
	Concurrency int
	// SubjectPrefix goes before the subject of marketing mail.
	SubjectPrefix string
}

// TransportLimits holds over all senders and classes of a transport. A limit of zero means none.
type TransportLimits struct {
	// Connections is per worker, and at least one.
	Connections int
	Rate        domain.Rate
	DailyLimit  int
	// Reserve is the part of DailyLimit that only transactional mail may use.
	Reserve int
}
