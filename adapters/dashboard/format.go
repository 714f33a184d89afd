package dashboard

import (
	"encoding/json"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/scheduling"
)

func functions(c clock) template.FuncMap {
	return template.FuncMap{
		"when": c.when, "exact": c.exact, "relative": c.relative, "day": c.day, "zone": c.zone.String,
		"number": number, "mails": mails, "words": words, "json": indented, "link": link, "schedulePath": schedulePath,
		"took": func(d scheduling.Duration) string { return span(time.Duration(d)) },
	}
}

// clock words times in the configured zone.
type clock struct {
	now  func() time.Time
	zone *time.Location
}

func (c clock) today() domain.Date { return domain.DateOf(c.now(), c.zone) }

func (c clock) day(d domain.Date) string {
	if d.Year != c.today().Year {
		return d.Start(time.UTC).Format("Mon 2 Jan 2006")
	}
	return d.Start(time.UTC).Format("Mon 2 Jan")
}

func (c clock) when(t time.Time) string {
	date, today := domain.DateOf(t, c.zone), c.today()
	day := c.day(date)
	switch date {
	case today:
		day = "today"
	case today.AddDays(1):
		day = "tomorrow"
	case today.AddDays(-1):
		day = "yesterday"
	}
	return day + t.In(c.zone).Format(" 15:04")
}

func (c clock) exact(t time.Time) string { return t.In(c.zone).Format(time.DateTime) }

func (c clock) relative(t time.Time) string {
	ahead := t.Sub(c.now())
	if ahead.Abs() > time.Minute {
		ahead = ahead.Round(time.Minute)
	}
	switch {
	case ahead.Abs() < time.Second:
		return "now"
	case ahead > 0:
		return "in " + span(ahead.Round(time.Second))
	}
	return span(ahead.Abs().Round(time.Second)) + " ago"
}

// span gives a duration in its two largest units at most.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(large time.Duration, largeUnit string, small time.Duration, smallUnit string) string {
		return strings.TrimSuffix(fmt.Sprintf("%d %s %d %s", d/large, largeUnit, d%large/small, smallUnit), " 0 "+smallUnit)
	}
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.3g s", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return pair(time.Minute, "min", time.Second, "s")
	case d < day:
		return pair(time.Hour, "h", time.Minute, "min")
	}
	return pair(day, "d", time.Hour, "h")
}

// number groups the digits of any kind of integer.
func number(n any) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func mails(n int) string {
	if n == 1 {
		return "1 mail"
	}
	return number(n) + " mails"
}

// words turns a name such as timed_out, of any string type, into plain words.
func words(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") }

func indented(raw json.RawMessage) (string, error) {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text, nil
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	// The page escapes it, once.
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(raw)
	return strings.TrimSpace(out.String()), err
}

// short is for a chart's axis.
func short(n float64) string {
	switch {
	case n >= 1e6:
		return strconv.FormatFloat(n/1e6, 'f', -1, 32) + "M"
	case n >= 1e3:
		return strconv.FormatFloat(n/1e3, 'f', -1, 32) + "k"
	}
	return strconv.FormatFloat(n, 'f', -1, 32)
}
