package testgrid

import (
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
)

// Request is the part of the specification's body that haru may use. Any other field is refused.
type Request struct {
	Personalizations []Personalization `json:"personalizations"`
	From             Address           `json:"from"`
	ReplyTo          *Address          `json:"reply_to"`
	Subject          string            `json:"subject"`
	Content          []Content         `json:"content"`
	Attachments      []Attachment      `json:"attachments"`
	Headers          map[string]string `json:"headers"`
}

// Personalization is an envelope.
type Personalization struct {
	To         []Address         `json:"to"`
	CustomArgs map[string]string `json:"custom_args"`
}

// Address is a sender or recipient.
type Address struct {
	Email string `json:"email"`
	Name  string `json:"name"`
}

// Content is one body.
type Content struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

// Attachment is a file, decoded.
type Attachment struct {
	Content  []byte `json:"content"`
	Type     string `json:"type"`
	Filename string `json:"filename"`
}

// To is the first recipient of a valid request.
func (r Request) To() string { return r.Personalizations[0].To[0].Email }

var reservedHeaders = []string{
	"x-sg-id", "x-sg-eid", "received", "dkim-signature", "content-type", "content-transfer-encoding",
	"to", "from", "subject", "reply-to", "cc", "bcc",
}

func (r Request) validate() error {
	var problems []error
	need := func(holds bool, rule string) {
		if !holds {
			problems = append(problems, errors.New(rule))
		}
	}
	addresses := []Address{r.From}
	for _, p := range r.Personalizations {
		need(len(p.To) > 0, "a personalization needs a recipient")
		need(len(fmt.Sprint(p.CustomArgs)) <= 10_000, "custom_args may hold 10,000 bytes")
		addresses = append(addresses, p.To...)
	}
	need(len(addresses) > 1 && len(addresses) <= 1+1000, "there must be 1 to 1,000 recipients")
	if r.ReplyTo != nil {
		addresses = append(addresses, *r.ReplyTo)
	}
	for _, a := range addresses {
		_, err := mail.ParseAddress(a.Email)
		need(err == nil, "an email must be an address")
		need(!strings.ContainsAny(a.Name, ",;"), "a name may not hold , or ;")
	}
	need(r.Subject != "", "the subject is required")
	need(len(r.Content) > 0, "content is required")
	for i, c := range r.Content {
		need(c.Type != "" && c.Value != "", "content needs a type and a value")
		need(c.Type != "text/plain" || i == 0, "text/plain must come first")
	}
	for _, a := range r.Attachments {
		need(len(a.Content) > 0 && a.Filename != "", "an attachment needs content and a filename")
		need(!strings.ContainsAny(a.Type+a.Filename, ";,\r\n"), "an attachment's type and filename may not hold ; , CR or LF")
	}
	for name, value := range r.Headers {
		need(!slices.Contains(reservedHeaders, strings.ToLower(name)), "a header is reserved")
		need(!strings.ContainsAny(name+value, "\r\n"), "a header may not hold CR or LF")
	}
	return errors.Join(problems...)
}
