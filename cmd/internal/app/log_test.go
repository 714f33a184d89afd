package app_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/cmd/internal/app"
)

func TestLastingTroubleDoesNotFloodTheLog(t *testing.T) {
	var out bytes.Buffer
	handler, start := app.NewLog(&out, slog.LevelInfo).With("program", "worker").Handler(), time.Now()
	for second := range 31 {
		for _, level := range []slog.Level{slog.LevelWarn, slog.LevelInfo} {
			if err := handler.Handle(t.Context(), slog.NewRecord(start.Add(time.Duration(second)*time.Second), level, "at "+level.String(), 0)); err != nil {
				t.Fatal(err)
			}
		}
	}
	equal(t, "warnings", strings.Count(out.String(), "at WARN"), 11)
	equal(t, "other lines", strings.Count(out.String(), "at INFO"), 31)
	contains(t, "log", out.String(), `"repeats_dropped":20`)
}

func TestOthersTextBringsNoAddressIntoTheLog(t *testing.T) {
	var out bytes.Buffer
	app.NewLog(&out, slog.LevelInfo).Warn("trouble", "task", "welcome:김@example.com", "error", errors.New("key (email)=(a.b+c@example.com) exists"), "spec", "@every 1s")
	contains(t, "log", out.String(), `"task":"welcome:(address) at example.com","error":"key (email)=((address) at example.com) exists","spec":"@every 1s"`)
}
