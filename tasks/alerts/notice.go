package alerts

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// maxListedText keeps a notice of many alerts to about one screen.
const maxListedText = 200

// Notice is one message on a channel: a single alert, or a digest of several.
// Its text may come from users, so a channel must not read it as markup.
type Notice struct {
	// ID is the same when the same alerts are sent again.
	ID string
	// Subject is one line.
	Subject string
	Body    string
}

func compose(backlog Backlog) Notice {
	first, total := backlog.Head[0], len(backlog.IDs)
	sum := sha256.Sum256(fmt.Append(nil, first.RaisedAt.UnixMicro(), backlog.IDs))
	notice := Notice{ID: hex.EncodeToString(sum[:16]), Subject: "[haru] " + first.headline()}
	if total == 1 {
		notice.Body = first.details(maxText)
		return notice
	}

	notice.Subject += fmt.Sprintf(" (and %d more)", total-1)
	var parts []string
	for _, alert := range backlog.Head {
		parts = append(parts, alert.headline()+"\n"+alert.details(maxListedText))
	}
	if rest := total - len(backlog.Head); rest > 0 {
		parts = append(parts, fmt.Sprintf("%d more are not listed here. All are in the log and in the table haru.alerts.", rest))
	}
	notice.Body = strings.Join(parts, "\n\n")
	return notice
}

func (r Recorded) headline() string {
	return strings.ToUpper(string(r.Level)) + ": " + r.Title
}

// details carries the time because a notice may arrive long after its alert.
func (r Recorded) details(limit int) string {
	return strings.TrimSpace(clip(r.Text, limit) + "\nRaised at " + r.RaisedAt.UTC().Format(time.RFC3339))
}
