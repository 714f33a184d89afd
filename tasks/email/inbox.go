package email

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

// Inbox is the table that haru.send_email appends to.
type Inbox interface {
	// TakeInbox returns the oldest payloads, about maxBytes of them, and hides them from other workers for a while.
	TakeInbox(ctx context.Context, maxBytes int) ([]InboxItem, error)
	// FinishInbox removes the payloads and records their refusals as failed mail, in one commit.
	FinishInbox(ctx context.Context, items []InboxItem, now time.Time) error
}

// InboxItem is one call of haru.send_email.
type InboxItem struct {
	ID       int64
	Payload  []byte
	Refusals Refusals
}

// Drain is called once a second, and keeps looking for most of that second.
const (
	watchFor   = 700 * time.Millisecond
	watchEvery = 100 * time.Millisecond
)

// Drain accepts what applications have committed to the inbox, until it is empty.
// A payload that is taken twice, after a crash, adds nothing the second time.
func (a *Acceptor) Drain(ctx context.Context, inbox Inbox) error {
	for began := time.Now(); ; {
		n, err := a.drainSome(ctx, inbox)
		if err != nil || n == 0 && (time.Since(began) >= watchFor || !sleep(ctx, watchEvery)) {
			return err
		}
	}
}

func (a *Acceptor) drainSome(ctx context.Context, inbox Inbox) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, LeaseTime+LeaseTime/2)
	defer cancel()
	items, err := inbox.TakeInbox(ctx, decodeBudget/4)
	if err != nil || len(items) == 0 {
		return 0, err
	}
	if err := a.acceptItems(ctx, items); err != nil {
		return 0, err
	}
	if err := inbox.FinishInbox(ctx, items, a.Now()); err != nil {
		return 0, fmt.Errorf("finish the inbox: %w", err)
	}
	return len(items), nil
}

// acceptItems uses one insert, so that the mail keeps the order of the calls.
func (a *Acceptor) acceptItems(ctx context.Context, items []InboxItem) error {
	submissions, ends := make([]submission, len(items)), make([]int, len(items))
	var mails []Mail
	for i := range items {
		item := &items[i]
		if submissions[i], item.Refusals = decode(item.Payload); item.Refusals == nil {
			submissions[i].origin = "sql:" + strconv.FormatInt(item.ID, 10)
			var good []Mail
			good, item.Refusals = a.prepare(submissions[i])
			mails = append(mails, good...)
		}
		ends[i] = len(mails)
	}
	rows, err := a.record(ctx, mails, false)
	if err != nil {
		return err
	}
	start, refused := 0, 0
	for i, end := range ends {
		items[i].Refusals = append(items[i].Refusals, submissions[i].conflicts(mails[start:end], rows[start:end])...)
		start, refused = end, refused+len(items[i].Refusals)
	}
	if refused > 0 {
		a.Log.WarnContext(ctx, "messages from haru.send_email were refused; see haru mail list --status failed", "messages", refused)
	}
	return nil
}
