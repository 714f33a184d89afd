package alerts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"
)

var logLevels = map[Level]slog.Level{Info: slog.LevelInfo, Warning: slog.LevelWarn, Failure: slog.LevelError}

// Service raises and delivers alerts. It is safe for concurrent use.
type Service struct {
	store    Store
	channels map[string]Channel
	names    []string
	now      func() time.Time
	log      *slog.Logger
	// nextPrune is in Unix seconds.
	nextPrune atomic.Int64
}

// NewService returns a service for the given channels. A process that only
// raises alerts needs them too: an alert is owed to the channels of its raiser.
// With no channels, alerts are only logged and recorded.
func NewService(store Store, channels []Channel, now func() time.Time, log *slog.Logger) *Service {
	byName := make(map[string]Channel, len(channels))
	for _, channel := range channels {
		byName[channel.Name()] = channel
	}
	return &Service{store: store, channels: byName, names: slices.Sorted(maps.Keys(byName)), now: now, log: log}
}

// Raise records and logs the alert, unless its key was raised before, here or
// on another replica. It does not wait for any channel.
func (s *Service) Raise(ctx context.Context, alert Alert) (fresh bool, err error) {
	if alert.Key == "" {
		return false, errors.New("an alert needs a key that names its event")
	}
	level, known := logLevels[alert.Level]
	if !known {
		return false, fmt.Errorf("alert %s has level %q; use info, warning or failure", alert.Key, alert.Level)
	}
	alert = alert.tidy()
	fresh, err = s.store.Insert(ctx, alert, s.names, s.now())
	if err != nil {
		return false, fmt.Errorf("record alert %s: %w", alert.Key, err)
	}
	if fresh {
		s.log.Log(ctx, level, "alert", "key", alert.Key, "title", alert.Title)
	}
	return fresh, nil
}

// Recent returns the latest alerts, newest first.
func (s *Service) Recent(ctx context.Context, limit int) ([]Recorded, error) {
	return s.store.Recent(ctx, limit)
}
