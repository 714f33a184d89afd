// Package alerts tells operators about trouble. An alert is recorded once,
// whichever replicas raise it, and then carried to each channel until it arrives.
package alerts

import (
	"strings"
	"time"
)

// Level is how much an alert matters.
type Level string

// The levels, least urgent first.
const (
	Info    Level = "info"
	Warning Level = "warning"
	Failure Level = "failure"
)

// Alert is one thing that an operator should know.
type Alert struct {
	// Key names the event, such as "run:42:failed". Raising a key again does
	// nothing, so trouble that can return needs a time or an ID in its key.
	Key   string
	Level Level
	// Title is one line. It and Key are logged, so they hold no secret or mail address.
	Title string
	// Text gives the cause and the remedy as plain text. It is not logged.
	Text string
}

// Recorded is an alert as the record holds it.
type Recorded struct {
	Alert

	ID       int64
	RaisedAt time.Time
	// Undelivered names the channels that have yet to carry it.
	Undelivered []string
}

// Lengths in characters. What is longer is cut, since refusing would lose the alert.
const (
	maxTitle = 150
	maxText  = 2000
)

// tidy makes an alert fit to store and show, whatever error text went into it.
func (a Alert) tidy() Alert {
	a.Title = clip(strings.Join(strings.Fields(a.Title), " "), maxTitle)
	a.Text = clip(a.Text, maxText)
	return a
}

// clip returns valid UTF-8 without NULs, of at most limit characters.
func clip(text string, limit int) string {
	kept := make([]rune, 0, min(len(text), limit))
	for _, r := range text {
		if r == 0 {
			continue
		}
		if len(kept) == limit {
			kept[limit-1] = '…'
			break
		}
		kept = append(kept, r)
	}
	return string(kept)
}
