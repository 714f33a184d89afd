package domain

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

var (
	// ErrUnknownCalendar is wrapped by Lookup's error.
	ErrUnknownCalendar = errors.New("unknown calendar")
	// ErrInvalidCalendar is wrapped by the errors of NewCalendars.
	ErrInvalidCalendar = errors.New("invalid calendar")
)

// Calendars is every calendar that can be named: the countries, none, and a company's own.
// It never changes and is safe for concurrent use. The zero value has the built-in calendars,
// but works out their holidays anew at each Lookup.
type Calendars struct {
	// Both maps are keyed by the name in upper case.
	byName  map[string]func() (Calendar, error)
	changes map[string]map[Date]DayChange
	own     []string
}

// NewCalendars checks a company's own calendars and sets them beside the built-in ones.
// A spec named after a country changes that country's defaults, also for calendars built on it.
// zone is for the specs that name neither a time zone nor a country.
func NewCalendars(specs map[string]CalendarSpec, zone *time.Location) (Calendars, error) {
	all := Calendars{byName: make(map[string]func() (Calendar, error), len(countries)+len(specs))}
	for code := range countries {
		// Most processes use one country, so none is loaded before it is asked for.
		all.byName[code] = sync.OnceValues(func() (Calendar, error) { return countryCalendar(code) })
	}

	var overrides []string
	spelling := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		key := strings.ToUpper(name)
		if other, taken := spelling[key]; taken {
			return Calendars{}, fmt.Errorf("%w: calendars.%s and calendars.%s differ only in letter case; rename one",
				ErrInvalidCalendar, other, name)
		}
		spelling[key] = name
		if IsCountry(name) {
			overrides = append(overrides, name)
		} else {
			all.own = append(all.own, name)
		}
	}
	// Countries go first, as the others build on them.
	for _, name := range slices.Concat(overrides, all.own) {
		calendar, err := specs[name].build(name, all, zone)
		if err != nil {
			return Calendars{}, fmt.Errorf("%w: calendars.%s%w", ErrInvalidCalendar, name, err)
		}
		all.byName[strings.ToUpper(name)] = func() (Calendar, error) { return calendar, nil }
	}
	return all, nil
}

// Lookup finds a calendar by its name in any letter case.
func (all Calendars) Lookup(name string) (Calendar, error) {
	if strings.EqualFold(name, NoCalendar) {
		return Calendar{}, nil
	}
	key := strings.ToUpper(name)
	load, ok := all.byName[key]
	if !ok {
		if !IsCountry(key) {
			return Calendar{}, fmt.Errorf("%w %.64q; use one of %s, or define it under calendars in haru.yaml",
				ErrUnknownCalendar, name, strings.Join(all.Names(), ", "))
		}
		load = func() (Calendar, error) { return countryCalendar(key) }
	}
	calendar, err := load()
	calendar.own.changed = all.changes[key]
	if calendar.country != key {
		calendar.inherited.changed = all.changes[calendar.country]
	}
	return calendar, err
}

// WithChanges returns the same calendars with these changes in place of any earlier ones.
// A change to a country reaches the calendars built on it, unless they say otherwise about that day.
// Changes to none, or to a calendar that no longer exists, have no effect.
func (all Calendars) WithChanges(changes []DayChange) Calendars {
	all.changes = map[string]map[Date]DayChange{}
	for _, change := range changes {
		key := strings.ToUpper(change.Calendar)
		if key == "" {
			continue
		}
		if all.changes[key] == nil {
			all.changes[key] = map[Date]DayChange{}
		}
		all.changes[key][change.Date] = change
	}
	return all
}

// Names lists every calendar: a company's own, then the countries, then none.
func (all Calendars) Names() []string {
	return slices.Concat(all.own, countryCodes(), []string{NoCalendar})
}

func countryCalendar(code string) (Calendar, error) {
	zone, err := time.LoadLocation(countries[code].zone)
	if err != nil {
		return Calendar{}, fmt.Errorf("load the time zone of %s: %w", code, err)
	}
	calendar := weekdayCalendar(code, zone)
	calendar.country = code
	calendar.holidays = &holidayBook{rules: countries[code].holidays}
	return calendar, nil
}

// weekdayCalendar is open from Monday 09:00 to Saturday 00:00.
// Every built-in country rests on Saturday and Sunday.
func weekdayCalendar(name string, zone *time.Location) Calendar {
	return Calendar{
		name: name, zone: zone, closes: endOfDay, resumes: 9 * 60,
		own: dayRules{rests: [7]bool{time.Saturday: true, time.Sunday: true}},
	}
}
