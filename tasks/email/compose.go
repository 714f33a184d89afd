package email

import (
	"context"
	"errors"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

var errBodyUnread = errors.New("cannot read the mail's content")

// composer turns a claimed mail into one that can be sent.
type composer struct {
	settings  Settings
	templates Renderer
	signer    Signer
	now       func() time.Time
	readBody  func(ctx context.Context, id int64) (string, error)

	mu sync.Mutex
	// recent spares the recipients of one large message a read each.
	recent []sharedBody
}

type sharedBody struct {
	id   int64
	load func() (Content, error)
}

func (c *composer) compose(ctx context.Context, p *parcel) (outgoing *Outgoing, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("cannot be rendered: %v", fault)
		}
	}()
	content, err := c.content(ctx, &p.Claimed)
	if err != nil {
		return nil, err
	}
	return c.build(p.lane.LaneKey, &p.Claimed, content)
}

func (c *composer) build(lane LaneKey, mail *Claimed, content Content) (*Outgoing, error) {
	sender := c.settings.Senders[lane.Sender]
	out := &Outgoing{
		From: sender.From, Headers: content.Headers, Attachments: content.Attachments,
		Reference: c.signer.sign(forReference, mail.ID),
	}
	out.To.Name, out.To.Address = mail.Name, mail.Address
	out.MessageID = out.Reference + out.From.Address[max(0, strings.LastIndexByte(out.From.Address, '@')):]
	if content.ReplyTo != "" {
		replyTo, err := ParseAddress(content.ReplyTo)
		if err != nil {
			return nil, fmt.Errorf("reply_to: %w", err)
		}
		out.ReplyTo = &replyTo
	}
	if lane.Class == Marketing {
		out.UnsubscribeURL = c.settings.PublicURL + UnsubscribePath + c.signer.sign(forUnsubscribe, mail.ID)
		data := map[string]any{}
		maps.Copy(data, content.Data)
		data["unsubscribe_url"] = out.UnsubscribeURL
		content.Data = data
	}
	var err error
	if out.Rendered, err = c.templates.Render(content); err != nil {
		return nil, fmt.Errorf("cannot be rendered: %w", err)
	}
	if lane.Class == Marketing {
		out.Rendered = markAsMarketing(out.Rendered, sender.SubjectPrefix, out.UnsubscribeURL)
	}
	out.Date = c.now().In(c.settings.Zone)
	return out, nil
}

// markAsMarketing adds the subject prefix and the unsubscribe link, unless the mail has them.
func markAsMarketing(r Rendered, prefix, link string) Rendered {
	const label = "수신거부 / Unsubscribe"
	if prefix = strings.TrimSpace(prefix); !strings.HasPrefix(r.Subject, prefix) {
		r.Subject = prefix + " " + r.Subject
	}
	if r.Text != "" && !strings.Contains(r.Text, link) {
		r.Text += "\n\n" + label + ": " + link + "\n"
	}
	if escaped := html.EscapeString(link); r.HTML != "" && !strings.Contains(r.HTML, escaped) {
		end := max(strings.LastIndex(r.HTML, "</body>"), strings.LastIndex(r.HTML, "</BODY>"))
		if end < 0 {
			end = len(r.HTML)
		}
		r.HTML = r.HTML[:end] + `<p style="font-size:12px"><a href="` + escaped + `">` + label + "</a></p>" + r.HTML[end:]
	}
	return r
}

func (c *composer) content(ctx context.Context, mail *Claimed) (Content, error) {
	const kept = 4
	if mail.BodyID == 0 {
		return parseContent(mail.Content)
	}
	isThis := func(b sharedBody) bool { return b.id == mail.BodyID }
	c.mu.Lock()
	i := slices.IndexFunc(c.recent, isThis)
	if i < 0 {
		load := sync.OnceValues(func() (Content, error) { return c.loadBody(ctx, mail.BodyID) })
		c.recent, i = slices.Insert(c.recent[:min(len(c.recent), kept-1)], 0, sharedBody{mail.BodyID, load}), 0
	}
	load := c.recent[i].load
	c.mu.Unlock()

	content, err := load()
	if err != nil {
		c.mu.Lock()
		c.recent = slices.DeleteFunc(c.recent, isThis)
		c.mu.Unlock()
	}
	return content, err
}

func (c *composer) loadBody(ctx context.Context, id int64) (Content, error) {
	ctx, cancel := context.WithTimeout(ctx, claimLife)
	defer cancel()
	text, err := c.readBody(ctx, id)
	if err != nil {
		return Content{}, fmt.Errorf("%w: %w", errBodyUnread, err)
	}
	return parseContent(text)
}
