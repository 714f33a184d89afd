package main

import (
	"cmp"
	"context"
	"fmt"
	"net/mail"
	"strconv"
	"strings"
	"time"

	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/tasks/email"
)

type mailCmd struct {
	List   mailListCmd   `cmd:"" help:"List mail, newest first."`
	Show   mailShowCmd   `cmd:"" help:"Tell one mail's story: why it waits and until when, or how it ended."`
	Status mailStatusCmd `cmd:"" help:"Show what waits, why, and today's use of each limit."`
	Cancel mailCancelCmd `cmd:"" help:"Cancel mail that is queued or unknown."`
	Resend mailResendCmd `cmd:"" help:"Queue mail again. A filter without --status takes failed mail only."`
	Settle mailSettleCmd `cmd:"" help:"Mark unknown mail as sent, once you have found it in the relay's log."`
	Pause  mailPauseCmd  `cmd:"" help:"Hold a sender's mail on all pods."`
	Resume mailResumeCmd `cmd:"" help:"End a sender's pause."`
}

type mailFilter struct {
	Status email.Status `help:"queued, sending, sent, failed, skipped, expired, cancelled or unknown."`
	To     string       `placeholder:"ADDRESS" aliases:"recipient" help:"Only mail to this address."`
	Key    string       `placeholder:"KEY" help:"Only mail with this key."`
	Sender string       `placeholder:"NAME" help:"Only this sender's mail."`
	Class  email.Class  `help:"transactional, business, bulk or marketing."`
	Since  string       `placeholder:"TIME" help:"Only mail accepted from this time on, or in the last 2h, say."`
	Until  string       `placeholder:"TIME" help:"Only mail accepted before this time."`
}

func (f mailFilter) read(a *app.App) (filter email.Filter, err error) {
	filter = email.Filter{Status: f.Status, Recipient: f.To, Key: f.Key, Sender: f.Sender, Class: f.Class}
	if address, err := email.ParseAddress(f.To); err == nil {
		filter.Recipient = address.Address
	}
	past := func(flag, text string) (time.Time, error) {
		if ago, err := time.ParseDuration(text); err == nil {
			return a.Now().Add(-ago), nil
		}
		return parseTime(flag, text, a.File.Mail.Zone, time.Time{})
	}
	if filter.Since, err = past("--since", f.Since); err != nil {
		return filter, err
	}
	filter.Until, err = past("--until", f.Until)
	return filter, err
}

type mailListCmd struct {
	mailFilter
	paging
}

func (cmd mailListCmd) Run(ctx context.Context, c *console, a *app.App) error {
	filter, err := cmd.read(a)
	if err != nil {
		return err
	}
	zone := a.File.Mail.Zone
	return listing[email.Record]{
		paging: cmd.paging, none: "No mail matches.",
		header: []string{"ID", "ACCEPTED", "TO", "CLASS", "STATUS", "REASON"},
		row: func(r email.Record) []string {
			return []string{strconv.FormatInt(r.ID, 10), when(r.CreatedAt, zone), r.Recipient, string(r.Class), string(r.Status), reason(r, zone)}
		},
		page: func(_ int, last email.Record, size int) ([]email.Record, error) {
			records, err := a.Desk.List(ctx, filter, last.ID, size)
			for i := range records {
				localize(&records[i], zone)
			}
			return records, err
		},
	}.print(c)
}

func localize(r *email.Record, zone *time.Location) {
	inZone(zone, &r.WaitsUntil, &r.CreatedAt, &r.DueAt, &r.ExpiresAt, &r.FinishedAt)
}

func reason(r email.Record, zone *time.Location) string {
	if r.WaitsUntil.IsZero() {
		return r.Reason
	}
	return r.Reason + "; waits until " + when(r.WaitsUntil, zone)
}

func standing(r email.Record, zone *time.Location) string {
	return string(r.Status) + ": " + oneLine(reason(r, zone))
}

type mailShowCmd struct {
	Mail string `arg:"" name:"id" help:"The mail's ID. A key or an address shows its latest mail."`
	format
}

func (cmd mailShowCmd) Run(ctx context.Context, c *console, a *app.App) error {
	id, err := cmd.find(ctx, a.Desk)
	if err != nil {
		return err
	}
	story, err := a.Desk.Show(ctx, id)
	if err != nil {
		return err
	}
	zone := a.File.Mail.Zone
	if cmd.JSON {
		localize(&story.Record, zone)
		inZone(zone, &story.Forecast)
		for i := range story.Events {
			inZone(zone, &story.Events[i].At)
		}
		return c.printJSON(story)
	}
	var t table
	t.add("Mail", fmt.Sprintf("%d to %s", story.ID, story.Recipient))
	t.add("Status", standing(story.Record, zone))
	if !story.Forecast.IsZero() {
		t.add("Forecast", fmt.Sprintf("leaves at about %s, with %s before it", when(story.Forecast, zone), count(story.Ahead, "mail")))
	}
	t.add("Key", cmp.Or(story.Key, "-"))
	t.add("Lane", fmt.Sprintf("sender %s, class %s, calendar %s", story.Sender, story.Class, story.Calendar))
	t.add("Attempts", strconv.Itoa(story.Attempts))
	t.add("Accepted", when(story.CreatedAt, zone))
	for _, event := range story.Events {
		t.add("", when(event.At, zone)+": "+event.Text)
	}
	if !story.ExpiresAt.IsZero() {
		t.add("Expires", when(story.ExpiresAt, zone))
	}
	if !story.FinishedAt.IsZero() {
		t.add("Finished", when(story.FinishedAt, zone))
	}
	t.flush(c)
	if c.printf(""); story.Preview == nil {
		c.printf("No preview: %s", story.NoPreview)
	} else {
		printMail(c, story.Preview)
	}
	return nil
}

func (cmd mailShowCmd) find(ctx context.Context, desk email.Desk) (int64, error) {
	filters := []email.Filter{{Search: cmd.Mail}}
	if id, err := strconv.ParseInt(cmd.Mail, 10, 64); err == nil || cmd.Mail == "" {
		filters = []email.Filter{{IDs: []int64{id}}, {Search: strconv.FormatInt(id, 10)}}
	}
	for _, filter := range filters {
		records, err := desk.List(ctx, filter, 0, 1)
		if err != nil {
			return 0, err
		}
		if len(records) > 0 {
			return records[0].ID, nil
		}
	}
	return 0, fmt.Errorf("%w: %q is no mail's ID, key or address; see `haru mail list`", email.ErrNotFound, cmd.Mail)
}

func printMail(c *console, m *email.Outgoing) {
	readable := func(a mail.Address) string { return a.Name + " <" + a.Address + ">" }
	var t table
	t.add("From:", readable(m.From))
	t.add("To:", readable(m.To))
	if m.ReplyTo != nil {
		t.add("Reply-To:", readable(*m.ReplyTo))
	}
	t.add("Subject:", m.Subject)
	for _, attachment := range m.Attachments {
		t.add("Attached:", attachment.Filename+", "+count(len(attachment.Content), "byte"))
	}
	t.flush(c)
	c.printf("\n%s", strings.TrimSpace(cmp.Or(m.Text, m.HTML)))
}
