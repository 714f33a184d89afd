package email

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/haru/haru/tasks/alerts"
)

// Lanes is the storage that taking turns needs.
type Lanes interface {
	RuleSource
	// OpenTurn marks the lane as running until lostAt. It reports false if the wake's generation is stale.
	OpenTurn(ctx context.Context, wake Wake, lostAt time.Time) (Lane, bool, error)
	// Park ends the turn, and returns the lane's next wake-up if mail is left.
	Park(ctx context.Context, wake Wake, transport string, hold Hold, now time.Time) ([]Wake, error)
}

// Peers reaches the other workers. A lost invitation costs only speed.
type Peers interface {
	Invite(ctx context.Context, invitation Invitation) error
}

// Invitation asks workers to help with a busy lane for one turn.
type Invitation struct {
	From string `json:"from"`
	Lane Lane   `json:"lane"`
}

// Alerter tells operators, once for each key.
type Alerter interface {
	Raise(ctx context.Context, alert alerts.Alert) (fresh bool, err error)
}

// Meter counts what a worker does. Its methods must be quick and safe for concurrent use.
type Meter interface {
	Tried(transport string, took time.Duration)
	Recorded(transport string, result Result)
	Deferred(kind HoldKind)
}

// DelivererDeps is what a Deliverer is built from.
type DelivererDeps struct {
	Settings   Settings
	Transports map[string]Transport
	Templates  Renderer
	Signer     Signer
	Lanes      Lanes
	Claims     Claims
	Limiter    Limiter
	Waker      Waker
	Peers      Peers
	Guards     Guards
	Alerts     Alerter
	Meter      Meter
	// Worker names this process. No two may share it.
	Worker string
	Now    func() time.Time
	Log    *slog.Logger
}

// Deliverer sends the mail of the lanes whose tasks it is handed.
type Deliverer struct {
	DelivererDeps
	gatekeeper *gatekeeper
	composer   *composer
	couriers   map[string]*courier
	stopping   chan struct{}
}

// NewDeliverer returns a Deliverer that works while Run does.
func NewDeliverer(deps DelivererDeps) *Deliverer {
	d := &Deliverer{
		DelivererDeps: deps, couriers: map[string]*courier{}, stopping: make(chan struct{}),
		gatekeeper: &gatekeeper{settings: deps.Settings, source: deps.Lanes},
		composer: &composer{
			settings: deps.Settings, templates: deps.Templates, signer: deps.Signer, now: deps.Now, readBody: deps.Claims.Body,
		},
	}
	for name, limits := range deps.Settings.Transports {
		d.couriers[name] = &courier{
			Deliverer: d, name: name, limits: limits, transport: deps.Transports[name], tray: newTray(limits.Connections),
		}
	}
	return d
}

// Run works until ctx ends. It then gives back the mail that has not started, waits up to
// grace for the mail on the wire, and records every outcome before it returns.
func (d *Deliverer) Run(ctx context.Context, grace time.Duration) {
	var couriers sync.WaitGroup
	for _, c := range d.couriers {
		couriers.Go(func() { c.run(ctx, grace) })
	}
	<-ctx.Done()
	close(d.stopping)
	couriers.Wait()
}

// Deliver gives a lane its turn: it sends until the lane is empty, a pre-check says
// "not now" or the turn is over, and then enqueues the lane's successor task.
// After an error the sweep wakes the lane again, so the task needs no retry.
func (d *Deliverer) Deliver(ctx context.Context, wake Wake) error {
	// The queue keeps whole seconds, so a task comes early. One that comes much earlier was
	// started by hand, and meets the pre-checks like any other.
	if early := wake.At.Sub(d.Now()); early > 0 && early <= shortWait {
		select {
		case <-time.After(early):
		case <-d.stopping:
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 4*turnTime)
	defer cancel()
	lane, current, err := d.Lanes.OpenTurn(ctx, wake, d.Now().Add(turnTime+shortWait))
	if err != nil {
		return fmt.Errorf("open lane %d: %w", wake.Lane, err)
	}
	if !current {
		return nil
	}
	hold, err := d.serve(ctx, lane)
	if err != nil {
		return err
	}
	if hold.Kind != "" {
		d.Meter.Deferred(hold.Kind)
	}
	next, err := d.Lanes.Park(ctx, wake, d.Settings.Senders[lane.Sender].Transport, hold, d.Now())
	if err != nil {
		return fmt.Errorf("park lane %d: %w", wake.Lane, err)
	}
	enqueueWakes(ctx, d.Waker, next, d.Now, d.Log)
	return nil
}

func (d *Deliverer) serve(ctx context.Context, lane Lane) (Hold, error) {
	gates, err := d.gatekeeper.at(ctx, lane.Epoch)
	if err != nil {
		return Hold{}, err
	}
	hold, _ := gates.check(lane.LaneKey, d.Now())
	if hold.Kind == "" {
		done := make(chan Hold, 1)
		d.couriers[d.Settings.Senders[lane.Sender].Transport].join(lane, done)
		select {
		case hold = <-done:
		case <-ctx.Done():
			return Hold{}, fmt.Errorf("serve lane %d: %w", lane.ID, ctx.Err())
		}
	}
	return gates.extend(hold, lane.LaneKey), nil
}

// Help joins in on another worker's busy lane. The pre-checks are the same.
func (d *Deliverer) Help(invitation Invitation) {
	sender, known := d.Settings.Senders[invitation.Lane.Sender]
	if known && invitation.From != d.Worker {
		d.couriers[sender.Transport].join(invitation.Lane, nil)
	}
}
