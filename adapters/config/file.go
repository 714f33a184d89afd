package config

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/email"
)

const (
	defaultZone     = "Asia/Seoul"
	defaultCalendar = "KR"
	maxFileSize     = 256 << 10
)

// File is haru.yaml, checked and with defaults filled in.
type File struct {
	Mail email.Settings
	// Transports has the same names as Mail.Transports.
	Transports map[string]Transport
	Alerts     Alerts
}

// Alerts says where alerts go, besides the log and the dashboard.
type Alerts struct {
	SlackWebhook string
	// Email holds bare addresses.
	Email  []string
	Sender string
}

// LoadFile reads haru.yaml in dir, or in the working folder if dir is empty, and reports all its mistakes.
// Without the file there are no senders, and the rest has its defaults.
func LoadFile(dir string) (File, error) {
	root, path, err := open(dir)
	if err != nil {
		return File{}, err
	}
	file := File{
		Transports: map[string]Transport{},
		Mail: email.Settings{
			Zone:       readZone(root),
			PublicURL:  value(root.get("public_url"), parseBaseURL),
			Senders:    map[string]email.Sender{},
			Transports: map[string]email.TransportLimits{},
		},
	}
	calendars, specs := readCalendars(root.get("calendars"), file.Mail.Zone)
	transports, senders := root.get("transports"), root.get("senders")
	for _, name := range transports.names() {
		file.Transports[name], file.Mail.Transports[name] = readTransport(transports.get(name), dir)
	}
	for _, name := range senders.names() {
		file.Mail.Senders[name] = readSender(senders.get(name), transports.keys(), calendars)
	}
	file.Alerts = readAlerts(root.get("alerts"), senders.keys())
	if err := root.report(path); err != nil {
		return File{}, err
	}
	file.Mail.Calendars = *calendars
	// fmt prints maps in the order of their keys. None of these values holds a secret.
	limits := fmt.Appendf(nil, "%s %#v %#v %#v", file.Mail.Zone, file.Mail.Senders, file.Mail.Transports, specs)
	file.Mail.Fingerprint = fmt.Sprintf("%.8x", sha256.Sum256(limits))
	return file, nil
}

// LoadCalendars reads only the time zone and the calendars, so the variables that hold passwords need not be set.
func LoadCalendars(dir string) (domain.Calendars, *time.Location, error) {
	root, path, err := open(dir)
	if err != nil {
		return domain.Calendars{}, nil, err
	}
	zone := readZone(root)
	calendars, _ := readCalendars(root.get("calendars"), zone)
	if err := root.report(path); err != nil {
		return domain.Calendars{}, nil, err
	}
	return *calendars, zone, nil
}

func open(dir string) (root setting, path string, err error) {
	dir = cmp.Or(dir, ".")
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return root, "", fmt.Errorf("%s is not a folder that can be read; set HARU_CONFIG_DIR to the one that holds haru.yaml", dir)
	}
	path = filepath.Join(dir, "haru.yaml")
	source, err := readSource(path)
	if err != nil {
		return root, path, err
	}
	tree, err := parseYAML(source)
	if err != nil {
		return root, path, fmt.Errorf("%s:%w", path, err)
	}
	root = setting{node: tree, present: true, mistakes: new([]mistake)}
	root.allow("timezone", "public_url", "transports", "senders", "calendars", "alerts")
	return root, path, nil
}

func readSource(path string) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		misnamed := strings.TrimSuffix(path, "yaml") + "yml"
		if _, err := os.Stat(misnamed); err == nil {
			return nil, fmt.Errorf("%s is not read; rename it to haru.yaml", misnamed)
		}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	source, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(source) > maxFileSize:
		return nil, fmt.Errorf("%s is over the limit of %d KiB", path, maxFileSize>>10)
	case !utf8.Valid(source) || bytes.IndexByte(source, 0) >= 0:
		return nil, fmt.Errorf("%s is not UTF-8; save it in that encoding", path)
	}
	// The parser takes a byte order mark for part of a key, and miscounts lines that end in CR LF.
	return bytes.ReplaceAll(bytes.TrimPrefix(source, []byte("\uFEFF")), []byte("\r\n"), []byte("\n")), nil
}

func readZone(root setting) *time.Location {
	if s := root.get("timezone"); s.present {
		return value(s, parseZone)
	}
	zone, _ := parseZone(defaultZone) // it is embedded
	return zone
}

// readCalendars returns nil calendars after a mistake.
func readCalendars(s setting, zone *time.Location) (*domain.Calendars, map[string]domain.CalendarSpec) {
	specs := map[string]domain.CalendarSpec{}
	for _, name := range s.keys() {
		c := s.get(name)
		c.allow("country", "timezone", "workdays", "resume_at", "hours", "closed", "open")
		specs[name] = domain.CalendarSpec{
			Country:  value(c.get("country"), parseText),
			Timezone: value(c.get("timezone"), parseText),
			Workdays: list(c.get("workdays"), parseText),
			ResumeAt: value(c.get("resume_at"), parseText),
			Hours:    value(c.get("hours"), parseText),
			Closed:   list(c.get("closed"), parseText),
			Open:     list(c.get("open"), parseText),
		}
	}
	calendars, err := domain.NewCalendars(specs, zone)
	if err == nil {
		return &calendars, specs
	}
	// Each of the domain's errors is a line that begins with a path, such as calendars.office.hours.
	for line := range strings.SplitSeq(err.Error(), "\n") {
		place, text := s, line
		if _, located, ok := strings.Cut(line, "calendars."); ok {
			var path string
			path, text, _ = strings.Cut(located, ": ")
			for key := range strings.SplitSeq(path, ".") {
				place = place.get(key)
			}
		}
		place.fail("%s", text)
	}
	return nil, specs
}

func readSender(s setting, transports []string, calendars *domain.Calendars) email.Sender {
	s.allow("from", "transport", "calendar", "rate", "daily_limit", "concurrency", "subject_prefix")
	sender := email.Sender{
		From:          value(s.get("from").require("from: Name <no-reply@example.com>"), email.ParseAddress),
		Rate:          value(s.get("rate"), parseRate),
		DailyLimit:    value(s.get("daily_limit"), parseLimit),
		Concurrency:   value(s.get("concurrency"), parseLimit),
		SubjectPrefix: value(s.get("subject_prefix"), parseText),
		Calendar:      defaultCalendar,
	}
	if transport := s.get("transport"); !transport.present && len(transports) == 1 {
		sender.Transport = transports[0]
	} else {
		sender.Transport = value(transport.require("transport: NAME"), oneOf("transport", transports...))
	}
	if calendar := s.get("calendar"); calendar.present && calendars != nil {
		sender.Calendar = value(calendar, calendars.Lookup).Name()
	}
	return sender
}

func readAlerts(s setting, senders []string) Alerts {
	s.allow("slack_webhook", "email", "sender")
	knownSender := oneOf("sender", senders...)
	alerts := Alerts{
		SlackWebhook: value(s.get("slack_webhook"), parseWebURL),
		Sender:       cmp.Or(value(s.get("sender"), knownSender), email.DefaultSender),
	}
	for _, address := range list(s.get("email"), email.ParseAddress) {
		alerts.Email = append(alerts.Email, address.Address)
	}
	if _, err := knownSender(alerts.Sender); err != nil && len(alerts.Email) > 0 {
		s.get("sender").fail("alert mail needs a sender, and %v", err)
	}
	return alerts
}
