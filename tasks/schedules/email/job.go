// Package email is the job that sends a configured message on each tick.
package email

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// Settings are the job's keys in config.json.
type Settings struct {
	Message email.Message `json:"message"`
	// ExpiresAfter, counted from the tick, drops mail that the pre-checks hold for longer. Zero means never.
	ExpiresAfter scheduling.Duration `json:"expires_after"`
}

// Job returns the plug-in.
func Job() scheduling.Job[Settings] {
	return scheduling.Job[Settings]{
		Name: "email", Domain: "mail", Enabled: true, NeedsConfig: true, DryRun: true,
		Validate: validate,
		Run:      send,
		Setters: map[string]scheduling.Setter[Settings]{
			"message":      scheduling.Set(func(s *Settings) *email.Message { return &s.Message }),
			"expiresAfter": scheduling.Set(func(s *Settings) *scheduling.Duration { return &s.ExpiresAfter }),
		},
	}
}

// validate catches at start-up what needs no mail settings. The rest is checked when the mail is accepted.
func validate(s Settings) error {
	m := s.Message
	switch {
	case len(m.To) == 0:
		return errors.New(`message.to is missing; write a message such as {"to": "team@example.com", "subject": "Weekly", "text": "..."}`)
	case m.Template == "" && m.Text == "" && m.HTML == "":
		return errors.New("message has no body; give it a template, text or html")
	case m.Key != "":
		return errors.New("message.key would let only the first tick send; remove it, as each tick makes its own")
	case !m.SendAt.IsZero() || !m.ExpiresAt.IsZero():
		return errors.New("message.send_at and message.expires_at are single moments; use cron and expires_after")
	}
	for i, to := range m.To {
		if _, err := email.ParseAddress(to); err != nil {
			return fmt.Errorf("message.to, address %d: %w", i+1, err)
		}
	}
	return nil
}

func send(ctx context.Context, run *scheduling.Run, s Settings) (string, error) {
	message := s.Message
	if run.DryRun {
		return fmt.Sprintf("would queue %d mail(s)", len(message.To)), nil
	}
	message.Key = "schedule:" + run.Key
	if s.ExpiresAfter > 0 {
		message.ExpiresAt = run.ScheduledAt.Add(time.Duration(s.ExpiresAfter))
	}
	receipts, err := run.Send(ctx, []email.Message{message})
	if errors.Is(err, email.ErrInvalid) || errors.Is(err, email.ErrKeyConflict) {
		return "", scheduling.Permanent(err)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("queued %d mail(s) with key %s", len(receipts), message.Key), nil
}
