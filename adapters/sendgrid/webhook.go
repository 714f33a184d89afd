package sendgrid

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/haru/haru/tasks/email"
)

// MaxWebhookBody is how much of a call a handler should read. SendGrid batches up to 768 KB.
const MaxWebhookBody = 2 << 20

// ErrBadSignature means that a webhook call is unsigned, altered or signed with another key.
var ErrBadSignature = errors.New("the call does not carry SendGrid's signature")

// Webhook reads the calls of SendGrid's signed event webhook.
type Webhook struct{ key *ecdsa.PublicKey }

// NewWebhook takes the verification key in base64, as SendGrid shows it, with or without PEM's first and last lines.
func NewWebhook(publicKey string) (*Webhook, error) {
	bare := strings.NewReplacer("-----BEGIN PUBLIC KEY-----", "", "-----END PUBLIC KEY-----", "", " ", "").Replace(publicKey)
	der, decodeErr := base64.StdEncoding.DecodeString(bare)
	parsed, parseErr := x509.ParsePKIXPublicKey(der)
	key, isECDSA := parsed.(*ecdsa.PublicKey)
	if decodeErr != nil || parseErr != nil || !isECDSA {
		return nil, errors.New("webhook_key is not an ECDSA public key in base64; copy the verification key of SendGrid's signed event webhook")
	}
	return &Webhook{key: key}, nil
}

// Reports checks a call's signature and returns the events that matter. An old
// timestamp passes, as SendGrid retries for a day, and so reports may repeat.
func (w *Webhook) Reports(header http.Header, body []byte) ([]email.Report, error) {
	signature, err := base64.StdEncoding.DecodeString(header.Get("X-Twilio-Email-Event-Webhook-Signature"))
	digest := sha256.Sum256(append([]byte(header.Get("X-Twilio-Email-Event-Webhook-Timestamp")), body...))
	if err != nil || !ecdsa.VerifyASN1(w.key, digest[:], signature) {
		return nil, ErrBadSignature
	}
	var events []json.RawMessage
	if err := json.Unmarshal(body, &events); err != nil {
		return nil, fmt.Errorf("the call is not a JSON list of events: %w", err)
	}
	var reports []email.Report
	for _, raw := range events {
		var e event
		// One odd event must not make SendGrid repeat the whole batch for a day.
		if json.Unmarshal(raw, &e) == nil && e.kind() != "" {
			reports = append(reports, e.report())
		}
	}
	return reports, nil
}

type event struct {
	customArgs
	Event  string `json:"event"`
	Type   string `json:"type"`
	Email  string `json:"email"`
	Reason string `json:"reason"`
	SMTPID string `json:"smtp-id"`
}

// kind is empty for events that say nothing about delivery, such as opens.
func (e event) kind() email.ReportKind {
	switch e.Event {
	case "processed", "deferred", "delivered":
		return email.Delivered
	case "spamreport":
		return email.Complaint
	case "bounce":
		if e.Type == "bounce" {
			return email.HardBounce
		}
		return email.Undelivered
	case "dropped":
		switch e.Reason {
		case "Bounced Address", "Invalid":
			return email.HardBounce
		case "Spam Reporting Address":
			return email.Complaint
		}
		return email.Undelivered
	}
	return ""
}

func (e event) report() email.Report {
	report := email.Report{
		Kind: e.kind(), Address: storable(e.Email), Signed: true,
		Detail: storable(strings.TrimSuffix("SendGrid "+e.Event+": "+e.Reason, ": ")),
	}
	// Mail that went through SendGrid's SMTP relay has no custom arguments, only its Message-ID.
	fromID, _, _ := strings.Cut(strings.TrimPrefix(e.SMTPID, "<"), "@")
	if reference := cmp.Or(e.Reference, fromID); reference != "" {
		report.References = []string{storable(reference)}
	}
	return report
}
