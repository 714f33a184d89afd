// Package sink receives the mail and notes when each arrived.
package sink

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/haru/haru/internal/testgrid"
	"github.com/haru/haru/internal/testrelay"
)

// Options choose the kind of sink. The zero value is plain SMTP with pipelining.
type Options struct {
	RoundTrip time.Duration
	StartTLS  bool
	SendGrid  bool
}

// Arrival is one accepted mail.
type Arrival struct {
	To string
	At time.Time
}

// Sink is a running relay or SendGrid mock.
type Sink struct {
	// One of Relay and Grid is set.
	Relay *testrelay.Relay
	Grid  *testgrid.Grid

	mu       sync.Mutex
	arrivals []Arrival
	awaited  int
	reached  chan struct{}
}

// Start listens on loopback until Stop.
func Start(options Options) (s *Sink, err error) {
	s = &Sink{}
	if options.SendGrid {
		s.Grid, err = testgrid.Start(testgrid.Options{OnMail: func(mail testgrid.Request) { s.note(mail.To()) }})
		return s, err
	}
	s.Relay, err = testrelay.Start(testrelay.Options{
		RoundTrip: options.RoundTrip, StartTLS: options.StartTLS, OnMail: func(mail testrelay.Mail) { s.note(mail.To) },
	})
	return s, err
}

// Stop closes the port and every connection.
func (s *Sink) Stop() {
	if s.Grid != nil {
		s.Grid.Stop()
	} else {
		s.Relay.Stop()
	}
}

func (s *Sink) note(to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals = append(s.arrivals, Arrival{to, time.Now()})
	if len(s.arrivals) == s.awaited {
		close(s.reached)
	}
}

// Arrivals returns what has arrived, in order.
func (s *Sink) Arrivals() []Arrival { return s.Last(s.count()) }

// Last returns the latest n arrivals, or all if there are fewer.
func (s *Sink) Last(n int) []Arrival {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivals[max(0, len(s.arrivals)-n):])
}

func (s *Sink) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.arrivals)
}

// Await sleeps until count mails have arrived in all. It serves one caller at a time.
func (s *Sink) Await(ctx context.Context, count int) error {
	const patience = 30 * time.Second
	reached := make(chan struct{})
	s.mu.Lock()
	seen := len(s.arrivals)
	s.awaited, s.reached = count, reached
	s.mu.Unlock()
	for seen < count {
		select {
		case <-reached:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(patience):
		}
		before := seen
		if seen = s.count(); seen == before {
			return fmt.Errorf("%d of %d mails arrived, and then none for %s", seen, count, patience)
		}
	}
	return nil
}
