package email

// Limits on what an entry point takes. Input past one of them is refused.
const (
	// MaxPayloadBytes leaves room for MaxAttachmentBytes in base64.
	MaxPayloadBytes = 32 << 20
	// MaxBatch counts recipients, since each is a mail.
	MaxBatch           = 10_000
	MaxAttachmentBytes = 20 << 20

	maxNesting      = 32
	maxValues       = 1_000_000
	maxKeyBytes     = 255
	maxSubjectBytes = 2000
	maxNameBytes    = 300
	maxHeaders      = 50
	maxHeaderBytes  = 2000
	maxAttachments  = 20
	maxYearsAhead   = 5
)
