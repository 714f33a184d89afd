package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/haru/haru/adapters/recipients"
	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/tasks/email"
)

type suppressCmd struct {
	List   suppressListCmd   `cmd:"" help:"List the addresses that get no mail, newest first."`
	Add    suppressAddCmd    `cmd:"" help:"Stop mail to addresses."`
	Remove suppressRemoveCmd `cmd:"" help:"Let addresses get mail again."`
	Import suppressImportCmd `cmd:"" help:"Stop mail to the addresses in a file."`
}

type suppressListCmd struct {
	Address string `arg:"" optional:"" help:"Only this address."`
	paging
}

func (cmd suppressListCmd) Run(ctx context.Context, c *console, a *app.App) error {
	zone := a.File.Mail.Zone
	return listing[email.Suppression]{
		paging: cmd.paging, none: "No address matches.", header: []string{"ADDRESS", "CAUSE", "SINCE", "DETAIL"},
		row: func(s email.Suppression) []string {
			return []string{cmp.Or(s.Address, "(erased)"), string(s.Cause), when(s.CreatedAt, zone), s.Detail}
		},
		page: func(shown int, _ email.Suppression, size int) ([]email.Suppression, error) {
			entries, err := a.Desk.Suppressions(ctx, cmd.Address, shown, size)
			for i := range entries {
				inZone(zone, &entries[i].CreatedAt)
			}
			return entries, err
		},
	}.print(c)
}

type suppressReason struct {
	Cause email.SuppressionCause `default:"manual" enum:"manual,unsubscribe,hard_bounce,complaint" help:"One of ${enum}. unsubscribe stops marketing mail only."`
	Note  string                 `placeholder:"TEXT" help:"Kept with each entry."`
}

func printSuppressed(c *console, added, given int) {
	c.printf("Suppressed %s; %d already on the list.", count(added, "address"), given-added)
}

type suppressAddCmd struct {
	Addresses []string `arg:"" name:"address" sep:"none"`
	suppressReason
}

func (cmd suppressAddCmd) Run(ctx context.Context, c *console, a *app.App) error {
	added, err := a.Desk.Suppress(ctx, cmd.Addresses, cmd.Cause, cmd.Note)
	if err == nil {
		printSuppressed(c, added, len(cmd.Addresses))
	}
	return err
}

type suppressRemoveCmd struct {
	Addresses []string `arg:"" name:"address" sep:"none"`
}

func (cmd suppressRemoveCmd) Run(ctx context.Context, c *console, a *app.App) error {
	for _, address := range cmd.Addresses {
		removed, err := a.Desk.Unsuppress(ctx, address)
		if err != nil {
			return err
		}
		if removed == 0 {
			c.printf("%s was not on the list.", address)
		} else {
			c.printf("%s gets mail again.", address)
		}
	}
	return nil
}

type suppressImportCmd struct {
	rowSource
	suppressReason
}

func (cmd suppressImportCmd) Run(ctx context.Context, c *console, a *app.App) error {
	file, err := cmd.open(ctx, c)
	if err != nil {
		return err
	}
	defer file.close()
	rows, err := file.check(ctx, func(recipients.Row) error { return nil })
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	added := 0
	err = eachBatch(ctx, file, "importing", func(r row) string { return r.To }, func(addresses []string) error {
		n, err := a.Desk.Suppress(ctx, addresses, cmd.Cause, cmd.Note)
		added += n
		return err
	})
	if err != nil {
		return fmt.Errorf("stopped after %s: %w; run the same command again for the rest", count(added, "address"), err)
	}
	printSuppressed(c, added, rows)
	return nil
}
