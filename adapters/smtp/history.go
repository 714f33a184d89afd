package smtp

import (
	"slices"
	"sync"
	"time"
)

const (
	// outageAfter different mails deferred in a row show that the mails are not to blame.
	outageAfter = 3
	// stepAsideEvery keeps that guess from holding up a queue for good: so often,
	// one mail is deferred all the same and the one behind it gets its turn.
	stepAsideEvery = 30 * time.Second
)

// history is what a transport's connections have learned about the relay.
type history struct {
	mu sync.Mutex
	// sender is the From of the last accepted mail.
	sender string
	// deferred holds the IDs of the first mails whose content was deferred since then.
	deferred     []string
	lastDeferred time.Time
}

func (h *history) accepted(sender string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sender, h.deferred = sender, nil
}

func (h *history) lastSender() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.sender
}

// defersEverything notes a 4xx to a mail's content and says whether to take it for an outage.
func (h *history) defersEverything(messageID string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.deferred) < outageAfter && !slices.Contains(h.deferred, messageID) {
		h.deferred = append(h.deferred, messageID)
	}
	if len(h.deferred) == outageAfter && time.Since(h.lastDeferred) < stepAsideEvery {
		return true
	}
	h.lastDeferred = time.Now()
	return false
}
