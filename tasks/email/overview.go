package email

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/haru/haru/domain"
)

// Standing is the state of all mail, read from counters so that its cost does not grow with the record.
type Standing struct {
	// Lanes are those with mail, most urgent first.
	Lanes []LaneStanding `json:"lanes"`
	// Hours are those of the last 48 in which mail was sent or failed.
	Hours []HourCount `json:"hours"`
	// Unknown is how many mails wait for an operator, and Inbox how many SQL calls wait for the sweep.
	Unknown int `json:"unknown"`
	Inbox   int `json:"inbox"`
	// LastSweep shows that a scheduler and a worker are alive. It is by the database's clock.
	LastSweep time.Time `json:"last_sweep"`
	// Today is the day's count of each sender and transport.
	Today map[LimitKey]DayCount `json:"-"`
}

// LaneStanding is one lane's backlog.
type LaneStanding struct {
	LaneKey
	Waiting int `json:"waiting"`
	// Oldest is when its first waiting mail was or will be due, and Last when its last one is.
	Oldest time.Time `json:"oldest,omitzero"`
	Last   time.Time `json:"last_due,omitzero"`
	Hold   Hold      `json:"hold"`
	// Empty is the forecast of when the last mail leaves. It is zero if there can be none.
	Empty time.Time `json:"empty,omitzero"`
}

// HourCount is the mail of one hour.
type HourCount struct {
	Hour   time.Time `json:"hour"`
	Sent   int       `json:"sent"`
	Failed int       `json:"failed"`
}

// LimitKey names a daily count. Scope is "sender" or "transport".
type LimitKey struct {
	Scope string `json:"scope"`
	Name  string `json:"name"`
}

// DayCount is the mail charged to one day.
type DayCount struct {
	Ordinary, Transactional int
}

// LimitUse is today's use of one daily limit. A Limit of zero means none.
type LimitUse struct {
	LimitKey
	Used  int `json:"used"`
	Limit int `json:"limit"`
}

// Overview answers "what waits, why, and until when".
type Overview struct {
	Standing
	Limits []LimitUse `json:"limits"`
	Pauses []Pause    `json:"pauses"`
}

// Overview judges each lane by the same rules that gate it.
func (d Desk) Overview(ctx context.Context) (Overview, error) {
	now := d.Now()
	g, standing, err := d.standing(ctx, now)
	if err != nil {
		return Overview{}, err
	}
	o := Overview{Standing: standing}
	// A sender's more urgent lanes go first, and spend its limits.
	ahead := map[string]int{}
	for i := range o.Lanes {
		lane := &o.Lanes[i]
		lane.Hold = g.holdOf(lane.LaneKey, lane.Hold, now)
		mails := lane.Waiting + ahead[lane.Sender]
		if lane.Class != Transactional {
			ahead[lane.Sender] = mails
		}
		if all := g.forecast(lane.LaneKey, standing, now, lane.Oldest, mails); !all.IsZero() {
			lane.Empty = latest(all, g.forecast(lane.LaneKey, standing, now, lane.Last, 1))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.Senders)) {
		key := LimitKey{"sender", name}
		o.Limits = append(o.Limits, LimitUse{key, standing.Today[key].Ordinary, g.Senders[name].DailyLimit})
		if pause, paused := g.pauses[name]; paused {
			o.Pauses = append(o.Pauses, pause)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.Transports)) {
		key := LimitKey{"transport", name}
		o.Limits = append(o.Limits, LimitUse{key, standing.Today[key].Ordinary + standing.Today[key].Transactional, g.Transports[name].DailyLimit})
	}
	return o, nil
}

func (d Desk) standing(ctx context.Context, now time.Time) (*gates, Standing, error) {
	g, err := d.gates(ctx)
	if err != nil {
		return nil, Standing{}, err
	}
	standing, err := d.Store.Standing(ctx, now, d.Settings.Zone)
	return g, standing, err
}

// Forecast says when the last of a lane's first mails will leave, if they are due from the given time
// and the sender's more urgent lanes go before them. It is zero if that cannot be told.
func (d Desk) Forecast(ctx context.Context, lane LaneKey, due time.Time, mails int) (time.Time, error) {
	now := d.Now()
	g, standing, err := d.standing(ctx, now)
	if err != nil {
		return time.Time{}, err
	}
	for _, other := range standing.Lanes {
		if other.Sender == lane.Sender && other.Class == Business && lane.Class.Rank() > Business.Rank() {
			mails += other.Waiting
		}
	}
	return g.forecast(lane, standing, now, due, mails), nil
}

// Plan renders a message without recording it, and forecasts when the last of so many like it would leave.
func (d Desk) Plan(ctx context.Context, message Message, mails int) (*Outgoing, time.Time, error) {
	lane, problem := d.Settings.route(&message, d.Now())
	if problem != nil {
		return nil, time.Time{}, Refusals{*problem}
	}
	to, err := ParseAddress(cmp.Or(message.To...))
	if err != nil {
		return nil, time.Time{}, err
	}
	c := composer{settings: d.Settings, templates: d.Templates, now: d.Now}
	preview, err := c.build(lane, &Claimed{Address: to.Address, Name: to.Name}, message.Content)
	if err != nil {
		return nil, time.Time{}, err
	}
	standing, err := d.Store.Standing(ctx, d.Now(), d.Settings.Zone)
	if err != nil {
		return nil, time.Time{}, err
	}
	for _, other := range standing.Lanes {
		if other.Sender == lane.Sender && other.Class.Rank() == lane.Class.Rank() {
			mails += other.Waiting
		}
	}
	last, err := d.Forecast(ctx, lane, message.SendAt, mails)
	return preview, last, err
}

func (g *gates) forecast(lane LaneKey, standing Standing, now, due time.Time, mails int) time.Time {
	from := latest(now, due)
	if hold, _ := g.check(lane, from); hold.Kind == HeldByPause || hold.Kind == HeldBySettings {
		return time.Time{}
	}
	today := standing.Today
	if !from.Before(g.tomorrow(now)) {
		today = nil
	}
	sender := g.Senders[lane.Sender]
	transport, used := g.Transports[sender.Transport], today[LimitKey{"transport", sender.Transport}]
	backlog := domain.Backlog{Count: mails, Rate: transport.Rate, Zone: g.Zone}
	backlog.Calendar, _ = g.Calendars.Lookup(lane.Calendar)
	if lane.Class == Transactional {
		backlog.Limits = []domain.DailyLimit{{Limit: transport.DailyLimit, Used: used.Ordinary + used.Transactional}}
	} else {
		backlog.Limits = []domain.DailyLimit{
			{Limit: transport.DailyLimit - transport.Reserve, Used: used.Ordinary + max(0, used.Transactional-transport.Reserve)},
			{Limit: sender.DailyLimit, Used: today[LimitKey{"sender", lane.Sender}].Ordinary},
		}
		if sender.Rate.Interval() > backlog.Rate.Interval() {
			backlog.Rate = sender.Rate
		}
	}
	if last, ok := domain.Forecast(from, backlog); ok {
		return last
	}
	return time.Time{}
}
