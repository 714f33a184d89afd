package domain

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rickar/cal/v2"
)

// holidayNames holds one year's holidays.
type holidayNames map[Date]string

func (h holidayNames) add(day Date, name string) {
	const separator = "; "
	switch {
	case h[day] == "":
		h[day] = name
	case !slices.Contains(strings.Split(h[day], separator), name):
		h[day] += separator + name
	}
}

// holidayBook works out each year once, because the send window is asked before every claim.
type holidayBook struct {
	rules func(year int) holidayNames
	years sync.Map
}

func (b *holidayBook) year(year int) holidayNames {
	stored, _ := b.years.Load(year)
	names, ok := stored.(holidayNames)
	if !ok {
		names = b.rules(year)
		b.years.Store(year, names)
	}
	return names
}

// daysOff turns rickar/cal's rules into a year's public and bank holidays, with the days they are observed on.
func daysOff(rules []*cal.Holiday) func(year int) holidayNames {
	return func(year int) holidayNames {
		names := holidayNames{}
		add := func(midnight time.Time, name string) {
			// The library answers in the machine's zone, where daylight saving may have moved midnight to 23:00.
			if day := DateOf(midnight.Add(12*time.Hour), midnight.Location()); !midnight.IsZero() && day.Year == year {
				names.add(day, name)
			}
		}
		for _, rule := range rules {
			// Many public holidays have no type at all, so the test is for what is not one.
			if rule.Type == cal.ObservanceReligious || rule.Type == cal.ObservanceOther {
				continue
			}
			// New Year's Day can be observed in the year before.
			for _, y := range []int{year - 1, year, year + 1} {
				actual, observed := rule.Calc(y)
				add(actual, rule.Name)
				if !observed.Equal(actual) {
					add(observed, rule.Name+" (observed)")
				}
			}
		}
		return names
	}
}
