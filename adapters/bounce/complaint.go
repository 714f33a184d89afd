package bounce

import "github.com/haru/haru/tasks/email"

// abuseReport reads a feedback report (RFC 5965). Its other types, such as not-spam and auth-failure,
// are not a recipient's complaint.
func (m *message) abuseReport() []email.Report {
	block, _ := cutFields(m.feedback)
	kind := keyword(block.get("feedback-type"))
	if kind != "abuse" && kind != "fraud" {
		return nil
	}
	return complaint(block.get("original-rcpt-to"), kind)
}

// outlookComplaint reads Microsoft's own form: just the mail as an attachment, with its recipient in a header.
func (m *message) outlookComplaint() []email.Report {
	recipient := m.original.get("x-hmxmroriginalrecipient")
	if recipient == "" || firstAddress(m.header.get("from")) != "staff@hotmail.com" {
		return nil
	}
	return complaint(recipient, "junk")
}

func complaint(recipient, kind string) []email.Report {
	return []email.Report{{Kind: email.Complaint, Address: firstAddress(recipient), Detail: "the recipient reported the mail as " + kind}}
}
