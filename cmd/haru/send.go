package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haru/haru/adapters/recipients"
	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/tasks/email"
)

type sendCmd struct {
	rowSource
	Subject   string      `required:"" placeholder:"TEXT" help:"With --template it may use the columns too, as in {{.name}}."`
	Template  string      `placeholder:"NAME" help:"Stands for templates/email/NAME.html and NAME.txt. The columns are its variables."`
	Text      string      `placeholder:"BODY" help:"The same text for everybody, in place of --template."`
	HTML      string      `placeholder:"BODY" help:"The same HTML for everybody, in place of --template."`
	Sender    string      `default:"default" help:"One of the senders in haru.yaml."`
	Class     email.Class `default:"bulk" help:"transactional, business, bulk or marketing."`
	Calendar  string      `placeholder:"NAME" help:"The recipients' calendar, in place of the sender's."`
	Campaign  string      `placeholder:"NAME" help:"A new name lets the same file be sent again."`
	SendAt    string      `placeholder:"TIME" help:"Send nothing before this time."`
	ExpiresAt string      `placeholder:"TIME" help:"Drop what has not left by this time."`
	ReplyTo   string      `placeholder:"ADDRESS" help:"Where replies go."`
	DryRun    bool        `help:"Check the file, preview the first mail and forecast the last. Queue nothing."`
}

func (cmd sendCmd) Run(ctx context.Context, c *console, a *app.App) error {
	like, err := cmd.message(a)
	if err != nil {
		return err
	}
	file, err := cmd.open(ctx, c)
	if err != nil {
		return err
	}
	defer file.close()
	file.rowBytes = len(cmd.Subject) + len(cmd.Text) + len(cmd.HTML)

	var first email.Message
	rows, err := file.check(ctx, func(r recipients.Row) error {
		message := addressed(like, r)
		if first.To == nil {
			first = message
		}
		_, err := a.Templates.Render(message.Content)
		return err
	})
	if err != nil {
		return fmt.Errorf("nothing was queued: %w", err)
	}
	if cmd.DryRun {
		return preview(ctx, c, a, first, rows)
	}
	return cmd.queue(ctx, c, a, file, like, rows)
}

// message is what the flags say of every mail, checked once for all rows.
func (cmd sendCmd) message(a *app.App) (m email.Message, err error) {
	m = email.Message{
		To: email.Recipients{"anybody@example.com"}, Sender: cmd.Sender, Class: cmd.Class, Calendar: cmd.Calendar,
		Content: email.Content{Subject: cmd.Subject, Template: cmd.Template, Text: cmd.Text, HTML: cmd.HTML, ReplyTo: cmd.ReplyTo},
	}
	if m.SendAt, err = parseTime("--send-at", cmd.SendAt, a.File.Mail.Zone, time.Time{}); err != nil {
		return m, err
	}
	if m.ExpiresAt, err = parseTime("--expires-at", cmd.ExpiresAt, a.File.Mail.Zone, time.Time{}); err != nil {
		return m, err
	}
	if !m.ExpiresAt.IsZero() && m.ExpiresAt.Before(a.Now()) {
		return m, errors.New("--expires-at has passed, so no mail would leave")
	}
	if refusals := a.Acceptor.Check(m); refusals != nil {
		return m, fmt.Errorf("--%s: %s", strings.ReplaceAll(refusals[0].Field, "_", "-"), refusals[0].Problem)
	}
	return m, nil
}

func addressed(like email.Message, r recipients.Row) email.Message {
	if like.To = (email.Recipients{r.To}); like.Template != "" {
		like.Data = r.Data
	}
	return like
}

// keyPrefix comes before each row's digest, so that one file's keys lie together in the index.
// A change to how it is computed would send old files again.
func (cmd sendCmd) keyPrefix() string {
	sum := sha256.Sum256([]byte(strings.Join([]string{cmd.Template, cmd.Subject, cmd.Campaign, cmd.Text, cmd.HTML}, "\x00")))
	return fmt.Sprintf("%x-", sum[:6])
}

func (cmd sendCmd) queue(ctx context.Context, c *console, a *app.App, file *rowFile, like email.Message, rows int) error {
	prefix := cmd.keyPrefix()
	keyed := func(r row) email.Message {
		message := addressed(like, r.Row)
		message.Key = prefix + r.Digest()
		return message
	}
	var done, fresh int
	var lastID int64
	err := eachBatch(ctx, file, "queueing", keyed, func(batch []email.Message) error {
		receipts, err := sendNew(ctx, a.Acceptor, batch)
		if err != nil {
			return err
		}
		done += len(batch)
		for _, receipt := range receipts {
			if !receipt.Repeat {
				fresh, lastID = fresh+1, receipt.ID
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("stopped after %d of %s: %w; run the same command again to queue the rest, and nobody gets a mail twice",
			done, count(rows, "row"), err)
	}
	c.printf("Queued %s; %s.", count(fresh, "mail"), count(done-fresh, "repeat"))
	if fresh < done {
		c.notef("A repeat was queued before and is not sent again. To send the file anew, name a new --campaign.")
	}
	if record, err := a.Desk.Get(ctx, lastID); err == nil && record.Status == email.Queued && !record.WaitsUntil.IsZero() {
		c.notef("The last one is %s", standing(record, a.File.Mail.Zone))
	}
	return nil
}

// sendNew leaves out rows that were queued before in a slightly different form, such as with another --reply-to.
func sendNew(ctx context.Context, acceptor *email.Acceptor, batch []email.Message) ([]email.Receipt, error) {
	for {
		receipts, err := acceptor.Send(ctx, batch)
		conflicts, _ := errors.AsType[email.Refusals](err)
		if !errors.Is(conflicts, email.ErrKeyConflict) {
			return receipts, err
		}
		for _, conflict := range conflicts {
			batch[conflict.Index].Key = ""
		}
		batch = slices.DeleteFunc(batch, func(m email.Message) bool { return m.Key == "" })
	}
}

func preview(ctx context.Context, c *console, a *app.App, first email.Message, rows int) error {
	mail, last, err := a.Desk.Plan(ctx, first, rows)
	if err != nil {
		return err
	}
	printMail(c, mail)
	c.printf("\nDry run: %s checked, nothing queued. Rows that were sent before would be left out.", count(rows, "row"))
	if last.IsZero() {
		c.printf("When the last mail would leave cannot be told: the sender is paused, or its limits need over ten years.")
		return nil
	}
	c.printf("The last mail would leave at about %s.", when(last, a.File.Mail.Zone))
	if !first.ExpiresAt.IsZero() && last.After(first.ExpiresAt) {
		c.printf("That is after --expires-at, so some mail would expire.")
	}
	return nil
}
