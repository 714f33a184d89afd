package queue

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
)

const quietPeriod = 30 * time.Second

// quietLog is an asynq.Logger that writes each kind of message once in a quietPeriod.
type quietLog struct {
	log *slog.Logger

	mu    sync.Mutex
	since time.Time
	seen  map[string]bool
}

func (q *quietLog) Debug(args ...any) { q.write(slog.LevelDebug, fmt.Sprint(args...)) }
func (q *quietLog) Info(args ...any)  { q.write(slog.LevelDebug, fmt.Sprint(args...)) }
func (q *quietLog) Warn(args ...any)  { q.write(slog.LevelWarn, fmt.Sprint(args...)) }
func (q *quietLog) Error(args ...any) { q.write(slog.LevelError, fmt.Sprint(args...)) }
func (q *quietLog) Fatal(args ...any) { q.write(slog.LevelError, fmt.Sprint(args...)) }

func (q *quietLog) write(level slog.Level, text string) {
	// asynq's scheduler says this at every shutdown when it was lent its connection.
	if strings.HasPrefix(text, "Failed to close redis client connection") {
		return
	}
	if q.isNews(text) {
		q.log.Log(context.Background(), level, "task queue", "detail", text)
	}
}

// isNews tells messages apart by their words before the first ID, number or cause.
func (q *quietLog) isNews(text string) bool {
	kind := text
	if end := strings.IndexAny(text, `=(["0123456789`); end >= 0 {
		kind = text[:end]
	}
	kind, _, _ = strings.Cut(kind, ": ")

	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.since) > quietPeriod {
		q.since, q.seen = time.Now(), map[string]bool{}
	}
	news := !q.seen[kind]
	q.seen[kind] = true
	return news
}
