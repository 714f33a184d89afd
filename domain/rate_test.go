package domain_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/haru/haru/domain"
)

func TestARateReadsBackAndItsIntervalNeverPassesIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := fmt.Sprintf("%d/%s", rapid.IntRange(1, 1e6).Draw(t, "count"), rapid.SampledFrom([]string{"s", "m", "h"}).Draw(t, "unit"))
		rate, err := domain.ParseRate(text)
		interval, count, per := int64(rate.Interval()), int64(rate.Count), int64(rate.Per)
		if err != nil || rate.String() != text || interval*count < per || (interval-1)*count >= per {
			t.Fatalf("got %s every %s, %v", rate, rate.Interval(), err)
		}
	})
}

func TestParseRateRefusesAllButACountAndAUnit(t *testing.T) {
	for _, text := range []string{"50", "0/s", "-1/s", "1.5/s", "50/d", "/s", "5/s/s", "1000001/s", "99999999999999999999/h"} {
		if rate, err := domain.ParseRate(text); err == nil {
			t.Errorf("%s gave %s", text, rate)
		}
	}
	if rate, err := domain.ParseRate(""); err != nil || !rate.IsZero() || rate.Interval() != 0 || rate.String() != "unlimited" {
		t.Errorf("no rate gave %s, %v", rate, err)
	}
}
