package sendgrid

import (
	"cmp"
	stdmime "mime"
	"net/mail"
	"strings"
	"unicode"

	"github.com/haru/haru/adapters/mime"
	"github.com/haru/haru/tasks/email"
)

// payload is the body of POST /v3/mail/send.
type payload struct {
	Personalizations [1]personalization `json:"personalizations"`
	From             address            `json:"from"`
	ReplyTo          address            `json:"reply_to,omitzero"`
	Subject          string             `json:"subject"`
	Content          []content          `json:"content"`
	Attachments      []attachment       `json:"attachments,omitempty"`
	Headers          map[string]string  `json:"headers"`
}

type personalization struct {
	To         [1]address `json:"to"`
	CustomArgs customArgs `json:"custom_args"`
}

// customArgs come back as fields of each event.
type customArgs struct {
	Reference string `json:"haru_reference"`
}

type address struct {
	Email string `json:"email"`
	Name  string `json:"name,omitempty"`
}

type content struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

type attachment struct {
	Content  []byte `json:"content"`
	Type     string `json:"type"`
	Filename string `json:"filename"`
}

// newPayload writes a space where a subject or body is empty, which SendGrid refuses and SMTP does not.
func newPayload(m *email.Outgoing) *payload {
	p := &payload{
		Personalizations: [1]personalization{{To: [1]address{newAddress(m.To)}, CustomArgs: customArgs{m.Reference}}},
		From:             newAddress(m.From),
		Subject:          cmp.Or(oneLine(m.Subject), " "),
		Headers:          map[string]string{"Message-ID": "<" + m.MessageID + ">"},
	}
	if m.ReplyTo != nil {
		p.ReplyTo = newAddress(*m.ReplyTo)
	}
	if m.Text != "" || m.HTML == "" {
		p.Content = append(p.Content, content{"text/plain", cmp.Or(m.Text, " ")})
	}
	if m.HTML != "" {
		p.Content = append(p.Content, content{"text/html", m.HTML})
	}
	for _, a := range m.Attachments {
		kind, _, _ := strings.Cut(mime.ContentType(a), ";")
		p.Attachments = append(p.Attachments, attachment{Content: a.Content, Type: kind, Filename: plainName(a.Filename)})
	}
	for name, value := range m.Headers {
		p.Headers[name] = stdmime.BEncoding.Encode("utf-8", value)
	}
	if m.UnsubscribeURL != "" {
		p.Headers["List-Unsubscribe"] = "<" + m.UnsubscribeURL + ">"
		p.Headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
	}
	return p
}

func newAddress(a mail.Address) address { return address{Email: a.Address, Name: plainName(a.Name)} }

// separators are refused by SendGrid in the names of people and files.
var separators = strings.NewReplacer(", ", " ", ",", " ", ";", " ")

func plainName(name string) string { return separators.Replace(oneLine(name)) }

// oneLine makes spaces of control characters, and mends invalid UTF-8.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
