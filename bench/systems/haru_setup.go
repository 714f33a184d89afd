package systems

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/workload"
	"github.com/haru/haru/internal/testgrid"
)

// Every limit is set, so that it is checked, and is too high to be reached.
const (
	looseRate        = 1_000_000
	looseDailyLimit  = 100_000_000
	looseConcurrency = 1000
)

// ClosedSender's calendar is closed for the next days, so its mail is parked.
const ClosedSender = "closed"

// NumberedSender names one of Setup.Senders.
func NumberedSender(i int) string { return fmt.Sprint("shop-", i) }

// Setup is how haru is deployed. The zero value is one worker with the usual connections.
type Setup struct {
	Workers, Connections int
	// Rate is the default sender's, in mails a second.
	Rate int
	// Senders is how many numbered senders there are.
	Senders int
	// Closed gives the default sender the calendar of ClosedSender.
	Closed bool
	// Files are further files of the settings folder, by path.
	Files map[string]string
}

func (s Setup) write(dir string, to *sink.Sink) error {
	files := map[string]string{"templates/email/" + workload.Template + ".html": workload.HTML}
	var transport string
	switch {
	case to.Grid != nil:
		transport = fmt.Sprintf("sendgrid: {api_key: %q, base_url: %q}", testgrid.APIKey, to.Grid.URL)
	case to.Relay.CA() != nil:
		files["ca.pem"] = string(to.Relay.CA())
		transport = fmt.Sprintf("smtp: %q, tls: required, ca_file: ca.pem", to.Relay.URL())
	default:
		transport = fmt.Sprintf("smtp: %q", to.Relay.URL())
	}
	files["haru.yaml"] = s.yaml(transport)
	maps.Copy(files, s.Files)
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (s Setup) yaml(transport string) string {
	// The days around today, so that neither the zone nor midnight matters.
	var days []string
	for offset := -2; offset <= 2; offset++ {
		days = append(days, time.Now().AddDate(0, 0, offset).Format(time.DateOnly))
	}
	var yaml strings.Builder
	fmt.Fprintf(&yaml, "calendars:\n  working: {country: KR, open: [%[1]s]}\n  resting: {country: KR, closed: [%[1]s]}\n", strings.Join(days, ", "))
	fmt.Fprintf(&yaml, "transports:\n  sink: {%s, connections: %d, rate: %d/s, daily_limit: %d}\nsenders:\n",
		transport, cmp.Or(s.Connections, Connections), looseRate, looseDailyLimit)
	sender := func(name string, closed bool, rate int) {
		calendar := "working"
		if closed {
			calendar = "resting"
		}
		fmt.Fprintf(&yaml, "  %s: {from: \"%s <%s>\", calendar: %s, rate: %d/s, daily_limit: %d, concurrency: %d}\n",
			name, workload.FromName, workload.FromAddress, calendar, rate, looseDailyLimit, looseConcurrency)
	}
	sender("default", s.Closed, cmp.Or(s.Rate, looseRate))
	sender(ClosedSender, true, looseRate)
	for i := range s.Senders {
		sender(NumberedSender(i), false, looseRate)
	}
	return yaml.String()
}
