package dormancy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// sendLeftovers hands over the mail that an earlier attempt or run decided on before it ended.
func (a *attempt) sendLeftovers(ctx context.Context) error {
	for !a.run.DryRun {
		owed, err := a.accounts.Owed(ctx, a.settings.BatchSize)
		if err != nil || len(owed) == 0 {
			return err
		}
		if err := a.send(ctx, owed); err != nil {
			return err
		}
	}
	return nil
}

// send leaves out mail that is already recorded: its content may have changed since, and the key would be refused.
func (a *attempt) send(ctx context.Context, owed []Account) error {
	if len(owed) == 0 {
		return nil
	}
	var messages []email.Message
	counts := map[string]int64{}
	for _, account := range owed {
		if account.MailStatus == "" {
			if !reachable(account) {
				continue
			}
			messages = append(messages, a.message(account))
		}
		if isWarning(account) {
			counts[warned]++
		} else {
			counts[completed]++
		}
	}
	if _, err := a.run.Send(ctx, messages); errors.Is(err, email.ErrInvalid) {
		return scheduling.Permanent(fmt.Errorf("check sender, subjects and templates: %w", err))
	} else if err != nil {
		return fmt.Errorf("hand over the mail: %w", err)
	}
	return a.run.Batch(ctx, a.settings.BatchOptions(), func(ctx context.Context, batch *scheduling.Batch) error {
		for counter, n := range counts {
			batch.Add(counter, n)
		}
		if a.run.DryRun {
			return nil
		}
		return a.accounts.Settle(ctx, batch, owed)
	})
}

func isWarning(account Account) bool { return account.State.Notice.Latest.Stage > 0 }

func (a *attempt) message(account Account) email.Message {
	latest := account.State.Notice.Latest
	content := email.Content{
		Subject: a.settings.CompletedSubject, Template: a.settings.CompletedTemplate,
		Data: map[string]any{
			"name": account.Name, "email": strings.TrimSpace(account.Address), "login_url": a.settings.LoginURL,
			"dormant_on": latest.DormantOn.In(a.run.Zone).Format(time.DateOnly),
		},
	}
	if isWarning(account) {
		content.Subject, content.Template = a.settings.WarningSubject, a.settings.WarningTemplate
		content.Data["days_left"] = latest.DaysLeft
	}
	return email.Message{
		Content: content, Key: account.State.MailKey, To: email.Recipients{account.Address}, Sender: a.settings.Sender,
		Guard: email.Guard{Schedule: a.run.Schedule, Subject: account.State.MailKey + " " + account.Key},
	}
}

// mailOf reads a guard's subject. Mail keys have no spaces, though an account's key may.
func mailOf(subject string) Mail {
	key, account, _ := strings.Cut(subject, " ")
	return Mail{Key: key, Account: account}
}
