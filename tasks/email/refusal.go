package email

import (
	"errors"
	"fmt"
	"strings"
)

// What a Refusals error wraps.
var (
	ErrInvalid     = errors.New("invalid message")
	ErrTooLarge    = errors.New("payload past a limit")
	ErrKeyConflict = errors.New("key already used for other content")
)

// Refusal says why one message, or one recipient of it, was not accepted.
// Its texts hold no address, so they may be logged.
type Refusal struct {
	// Field is a path such as "messages[3].to", or empty if the whole payload is at fault.
	Field   string `json:"field"`
	Problem string `json:"problem"`

	// Index is the message's position in its batch.
	Index int `json:"-"`
	// Key and Recipient are as the caller wrote them, as far as they could be read.
	Key       string `json:"-"`
	Recipient string `json:"-"`

	kind error
}

func (r Refusal) String() string {
	if r.Field == "" {
		return r.Problem
	}
	return r.Field + ": " + r.Problem
}

// Refusals is the error of input that was refused in whole or in part. Sending it again will not help.
type Refusals []Refusal

func (rs Refusals) Error() string {
	const shown = 10
	texts := make([]string, 0, shown+1)
	for _, r := range rs[:min(len(rs), shown)] {
		texts = append(texts, r.String())
	}
	if len(rs) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(rs)-shown))
	}
	return strings.Join(texts, "; ")
}

// Is reports whether any refusal is of the target's kind.
func (rs Refusals) Is(target error) bool {
	for _, r := range rs {
		if errors.Is(r.kind, target) {
			return true
		}
	}
	return false
}

func invalid(field, format string, args ...any) *Refusal {
	return &Refusal{Field: field, Problem: fmt.Sprintf(format, args...), kind: ErrInvalid}
}

func tooLarge(format string, args ...any) Refusals {
	return Refusals{{Problem: fmt.Sprintf(format, args...), kind: ErrTooLarge}}
}
