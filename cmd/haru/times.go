package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/haru/haru/domain"
)

// refresh is how often a command looks at what it is waiting for.
const refresh = 100 * time.Millisecond

// parseTime reads a flag's value; one without an offset is in zone. Empty gives fallback.
func parseTime(flag, text string, zone *time.Location, fallback time.Time) (time.Time, error) {
	if text == "" {
		return fallback, nil
	}
	if day, err := domain.ParseDate(text); err == nil {
		return day.Start(zone), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s: %q is not a time; write 2027-01-11T09:00:00+09:00, or \"2027-01-11 09:00\" for %s", flag, text, zone)
}

// when is a time for people to read.
func when(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return "-"
	}
	return t.In(zone).Format("Mon 2006-01-02 15:04:05 MST")
}

// inZone moves times into zone for JSON, and leaves zero ones alone.
func inZone(zone *time.Location, times ...*time.Time) {
	for _, t := range times {
		if !t.IsZero() {
			*t = t.In(zone)
		}
	}
}
