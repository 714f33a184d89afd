package email

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrBadRequest is wrapped by the errors of a Desk that its caller must mend.
var ErrBadRequest = errors.New("cannot do that")

// Statuses lists every Status.
func Statuses() []Status {
	return []Status{Queued, Sending, Sent, Failed, Skipped, Expired, Cancelled, Unknown}
}

// Filter picks mail from the record. Fields that are set must all match.
type Filter struct {
	IDs       []int64
	Status    Status
	Recipient string
	Key       string
	// Search matches a whole address or a whole key.
	Search       string
	Sender       string
	Class        Class
	Since, Until time.Time
}

func (f Filter) check() error {
	if f.Status != "" && !slices.Contains(Statuses(), f.Status) {
		return fmt.Errorf("%w: status %s is not one of %v", ErrBadRequest, clip(string(f.Status)), Statuses())
	}
	if f.Class != "" && !slices.Contains(Classes(), f.Class) {
		return fmt.Errorf("%w: class %s is not one of %v", ErrBadRequest, clip(string(f.Class)), Classes())
	}
	if !isPlainText(f.Recipient + f.Key + f.Search + f.Sender) {
		return fmt.Errorf("%w: an address, key or sender is one line of UTF-8", ErrBadRequest)
	}
	return nil
}

// Record is one mail as the record has it.
type Record struct {
	LaneKey
	ID        int64  `json:"id,string"`
	Key       string `json:"key"`
	Recipient string `json:"recipient"`
	Status    Status `json:"status"`
	Reason    string `json:"reason"`
	// WaitsUntil is the first moment at which a queued mail may leave, if something holds it until a known time.
	WaitsUntil time.Time `json:"waits_until,omitzero"`
	Attempts   int       `json:"attempts"`
	CreatedAt  time.Time `json:"created_at"`
	DueAt      time.Time `json:"due_at"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// LaneHold is what held the mail's lane when it was last parked.
	LaneHold Hold `json:"-"`
}

// Story is everything known about one mail.
type Story struct {
	Record
	Events []Event `json:"events"`
	// Ahead is how many mails wait before it in its lane, and Forecast when it should leave.
	Ahead    int       `json:"ahead,omitempty"`
	Forecast time.Time `json:"forecast,omitzero"`
	// Preview is the mail as today's templates render it. If there is none, NoPreview says why.
	Preview   *Outgoing `json:"-"`
	NoPreview string    `json:"-"`
}

// Event is something that happened to a mail between its acceptance and its present status.
type Event struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// Details is what a Story needs beyond its Record.
type Details struct {
	Mail   Claimed
	Events []Event
	Ahead  int
}

// Records is the storage that a Desk needs.
type Records interface {
	RuleSource
	Switches
	// List returns up to limit matches with an ID below before (0: any), newest first.
	List(ctx context.Context, filter Filter, before int64, limit int) ([]Record, error)
	Details(ctx context.Context, id int64) (Details, error)
	Body(ctx context.Context, id int64) (string, error)
	// Cancel, Resend and Settle change the matches that can be changed, in batches, and return how many.
	Cancel(ctx context.Context, filter Filter, reason string, now time.Time) (int, error)
	Resend(ctx context.Context, filter Filter, reason string, now time.Time) (int, error)
	Settle(ctx context.Context, filter Filter, reason string, now time.Time) (int, error)
	Standing(ctx context.Context, now time.Time, zone *time.Location) (Standing, error)
}

// Desk is what operators do with mail, through the CLI, the API or the dashboard.
// The sweep carries its changes to the workers, within a second or two.
type Desk struct {
	Settings  Settings
	Templates Renderer
	Store     Records
	Now       func() time.Time
}

func (d Desk) gates(ctx context.Context) (*gates, error) {
	rules, err := d.Store.Rules(ctx)
	if err != nil {
		return nil, err
	}
	return newGates(d.Settings, rules), nil
}

// List returns a page of mail, newest first. For the next page, before is the last ID of this one.
func (d Desk) List(ctx context.Context, filter Filter, before int64, limit int) ([]Record, error) {
	if err := filter.check(); err != nil {
		return nil, err
	}
	records, err := d.Store.List(ctx, filter, before, limit)
	if err != nil {
		return nil, err
	}
	g, err := d.gates(ctx)
	if err != nil {
		return nil, err
	}
	for i := range records {
		g.explain(&records[i], d.Now())
	}
	return records, nil
}

// Get returns one mail, or ErrNotFound.
func (d Desk) Get(ctx context.Context, id int64) (Record, error) {
	records, err := d.List(ctx, Filter{IDs: []int64{id}}, 0, 1)
	if err != nil {
		return Record{}, err
	}
	if len(records) == 0 {
		return Record{}, fmt.Errorf("%w: %d", ErrNotFound, id)
	}
	return records[0], nil
}

// explain says why a queued mail waits and until when, by the rules that gate it.
func (g *gates) explain(r *Record, now time.Time) {
	if r.Status != Queued {
		return
	}
	hold := g.holdOf(r.LaneKey, r.LaneHold, latest(now, r.DueAt))
	switch {
	case hold.Kind != "" && r.Attempts > 0:
		r.Reason, r.WaitsUntil = hold.Reason+"; last try: "+r.Reason, hold.Until
	case hold.Kind != "":
		r.Reason, r.WaitsUntil = hold.Reason, hold.Until
	case r.DueAt.After(now):
		r.WaitsUntil = r.DueAt
	}
}

// holdOf is what holds a lane at some moment, given how it was parked. Until is zero if only an operator can free it.
func (g *gates) holdOf(lane LaneKey, parked Hold, at time.Time) Hold {
	hold, _ := g.check(lane, at)
	switch {
	case hold.Kind == HeldByPause || hold.Kind == HeldBySettings:
		hold.Until = time.Time{}
	case parked.Kind == HeldByWindow || parked.Kind == HeldByPause || parked.Kind == HeldBySettings:
		// The check has the newer word on these.
	case hold.Kind == "" && parked.Until.After(at.Add(-turnTime-shortWait)), parked.Until.After(hold.Until) && hold.Kind != "":
		hold = parked
	}
	if !hold.Until.After(at) {
		hold.Until = time.Time{}
	}
	return hold
}

// Show tells one mail's story, or returns ErrNotFound.
func (d Desk) Show(ctx context.Context, id int64) (Story, error) {
	record, err := d.Get(ctx, id)
	if err != nil {
		return Story{}, err
	}
	details, err := d.Store.Details(ctx, id)
	if err != nil {
		return Story{}, err
	}
	story := Story{Record: record, Events: details.Events, Ahead: details.Ahead}
	if record.Status == Queued {
		if story.Forecast, err = d.Forecast(ctx, record.LaneKey, record.DueAt, details.Ahead+1); err != nil {
			return Story{}, err
		}
	}
	// Without the signer, the preview's unsubscribe link does nothing.
	c := composer{settings: d.Settings, templates: d.Templates, now: d.Now, readBody: d.Store.Body}
	if story.Preview, err = c.compose(ctx, &parcel{Claimed: details.Mail, lane: &Lane{LaneKey: record.LaneKey}}); err != nil {
		story.NoPreview = err.Error()
	}
	return story, nil
}

// Cancel stops the matching mail that waits, and closes that which is unknown. Mail on the wire cannot be stopped.
func (d Desk) Cancel(ctx context.Context, filter Filter, actor string) (int, error) {
	if err := filter.check(); err != nil {
		return 0, err
	}
	return d.Store.Cancel(ctx, filter, "cancelled by "+storable(actor, 100), d.Now())
}

// Resend queues finished or unknown mail again, through the same pre-checks. Without IDs or a
// status it takes failed mail only, so that a loose filter cannot send anything twice.
func (d Desk) Resend(ctx context.Context, filter Filter, actor string) (int, error) {
	if err := filter.check(); err != nil {
		return 0, err
	}
	if len(filter.IDs) == 0 {
		filter.Status = cmp.Or(filter.Status, Failed)
	}
	return d.Store.Resend(ctx, filter, "queued again by "+storable(actor, 100), d.Now())
}

// Settle marks the matching unknown mail as sent, for an operator who found it in the relay's log.
func (d Desk) Settle(ctx context.Context, filter Filter, actor string) (int, error) {
	if err := filter.check(); err != nil {
		return 0, err
	}
	return d.Store.Settle(ctx, filter, "marked as sent by "+storable(actor, 100), d.Now())
}
