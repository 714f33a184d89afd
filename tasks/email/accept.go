package email

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"
)

// decodeBudget bounds the JSON that is between decoding and its commit, and with
// it the memory that many large batches at once can take. A larger payload goes alone.
const decodeBudget = 3 << 20

// Intake is the storage that accepting needs.
type Intake interface {
	// Insert records the mails whose keys are free, in one commit. With allOrNothing,
	// it records none if a key is taken by other content.
	Insert(ctx context.Context, mails []Mail, now time.Time, allOrNothing bool) (Inserted, error)
	// FreeKeys lets the keys of these mails be used again.
	FreeKeys(ctx context.Context, ids []int64) error
}

// Inserted is the answer of Intake.Insert.
type Inserted struct {
	// Rows has one entry for each mail, in order.
	Rows  []InsertedRow
	Wakes []Wake
}

// InsertedRow is a new mail, or the earlier one that holds its key.
type InsertedRow struct {
	ID     int64
	Status Status
	Repeat bool
	// Conflict and CreatedAt describe the earlier mail of a repeat.
	Conflict  bool
	CreatedAt time.Time
}

// AcceptorDeps is what an Acceptor is built from.
type AcceptorDeps struct {
	Settings  Settings
	Templates Renderer
	Intake    Intake
	Waker     Waker
	Now       func() time.Time
	Log       *slog.Logger
}

// Acceptor is the step in which every entry point ends. When one of its methods
// returns without an error, the mail is in the record.
type Acceptor struct {
	AcceptorDeps
	small, large sharedCommits
	decoding     *semaphore.Weighted
}

// NewAcceptor returns an Acceptor, which is safe for concurrent use.
func NewAcceptor(deps AcceptorDeps) *Acceptor {
	a := &Acceptor{AcceptorDeps: deps, decoding: semaphore.NewWeighted(decodeBudget)}
	a.small.insert, a.large.insert = a.insert, a.insert
	a.small.wake, a.large.wake = a.wake, a.wake
	return a
}

// Check says what Send would refuse in a message, apart from a used key.
func (a *Acceptor) Check(message Message) Refusals {
	_, refusals := a.prepare(submission{entries: []entry{{Message: message}}})
	return refusals
}

// Send records all of the messages or none, and returns a receipt for each recipient, in order.
// What the caller must mend comes as a Refusals error.
func (a *Acceptor) Send(ctx context.Context, messages []Message) ([]Receipt, error) {
	s := submission{entries: make([]entry, len(messages)), isBatch: len(messages) > 1}
	for i := range messages {
		s.entries[i].Message = messages[i]
	}
	return a.accept(ctx, s, true)
}

// SendJSON is Send for a payload: one message or {"messages": [...]}.
func (a *Acceptor) SendJSON(ctx context.Context, payload []byte) ([]Receipt, error) {
	return a.acceptJSON(ctx, payload, "", true)
}

// SendEach is for callers that are no longer there to be told: it records the good messages
// of a payload and returns the others as a Refusals error. Messages without a key are
// keyed by origin, so calling it again adds nothing.
func (a *Acceptor) SendEach(ctx context.Context, payload []byte, origin string) error {
	if len(origin) > 100 || !isPlainText(origin) {
		origin = fmt.Sprintf("%x", sha256.Sum256([]byte(origin)))
	}
	_, err := a.acceptJSON(ctx, payload, origin, false)
	return err
}

func (a *Acceptor) acceptJSON(ctx context.Context, payload []byte, origin string, allOrNothing bool) ([]Receipt, error) {
	weight := int64(min(len(payload), decodeBudget))
	if err := a.decoding.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	defer a.decoding.Release(weight)
	s, refusals := decode(payload)
	if refusals != nil {
		return nil, refusals
	}
	s.origin = origin
	return a.accept(ctx, s, allOrNothing)
}

func (a *Acceptor) accept(ctx context.Context, s submission, allOrNothing bool) ([]Receipt, error) {
	mails, refusals := a.prepare(s)
	if refusals != nil && allOrNothing {
		return nil, refusals
	}
	rows, err := a.record(ctx, mails, allOrNothing)
	if err != nil {
		return nil, err
	}
	if refusals = append(refusals, s.conflicts(mails, rows)...); refusals != nil {
		return nil, refusals
	}
	receipts := make([]Receipt, len(rows))
	for i, row := range rows {
		receipts[i] = Receipt{ID: row.ID, Key: mails[i].Key, Status: row.Status, Repeat: row.Repeat}
	}
	return receipts, nil
}

func (s submission) conflicts(mails []Mail, rows []InsertedRow) (refusals Refusals) {
	conflict := Refusal{Field: "key", kind: ErrKeyConflict,
		Problem: "was already used for this recipient with other content; a new mail needs a new key"}
	for i := range mails {
		if rows[i].Conflict {
			refusals = append(refusals, s.place(conflict, mails[i].index, mails[i].To.Address))
		}
	}
	return refusals
}

func (a *Acceptor) record(ctx context.Context, mails []Mail, allOrNothing bool) ([]InsertedRow, error) {
	commits := &a.small
	if len(mails) >= largeFrom {
		commits = &a.large
	}
	rows, err := commits.add(ctx, mails, allOrNothing)
	if err != nil {
		return nil, err
	}
	var outlived []int64
	for i, row := range rows {
		if row.Repeat && mails[i].derivedKey && a.Now().Sub(row.CreatedAt) > derivedKeyLife {
			outlived = append(outlived, row.ID)
		}
	}
	if outlived == nil {
		return rows, nil
	}
	if err := a.Intake.FreeKeys(ctx, outlived); err != nil {
		return nil, err
	}
	return commits.add(ctx, mails, allOrNothing)
}

func (a *Acceptor) insert(ctx context.Context, mails []Mail, allOrNothing bool) (Inserted, error) {
	// A connection that has fallen silent must not hold the decoding budget for long.
	ctx, cancel := context.WithTimeout(ctx, LeaseTime+time.Duration(len(mails))*2*time.Millisecond)
	defer cancel()
	inserted, err := a.Intake.Insert(ctx, mails, a.Now(), allOrNothing)
	if err != nil {
		return Inserted{}, fmt.Errorf("record mail: %w", err)
	}
	return inserted, nil
}

func (a *Acceptor) wake(ctx context.Context, wakes []Wake) {
	enqueueWakes(ctx, a.Waker, wakes, a.Now, a.Log)
}
