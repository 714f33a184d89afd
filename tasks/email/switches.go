package email

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/haru/haru/domain"
)

// Switches is the storage for what operators change while haru runs. Each change to Rules raises their epoch.
type Switches interface {
	SetDay(ctx context.Context, change domain.DayChange) error
	ResetDay(ctx context.Context, calendar string, day domain.Date) error
	Pause(ctx context.Context, pause Pause) error
	Resume(ctx context.Context, sender string) (wasPaused bool, err error)

	Suppress(ctx context.Context, entries []Suppression) (added int, err error)
	Unsuppress(ctx context.Context, address string) (removed int, err error)
	// Suppressions returns a page of the list, newest first; or with an address, its entries.
	Suppressions(ctx context.Context, address string, offset, limit int) ([]Suppression, error)
}

// Calendars returns the calendars as the workers see them, and the days that operators have changed.
func (d Desk) Calendars(ctx context.Context) (domain.Calendars, []domain.DayChange, error) {
	rules, err := d.Store.Rules(ctx)
	return d.Settings.Calendars.WithChanges(rules.Days), rules.Days, err
}

// SetDay closes or opens a day for all pods.
func (d Desk) SetDay(ctx context.Context, change domain.DayChange) error {
	name, err := d.changeable(change.Calendar)
	if err != nil {
		return err
	}
	change.Calendar, change.Note = name, storable(change.Note, 100)
	return d.Store.SetDay(ctx, change)
}

// ResetDay undoes SetDay, so that the calendar's own rules hold again.
func (d Desk) ResetDay(ctx context.Context, calendar string, day domain.Date) error {
	name, err := d.changeable(calendar)
	if err != nil {
		return err
	}
	return d.Store.ResetDay(ctx, name, day)
}

func (d Desk) changeable(name string) (string, error) {
	calendar, err := d.Settings.Calendars.Lookup(name)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	if calendar.AlwaysOpen() {
		return "", fmt.Errorf("%w: calendar none is always open; pause the sender instead", ErrBadRequest)
	}
	return calendar.Name(), nil
}

// Pause holds a sender's mail on all pods until Resume. Transactional mail goes on unless it is named too.
func (d Desk) Pause(ctx context.Context, sender string, transactionalToo bool) error {
	if _, known := d.Settings.Senders[sender]; !known {
		return d.unknownSender(sender)
	}
	return d.Store.Pause(ctx, Pause{Sender: sender, TransactionalToo: transactionalToo, Since: d.Now()})
}

// Resume ends a pause, if there is one.
func (d Desk) Resume(ctx context.Context, sender string) error {
	wasPaused, err := d.Store.Resume(ctx, storable(sender, maxKeyBytes))
	if _, known := d.Settings.Senders[sender]; err == nil && !known && !wasPaused {
		return d.unknownSender(sender)
	}
	return err
}

func (d Desk) unknownSender(name string) error {
	return fmt.Errorf("%w: %s is not among the senders of haru.yaml (%s)", ErrBadRequest, clip(name), d.Settings.senderNames())
}

// Suppress adds addresses to the suppression list, all or none, and returns how many were new.
func (d Desk) Suppress(ctx context.Context, addresses []string, cause SuppressionCause, detail string) (int, error) {
	causes := []SuppressionCause{ByOperator, Unsubscribed, Bounced, Complained}
	if !slices.Contains(causes, cause) {
		return 0, fmt.Errorf("%w: cause %s is not one of %v", ErrBadRequest, clip(string(cause)), causes)
	}
	entries, now := make([]Suppression, len(addresses)), d.Now().Truncate(time.Microsecond)
	for i, text := range addresses {
		address, err := ParseAddress(text)
		if err != nil {
			return 0, fmt.Errorf("%w: %w", ErrBadRequest, err)
		}
		entries[i] = Suppression{Address: address.Address, Cause: cause, Detail: storable(detail, 500), CreatedAt: now}
	}
	return d.Store.Suppress(ctx, entries)
}

// Unsuppress removes all entries of an address, and returns how many there were.
func (d Desk) Unsuppress(ctx context.Context, address string) (int, error) {
	return d.Store.Unsuppress(ctx, storedForm(address))
}

// Suppressions returns a page of the list, newest first; or with an address, its entries.
func (d Desk) Suppressions(ctx context.Context, address string, offset, limit int) ([]Suppression, error) {
	return d.Store.Suppressions(ctx, storedForm(address), offset, limit)
}

// storedForm is an address as the record has it, or the text itself if it is none.
func storedForm(text string) string {
	if address, err := ParseAddress(text); err == nil {
		return address.Address
	}
	return storable(text, maxKeyBytes)
}
