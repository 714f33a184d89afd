package email

import (
	"testing"
	"time"
)

func TestOnlyAnOutageThatGoesOnIsWorthAnAlert(t *testing.T) {
	start := time.Now()
	var blip, lasting relayHealth
	blip.fail("down", false, 0, start)
	for now := start; now.Before(start.Add(2 * alertAfter)); now = now.Add(time.Second) {
		lasting.fail("down", false, 0, now)
		if blip.outage.worthAnAlert(now) || now.Sub(start) < alertAfter-maxPause && lasting.outage.worthAnAlert(now) {
			t.Fatalf("an alert after %v", now.Sub(start))
		}
	}
	if !lasting.outage.worthAnAlert(start.Add(2 * alertAfter)) {
		t.Error("no alert for the lasting outage")
	}
	tomorrow := start.Add(24 * time.Hour)
	if blip.fail("down", false, 0, tomorrow); blip.outage.worthAnAlert(tomorrow) {
		t.Error("an alert for a second blip a day later")
	}
}
