package email

import (
	"testing"
	"time"
)

func TestTemporaryFailuresBackOffForAboutADay(t *testing.T) {
	start := time.Date(2027, 1, 8, 0, 0, 0, 0, time.UTC)
	mail, now, delay := &Claimed{}, start, time.Duration(0)
	for ; ; mail.Attempts++ {
		result := decideResult(mail, Outcome{Verdict: Deferred}, true, now)
		if result.Status == Failed {
			break
		}
		if result.Due.Sub(now) < delay || result.Cost != AnAttempt {
			t.Fatalf("attempt %d: %+v", mail.Attempts+1, result)
		}
		now, delay = result.Due, result.Due.Sub(now)
	}
	if tried := now.Sub(start); tried < 23*time.Hour || tried > 25*time.Hour {
		t.Errorf("given up after %v", tried)
	}
}

func TestInterruptionsCostAttemptsOnlyWhileTheRelayTakesOtherMail(t *testing.T) {
	mail := &Claimed{Interruptions: 100}
	for relayWorks, want := range map[bool]Cost{false: AnInterruption, true: AnAttempt} {
		if got := decideResult(mail, Outcome{Verdict: Interrupted}, relayWorks, time.Now()); got.Cost != want || got.Status != Queued {
			t.Errorf("relay works: %v: %+v", relayWorks, got)
		}
	}
}
