package queue

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// asynqLog is an asynq.Logger. Its lines share one message, by which the servers' log limits a flood.
type asynqLog struct{ log *slog.Logger }

func (a asynqLog) Debug(args ...any) { a.write(slog.LevelDebug, fmt.Sprint(args...)) }
func (a asynqLog) Info(args ...any)  { a.write(slog.LevelDebug, fmt.Sprint(args...)) }
func (a asynqLog) Warn(args ...any)  { a.write(slog.LevelWarn, fmt.Sprint(args...)) }
func (a asynqLog) Error(args ...any) { a.write(slog.LevelError, fmt.Sprint(args...)) }
func (a asynqLog) Fatal(args ...any) { a.write(slog.LevelError, fmt.Sprint(args...)) }

func (a asynqLog) write(level slog.Level, text string) {
	// asynq's scheduler says this at every shutdown when it was lent its connection.
	if !strings.HasPrefix(text, "Failed to close redis client connection") {
		a.log.Log(context.Background(), level, "task queue trouble", "detail", text)
	}
}
