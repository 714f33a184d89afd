package domain

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxRateCount keeps the interval at a microsecond or more.
const maxRateCount = 1_000_000

// Rate is an even pace of Count mails every Per. The zero value is unlimited.
type Rate struct {
	Count int
	Per   time.Duration
}

var rateUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}

// ParseRate reads a rate such as 50/s, 600/m or 1000/h. The empty string is unlimited.
func ParseRate(text string) (Rate, error) {
	if text == "" {
		return Rate{}, nil
	}
	number, unit, _ := strings.Cut(text, "/")
	count, err := strconv.Atoi(strings.TrimSpace(number))
	per, ok := rateUnits[strings.TrimSpace(unit)]
	if err != nil || !ok {
		return Rate{}, fmt.Errorf("%q is not a rate; write a whole number and a unit, as in 50/s, 600/m or 1000/h", text)
	}
	if count < 1 || count > maxRateCount*int(per/time.Second) {
		return Rate{}, fmt.Errorf("%q is out of range; use 1/h to %d/s, or leave it out for no limit", text, maxRateCount)
	}
	return Rate{Count: count, Per: per}, nil
}

// IsZero reports whether the rate is unlimited.
func (r Rate) IsZero() bool { return r.Count <= 0 || r.Per <= 0 }

// Interval returns the time between two mails, rounded up so that the rate is never passed; zero if unlimited.
func (r Rate) Interval() time.Duration {
	if r.IsZero() {
		return 0
	}
	count := time.Duration(r.Count)
	return (r.Per + count - 1) / count
}

// String gives the form that ParseRate reads, or "unlimited".
func (r Rate) String() string {
	if r.IsZero() {
		return "unlimited"
	}
	for unit, per := range rateUnits {
		if per == r.Per {
			return fmt.Sprintf("%d/%s", r.Count, unit)
		}
	}
	return fmt.Sprintf("%d/%s", r.Count, r.Per)
}
