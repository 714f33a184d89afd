package email

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrNotFound means that there is no such mail, or no longer.
var ErrNotFound = errors.New("no such mail")

// ErrStillSending means that a report came before its mail's outcome was recorded. It must be offered again.
var ErrStillSending = errors.New("the mail's outcome is not recorded yet; try again")

// Reports is the storage that feedback needs.
type Reports interface {
	// Recipient returns a mail's address. It is ErrNotFound once the mail is pruned or erased.
	Recipient(ctx context.Context, id int64) (string, error)
	HasMailTo(ctx context.Context, address string) (bool, error)
	// ConfirmSent settles those of the mails that are in doubt.
	ConfirmSent(ctx context.Context, ids []int64, now time.Time) error
	// NoteReport adds to a mail's story, once. With failed, mail that was sent or unknown becomes failed,
	// and mail that is still claimed gives ErrStillSending.
	NoteReport(ctx context.Context, id int64, text string, failed bool, now time.Time) error
	Suppress(ctx context.Context, entries []Suppression) (added int, err error)
}

// Feedback acts on what comes back: bounces, complaints, a provider's events and unsubscribes.
type Feedback struct {
	Store  Reports
	Signer Signer
	Now    func() time.Time
}

// Apply acts on the reports that are about mail that haru sent, and returns how many those were.
// Applying a report again changes nothing.
func (f Feedback) Apply(ctx context.Context, reports []Report) (ours int, err error) {
	var delivered []int64
	for _, report := range reports {
		id, named := f.mailOf(report)
		applied := false
		switch {
		case report.Kind == Delivered:
			if applied = named && report.Signed; applied {
				delivered = append(delivered, id)
			}
		case named:
			applied, err = f.applyToMail(ctx, id, report)
		case report.Signed:
			applied, err = f.applyToAddress(ctx, report)
		}
		if err != nil {
			return ours, fmt.Errorf("apply a %s report: %w", report.Kind, err)
		}
		if applied {
			ours++
		}
	}
	if len(delivered) > 0 {
		err = f.Store.ConfirmSent(ctx, delivered, f.Now())
	}
	return ours, err
}

func (f Feedback) mailOf(report Report) (int64, bool) {
	for _, reference := range report.References {
		if id, ok := f.Signer.verify(forReference, reference); ok {
			return id, true
		}
	}
	return 0, false
}

func (f Feedback) applyToMail(ctx context.Context, id int64, report Report) (bool, error) {
	recipient, err := f.Store.Recipient(ctx, id)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// A bounce for another address comes from a forward, and says nothing against our recipient.
	forwarded := report.Kind != Complaint && report.Address != "" && !strings.EqualFold(report.Address, recipient)
	text := strings.TrimSuffix(string(report.Kind)+": "+storable(report.Detail, 500), ": ")
	if err := f.Store.NoteReport(ctx, id, text, report.Kind != Complaint && !forwarded, f.Now()); err != nil || forwarded {
		return true, err
	}
	return true, f.suppress(ctx, recipient, report)
}

// applyToAddress serves a provider's late bounces, which name no mail.
func (f Feedback) applyToAddress(ctx context.Context, report Report) (bool, error) {
	address, err := ParseAddress(report.Address)
	if err != nil {
		return false, nil // haru never sent to such an address
	}
	if known, err := f.Store.HasMailTo(ctx, address.Address); err != nil || !known {
		return false, err
	}
	return true, f.suppress(ctx, address.Address, report)
}

func (f Feedback) suppress(ctx context.Context, address string, report Report) error {
	cause, suppresses := map[ReportKind]SuppressionCause{HardBounce: Bounced, Complaint: Complained}[report.Kind]
	if !suppresses {
		return nil
	}
	_, err := f.Store.Suppress(ctx, []Suppression{{Address: address, Cause: cause, Detail: storable(report.Detail, 500), CreatedAt: f.Now()}})
	return err
}

// CanUnsubscribe reports whether a token comes from an unsubscribe link.
func (f Feedback) CanUnsubscribe(token string) bool {
	_, ok := f.Signer.verify(forUnsubscribe, token)
	return ok
}

// Unsubscribe stops marketing mail to the recipient of the mail whose link held the token.
func (f Feedback) Unsubscribe(ctx context.Context, token string) error {
	id, ok := f.Signer.verify(forUnsubscribe, token)
	if !ok {
		return ErrNotFound
	}
	recipient, err := f.Store.Recipient(ctx, id)
	if err != nil {
		return err
	}
	_, err = f.Store.Suppress(ctx, []Suppression{{
		Address: recipient, Cause: Unsubscribed, Detail: fmt.Sprintf("by the link in mail %d", id), CreatedAt: f.Now(),
	}})
	return err
}
