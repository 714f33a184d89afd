package email

import "time"

// SuppressionCause is why an address gets no mail.
type SuppressionCause string

// The causes. Unsubscribed stops marketing mail only; the others stop all mail.
const (
	Bounced      SuppressionCause = "hard_bounce"
	Complained   SuppressionCause = "complaint"
	Unsubscribed SuppressionCause = "unsubscribe"
	ByOperator   SuppressionCause = "manual"
)

// Suppression is one entry of the suppression list. Letter case in its address does not matter.
type Suppression struct {
	// Address is empty once it has been erased. The entry still holds.
	Address   string           `json:"address"`
	Cause     SuppressionCause `json:"cause"`
	Detail    string           `json:"detail"`
	CreatedAt time.Time        `json:"created_at"`
}
