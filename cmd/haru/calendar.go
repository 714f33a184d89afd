package main

import (
	"cmp"
	"context"
	"time"

	"github.com/haru/haru/adapters/config"
	"github.com/haru/haru/adapters/postgres/mailstore"
	"github.com/haru/haru/cmd/internal/app"
	"github.com/haru/haru/domain"
)

type calendarCmd struct {
	List     calendarListCmd     `cmd:"" help:"List the calendars."`
	Holidays calendarHolidaysCmd `cmd:"" help:"Print a year's holidays: date, tab, name."`
	Close    calendarCloseCmd    `cmd:"" help:"Close a day for all pods."`
	Open     calendarOpenCmd     `cmd:"" help:"Open a day for all pods."`
	Reset    calendarResetCmd    `cmd:"" help:"Give a day back to the calendar's own rules."`
}

// calendars needs no server and no settings, and takes in whichever of them there are.
func (c *console) calendars(ctx context.Context) (domain.Calendars, error) {
	env, err := c.environment()
	if err != nil {
		return domain.Calendars{}, err
	}
	calendars, _, err := config.LoadCalendars(env.ConfigDir)
	if err != nil || env.DatabaseURL == "" {
		return calendars, err
	}
	changes, err := changedDays(ctx, env)
	if err != nil {
		c.notef("Days that operators have closed or opened are left out: %v", err)
	}
	return calendars.WithChanges(changes), nil
}

func (c *console) calendar(ctx context.Context, name string) (domain.Calendar, error) {
	calendars, err := c.calendars(ctx)
	if err != nil {
		return domain.Calendar{}, err
	}
	return calendars.Lookup(name)
}

func changedDays(ctx context.Context, env config.Env) ([]domain.DayChange, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	db, err := openDatabase(ctx, env)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rules, err := mailstore.New(db).Rules(ctx)
	return rules.Days, err
}

func (c *console) noteCoverage(calendar domain.Calendar, year int) {
	if gap := coverageGap(calendar, year); gap != "" {
		c.notef("%s.", gap)
	}
}

// coverageGap says what the calendar cannot know about a year, if anything.
func coverageGap(calendar domain.Calendar, year int) string {
	switch {
	case calendar.Country() != "KR":
	case year < domain.KoreaCoveredFrom || year > domain.KoreaCoveredThrough:
		return "Korea's lunar holidays are not known for that year"
	case year > domain.KoreaAnnouncedThrough:
		return "Korea's holidays for that year had not been announced at this release, so one may be missing"
	}
	return ""
}

type windowCmd struct {
	Calendar string `default:"KR" help:"A name from haru calendar list."`
	At       string `placeholder:"TIME" help:"Now, by default. A time without an offset is in the calendar's zone."`
}

func (cmd windowCmd) Run(ctx context.Context, c *console) error {
	calendar, err := c.calendar(ctx, cmd.Calendar)
	if err != nil {
		return err
	}
	zone := calendar.Zone()
	first, err := parseTime("--at", cmd.At, zone, time.Now().Truncate(time.Second))
	if err != nil {
		return err
	}
	window, why := domain.DecideSendWindow(first, calendar), "open"
	if !window.Open {
		first, why = window.Until, "closed: "+oneLine(window.Reason)
	} else if !window.Until.IsZero() {
		why += " until " + when(window.Until, zone)
	}
	c.printf("%s\n%s is %s", first.In(zone).Format(time.RFC3339Nano), calendar.Name(), why)
	c.noteCoverage(calendar, first.In(zone).Year())
	return nil
}

type calendarListCmd struct{ format }

func (cmd calendarListCmd) Run(ctx context.Context, c *console) error {
	type entry struct {
		Name     string `json:"name"`
		Country  string `json:"country,omitempty"`
		Timezone string `json:"timezone"`
	}
	calendars, err := c.calendars(ctx)
	if err != nil {
		return err
	}
	var entries []entry
	for _, name := range calendars.Names() {
		calendar, err := calendars.Lookup(name)
		if err != nil {
			return err
		}
		entries = append(entries, entry{name, calendar.Country(), calendar.Zone().String()})
	}
	return listing[entry]{
		paging: paging{format: cmd.format}, header: []string{"NAME", "HOLIDAYS OF", "TIME ZONE"}, page: whole(entries),
		row: func(e entry) []string { return []string{e.Name, cmp.Or(e.Country, "-"), e.Timezone} },
	}.print(c)
}

type calendarHolidaysCmd struct {
	Calendar string `arg:"" default:"KR" help:"A name from haru calendar list."`
	Year     uint16 `help:"This year, by default."`
	format
}

func (cmd calendarHolidaysCmd) Run(ctx context.Context, c *console) error {
	calendar, err := c.calendar(ctx, cmd.Calendar)
	if err != nil {
		return err
	}
	year := cmp.Or(int(cmd.Year), time.Now().In(calendar.Zone()).Year())
	defer c.noteCoverage(calendar, year)
	holidays := append([]domain.ClosedDay{}, calendar.Holidays(year)...)
	if cmd.JSON {
		return c.printJSON(holidays)
	}
	for _, day := range holidays {
		c.printf("%s\t%s", day.Date, oneLine(day.Name))
	}
	return nil
}

type calendarDay struct {
	Calendar string      `arg:"" help:"A name from haru calendar list."`
	Date     domain.Date `arg:"" help:"Such as 2027-08-02."`
}

// report says how the day stands once a change has been made.
func (d calendarDay) report(ctx context.Context, c *console, a *app.App, change error) error {
	if change != nil {
		return change
	}
	calendars, _, err := a.Desk.Calendars(ctx)
	if err != nil {
		return err
	}
	calendar, err := calendars.Lookup(d.Calendar)
	if err != nil {
		return err
	}
	state := "closed"
	if calendar.IsBusinessDay(d.Date) {
		state = "open"
	}
	c.printf("%s is %s on %s %s. Waiting mail follows within seconds.", calendar.Name(), state, d.Date.Weekday(), d.Date)
	return nil
}

type calendarCloseCmd struct {
	calendarDay
	Note string `placeholder:"TEXT" help:"Shown as the reason why mail waits."`
}

func (cmd calendarCloseCmd) Run(ctx context.Context, c *console, a *app.App) error {
	return cmd.report(ctx, c, a, a.Desk.SetDay(ctx, domain.DayChange{Calendar: cmd.Calendar, Date: cmd.Date, Note: cmd.Note}))
}

type calendarOpenCmd struct{ calendarDay }

func (cmd calendarOpenCmd) Run(ctx context.Context, c *console, a *app.App) error {
	return cmd.report(ctx, c, a, a.Desk.SetDay(ctx, domain.DayChange{Calendar: cmd.Calendar, Date: cmd.Date, Open: true}))
}

type calendarResetCmd struct{ calendarDay }

func (cmd calendarResetCmd) Run(ctx context.Context, c *console, a *app.App) error {
	return cmd.report(ctx, c, a, a.Desk.ResetDay(ctx, cmd.Calendar, cmd.Date))
}
