package bounce

import (
	"cmp"
	"strings"

	"github.com/haru/haru/tasks/email"
)

// statusReports reads a delivery status notification (RFC 3464), which has a block for each recipient.
func (m *message) statusReports() []email.Report {
	var reports []email.Report
	for rest := m.deliveryStatus; rest != "" && len(reports) < maxReports; {
		var block fields
		block, rest = cutFields(rest)
		if keyword(block.get("action")) != "failed" {
			continue
		}
		final, original := firstAddress(block.get("final-recipient")), firstAddress(block.get("original-recipient"))
		reply := block.get("diagnostic-code")
		// The reply follows its type, as in "smtp; 550 ...".
		if kind, text, ok := strings.Cut(reply, ";"); ok && !strings.Contains(strings.TrimSpace(kind), " ") {
			reply = text
		}
		if status := keyword(block.get("status")); !strings.Contains(reply, status) {
			reply += " (" + status + ")"
		}
		report := m.failure(cmp.Or(final, original), reply)
		// An alias led elsewhere, or blocks ran together so that it is unclear whose status this is.
		if original != "" && original != final || len(block["final-recipient"]) > 1 {
			report.Kind = email.Undelivered
		}
		reports = append(reports, report)
	}
	return reports
}

// keyword returns a field's value in lower case, without the comment that may follow it.
func keyword(value string) string {
	value, _, _ = strings.Cut(value, "(")
	value, _, _ = strings.Cut(value, " ")
	return strings.ToLower(value)
}
