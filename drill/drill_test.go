package main

import (
	"strings"
	"testing"
	"time"
)

func TestShortDrill(t *testing.T) {
	t.Parallel()
	var report strings.Builder
	err := runSeeds(t.Context(), options{
		first: 1, seeds: 1, parallel: 1, mails: 3000, faults: "kill-worker,redis-flush,relay-hangs-up-after-dot,postgres-cut-commit",
	}, &report)
	t.Log("\n" + report.String())
	if err != nil {
		t.Fatal(err)
	}
}

func TestTwentySeedsMeetEveryFaultSixTimes(t *testing.T) {
	plans, err := makePlans(options{first: 1, seeds: 20, parallel: 1, mails: 1000})
	if err != nil {
		t.Fatal(err)
	}
	met := map[string]int{}
	for _, p := range plans {
		for _, f := range p.faults {
			met[f.name]++
		}
	}
	for _, f := range allFaults() {
		if met[f.name] < 6 {
			t.Errorf("%s comes up %d times", f.name, met[f.name])
		}
	}
}

func TestNoonZoneIsARealZoneAtNoon(t *testing.T) {
	for hour := range 24 {
		now := time.Date(2027, 1, 2, hour, 30, 0, 0, time.UTC)
		zone, err := time.LoadLocation(noonZone(now).String())
		if err != nil || now.In(zone).Hour() != 12 {
			t.Errorf("at %v: zone %v, error %v", now, zone, err)
		}
	}
}
