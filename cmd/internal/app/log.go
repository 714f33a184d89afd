package app

import (
	"context"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	floodPeriod = 30 * time.Second
	// floodLines of one warning or error are written in each floodPeriod.
	floodLines = 10
)

// NewLog writes JSON lines. Trouble that lasts does not flood it: once a warning or
// error has been repeated, the next one that is written counts those that were not.
func NewLog(w io.Writer, level slog.Level) *slog.Logger {
	lines := slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: hideAddresses})
	return slog.New(floodGate{lines, &floods{seen: map[string]*flood{}}})
}

var mailbox = regexp.MustCompile(`[^\s"'<>(),:;=@]+@([\pL\d])`)

// hideAddresses is for the text that haru does not write itself: callers' task IDs, and the errors of jobs and databases.
func hideAddresses(_ []string, attr slog.Attr) slog.Attr {
	if _, isError := attr.Value.Any().(error); isError || attr.Value.Kind() == slog.KindString {
		if text := attr.Value.String(); strings.Contains(text, "@") {
			return slog.String(attr.Key, mailbox.ReplaceAllString(text, "(address) at $1"))
		}
	}
	return attr
}

type floodGate struct {
	slog.Handler
	floods *floods
}

type floods struct {
	mu sync.Mutex
	// seen stays small because messages are constants.
	seen map[string]*flood
}

type flood struct {
	since time.Time
	lines int
}

func (g floodGate) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn {
		pass, dropped := g.floods.admit(record.Message, record.Time)
		if !pass {
			return nil
		}
		if dropped > 0 {
			record.AddAttrs(slog.Int("repeats_dropped", dropped))
		}
	}
	return g.Handler.Handle(ctx, record)
}

func (f *floods) admit(message string, at time.Time) (pass bool, dropped int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	current := f.seen[message]
	if current != nil && at.Sub(current.since) < floodPeriod {
		current.lines++
		return current.lines <= floodLines, 0
	}
	if current != nil {
		dropped = max(0, current.lines-floodLines)
	}
	f.seen[message] = &flood{since: at, lines: 1}
	return true, dropped
}

func (g floodGate) WithAttrs(attrs []slog.Attr) slog.Handler {
	return floodGate{g.Handler.WithAttrs(attrs), g.floods}
}

func (g floodGate) WithGroup(name string) slog.Handler {
	return floodGate{g.Handler.WithGroup(name), g.floods}
}
