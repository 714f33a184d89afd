package email

import (
	"context"
	"log/slog"
	"time"
)

// LaneKey says which lane a mail waits in.
type LaneKey struct {
	Sender   string `json:"sender"`
	Class    Class  `json:"class"`
	Calendar string `json:"calendar"`
	// Transport follows from the sender.
	Transport string `json:"-"`
}

// Lane is a lane as it stood when its turn began.
type Lane struct {
	LaneKey
	ID      int32  `json:"id"`
	Waiting int    `json:"waiting"`
	Head    Cursor `json:"head"`
	// Epoch is that of the Rules that held at the time.
	Epoch int64 `json:"epoch"`
}

// Cursor is a place in a lane's order: due time, then arrival.
type Cursor struct {
	Due time.Time `json:"due"`
	ID  int64     `json:"id"`
}

func (c Cursor) before(other Cursor) bool {
	return c.Due.Before(other.Due) || c.Due.Equal(other.Due) && c.ID < other.ID
}

// HoldKind is the pre-check that said "not now".
type HoldKind string

// The kinds of hold.
const (
	HeldByWindow      HoldKind = "window"
	HeldByDailyLimit  HoldKind = "daily_limit"
	HeldByThrottle    HoldKind = "throttle"
	HeldByConcurrency HoldKind = "concurrency"
	HeldByTransport   HoldKind = "transport"
	HeldByPause       HoldKind = "paused"
	HeldBySettings    HoldKind = "settings"
)

// HoldKinds lists every HoldKind.
func HoldKinds() []HoldKind {
	return []HoldKind{HeldByWindow, HeldByDailyLimit, HeldByThrottle, HeldByConcurrency, HeldByTransport, HeldByPause, HeldBySettings}
}

// Hold is why a lane waits, and until when. The zero Hold holds nothing.
type Hold struct {
	Kind   HoldKind  `json:"kind,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Stamp names the settings and rules behind the decision. The sweep wakes the lane when they change.
	Stamp string `json:"-"`
}

// Wake is the payload of a lane's email:deliver task. Lane and Generation decide;
// the rest is for people who read it in asynqmon.
type Wake struct {
	LaneKey
	Waiting    int64     `json:"waiting"`
	Reason     string    `json:"reason,omitempty"`
	At         time.Time `json:"at"`
	Lane       int32     `json:"lane"`
	Generation int64     `json:"generation"`
	// Replaces is set if the task of the generation before never had its turn.
	Replaces bool `json:"replaces,omitempty"`
}

// Waker is the queue, as lanes need it.
type Waker interface {
	// Wake enqueues the lane's task for wake.At, in place of the generation before.
	Wake(ctx context.Context, wake Wake, now time.Time) error
}

// enqueueWakes fails nothing: the record knows the wake-ups, and the sweep repeats those that are lost.
func enqueueWakes(ctx context.Context, waker Waker, wakes []Wake, now func() time.Time, log *slog.Logger) {
	for _, wake := range wakes {
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		err := waker.Wake(limited, wake, now())
		cancel()
		if err != nil {
			log.WarnContext(ctx, "cannot wake a lane; the sweep will", "lane", wake.Lane, "error", err)
			return
		}
	}
}
