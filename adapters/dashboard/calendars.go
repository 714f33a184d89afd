package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/email"
)

const (
	monthsShown   = 3
	holidaysShown = 12
)

type calendarView struct {
	Name, Zone string
	// InUse are the calendars that senders use, and Names all that have days.
	InUse, Names []string
	Today        domain.Date
	Window       domain.SendWindow
	Months       []month
	Holidays     []domain.ClosedDay
	Changes      []domain.DayChange
}

type month struct {
	Name string
	// Blanks are the cells before the first day, in weeks that begin on Monday.
	Blanks int
	Days   []calendarDay
}

type calendarDay struct {
	Date domain.Date
	// Closed is nil on a business day.
	Closed               *domain.ClosedDay
	Past, Today, Changed bool
}

func (d *dashboard) calendar(w http.ResponseWriter, r *http.Request) error {
	all, changes, err := d.Desk.Calendars(r.Context())
	if err != nil {
		return err
	}
	view := calendarView{Names: slices.DeleteFunc(all.Names(), func(name string) bool { return name == domain.NoCalendar })}
	used := map[string]bool{}
	for _, sender := range d.Desk.Settings.Senders {
		used[sender.Calendar] = true
	}
	view.InUse = slices.DeleteFunc(slices.Clone(view.Names), func(name string) bool { return !used[name] })
	calendar, err := all.Lookup(cmp.Or(r.FormValue("name"), cmp.Or(view.InUse...), "KR"))
	if err != nil {
		return refusal{http.StatusNotFound, err.Error()}
	}
	view.Name, view.Zone, view.Today = calendar.Name(), calendar.Zone().String(), domain.DateOf(d.Now(), calendar.Zone())
	view.Window = domain.DecideSendWindow(d.Now(), calendar)
	view.Changes = slices.DeleteFunc(changes, func(c domain.DayChange) bool { return c.Calendar != view.Name || c.Date.Compare(view.Today) < 0 })
	holidays := append(calendar.Holidays(view.Today.Year), calendar.Holidays(view.Today.Year+1)...)
	view.Holidays = firstOf(slices.DeleteFunc(holidays, func(h domain.ClosedDay) bool { return h.Date.Compare(view.Today) < 0 }), holidaysShown)
	view.Months = months(calendar, view.Today, view.Changes)
	return d.render(w, r, page{Name: "calendars", Section: "calendars", Title: "Calendars"}, view)
}

func months(calendar domain.Calendar, today domain.Date, changes []domain.DayChange) []month {
	date := today.AddDays(1 - today.Day)
	closed := map[domain.Date]*domain.ClosedDay{}
	for _, day := range calendar.ClosedDays(date, 31*monthsShown) {
		closed[day.Date] = &day
	}
	all := make([]month, monthsShown)
	for i := range all {
		all[i] = month{Name: date.Start(time.UTC).Format("January 2006"), Blanks: (int(date.Weekday()) + 6) % 7}
		for this := date.Month; date.Month == this; date = date.AddDays(1) {
			all[i].Days = append(all[i].Days, calendarDay{
				Date: date, Closed: closed[date], Past: date.Compare(today) < 0, Today: date == today,
				Changed: slices.ContainsFunc(changes, func(c domain.DayChange) bool { return c.Date == date }),
			})
		}
	}
	return all
}

func (d *dashboard) changeDay(w http.ResponseWriter, r *http.Request) error {
	date, err := domain.ParseDate(r.PostFormValue("date"))
	if err != nil {
		return fmt.Errorf("%w: %w", email.ErrBadRequest, err)
	}
	name, state := r.PostFormValue("calendar"), r.PostFormValue("state")
	switch state {
	case "open", "closed":
		err = d.Desk.SetDay(r.Context(), domain.DayChange{Calendar: name, Date: date, Open: state == "open", Note: r.PostFormValue("note")})
	case "usual":
		err, state = d.Desk.ResetDay(r.Context(), name, date), "back to the calendar's own rules"
	default:
		err = refusal{http.StatusBadRequest, "a day's state is open, closed or usual"}
	}
	if err != nil {
		return err
	}
	return done(w, r, link("/calendars", "name", name), d.clock.day(date)+" is "+state+".")
}
