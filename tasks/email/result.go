package email

import (
	"fmt"
	"time"
)

const (
	// maxAttempts, with retryDelay, keeps trying for about a day.
	maxAttempts = 30
	firstDelay  = 5 * time.Second
	// suspectAfter interruptions, the mail itself may be what makes the relay hang up.
	suspectAfter = 3
)

func retryDelay(attempts int) time.Duration {
	delay := firstDelay
	for ; attempts > 1 && delay < time.Hour; attempts-- {
		delay *= 3
	}
	return min(delay, time.Hour)
}

// decideResult turns the relay's answer into the mail's next status.
// relayWorks says whether the relay has lately answered for other mail.
func decideResult(mail *Claimed, outcome Outcome, relayWorks bool, now time.Time) Result {
	result := Result{ID: mail.ID, Reason: outcome.Reason, Cost: AnAttempt}
	verdict := outcome.Verdict
	if verdict == Interrupted && mail.Interruptions >= 2*suspectAfter && relayWorks {
		verdict = Deferred
	}
	switch verdict {
	case Accepted:
		result.Status, result.Reason = Sent, "accepted: "+outcome.Reason
	case Rejected:
		result.Status, result.MailboxMissing = Failed, outcome.BadAddress
	case Deferred:
		if attempts := mail.Attempts + 1; attempts < maxAttempts {
			result.Status, result.Due = Queued, now.Add(retryDelay(attempts))
		} else {
			result.Status, result.Reason = Failed, fmt.Sprintf("given up after %d attempts: %s", attempts, outcome.Reason)
		}
	case Interrupted:
		result = Result{ID: mail.ID, Status: Queued, Cost: AnInterruption}
		if mail.Interruptions >= suspectAfter {
			// It steps out of the way of the mail behind it.
			result.Reason, result.Due = outcome.Reason, now.Add(firstDelay)
		}
	case Unavailable:
		result = release(mail.ID)
	default:
		// Due matters only if the mail's policy is to resend.
		result.Status, result.Due = Unknown, now.Add(firstDelay)
	}
	return result
}

// release gives a mail back untouched.
func release(id int64) Result {
	return Result{ID: id, Status: Queued}
}
