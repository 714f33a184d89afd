package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/tasks/email"
)

// mailChoice is the mail that a command changes.
type mailChoice struct {
	IDs []int64 `arg:"" optional:"" name:"id" help:"IDs from haru mail list."`
	mailFilter
}

// Validate keeps a forgotten argument, or an empty shell variable, from meaning all mail.
func (m mailChoice) Validate() error {
	if len(m.IDs) == 0 && m.mailFilter == (mailFilter{}) {
		return errors.New("name the mail by its ID, or by a filter such as --to or --status")
	}
	return nil
}

type mailChange struct {
	apply func(context.Context, email.Filter, string) (int, error)
	// done is the past tense, and takes says which mail can be changed.
	done, takes string
}

func (m mailChoice) change(ctx context.Context, c *console, a *app.App, change mailChange) error {
	filter, err := m.read(a)
	if err != nil {
		return err
	}
	filter.IDs = slices.Compact(slices.Sorted(slices.Values(m.IDs)))
	changed, err := change.apply(ctx, filter, actor())
	if err != nil {
		return err
	}
	c.printf("%s %s.", change.done, count(changed, "mail"))
	if left := len(filter.IDs) - changed; left > 0 {
		return fmt.Errorf("%s did not match: this takes %s; see `haru mail show ID`", count(left, "ID"), change.takes)
	}
	if changed == 0 {
		c.notef("This takes %s.", change.takes)
	}
	return nil
}

type mailCancelCmd struct{ mailChoice }

func (cmd mailCancelCmd) Run(ctx context.Context, c *console, a *app.App) error {
	return cmd.change(ctx, c, a, mailChange{a.Desk.Cancel, "Cancelled", "only queued and unknown mail"})
}

type mailResendCmd struct{ mailChoice }

func (cmd mailResendCmd) Run(ctx context.Context, c *console, a *app.App) error {
	return cmd.change(ctx, c, a, mailChange{a.Desk.Resend, "Requeued",
		"only finished or unknown mail that still has its content, and without an ID or --status only failed mail"})
}

type mailSettleCmd struct{ mailChoice }

func (cmd mailSettleCmd) Run(ctx context.Context, c *console, a *app.App) error {
	return cmd.change(ctx, c, a, mailChange{a.Desk.Settle, "Settled", "only unknown mail"})
}

type mailPauseCmd struct {
	Sender string `arg:"" default:"default" help:"One of the senders in haru.yaml."`
	All    bool   `help:"Hold transactional mail too, such as password resets."`
}

func (cmd mailPauseCmd) Run(ctx context.Context, c *console, a *app.App) error {
	if err := a.Desk.Pause(ctx, cmd.Sender, cmd.All); err != nil {
		return err
	}
	c.printf("Sender %s is paused until `haru mail resume %[1]s`.", cmd.Sender)
	if cmd.All {
		c.printf("Its transactional mail is held too.")
	} else {
		c.printf("Its transactional mail goes on; --all holds that too.")
	}
	return nil
}

type mailResumeCmd struct {
	Sender string `arg:"" default:"default" help:"One of the senders in haru.yaml."`
}

func (cmd mailResumeCmd) Run(ctx context.Context, c *console, a *app.App) error {
	if err := a.Desk.Resume(ctx, cmd.Sender); err != nil {
		return err
	}
	c.printf("Sender %s is no longer paused.", cmd.Sender)
	return nil
}
