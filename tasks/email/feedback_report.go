package email

// ReportKind is what came back about a mail.
type ReportKind string

// The kinds of report.
const (
	// Delivered: the provider has the mail. It settles an unknown outcome.
	Delivered ReportKind = "delivered"
	// HardBounce: the mailbox does not exist.
	HardBounce ReportKind = "hard_bounce"
	// Undelivered: the mail did not arrive, for a reason that says nothing against the address.
	Undelivered ReportKind = "undelivered"
	// Complaint: the recipient marked the mail as spam.
	Complaint ReportKind = "complaint"
)

// Report is a bounce, a complaint or a provider's event, as read from outside and not yet trusted.
type Report struct {
	Kind ReportKind
	// References are the candidates for Outgoing.Reference that the report names.
	References []string
	// Address is the recipient that the report is about, if it says.
	Address string
	// Signed is set when a provider's signature vouches for the report, which then needs no reference.
	Signed bool
	Detail string
}
