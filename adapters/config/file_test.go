package config_test

import (
	"flag"
	"net/mail"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/haru/haru/adapters/config"
	"github.com/haru/haru/adapters/smtp"
	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/email"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still change it
	m.Run()
}

func sample(t *testing.T) string {
	t.Helper()
	t.Setenv("SMTP_PASSWORD", "s3cret")
	t.Setenv("SENDGRID_API_KEY", "SG.s3cret\n")
	t.Setenv("SLACK_WEBHOOK", "https://hooks.example.com/s3cret")
	source, err := os.ReadFile("testdata/haru.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

func folderWith(t *testing.T, name, source string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func load(t *testing.T, source string) config.File {
	t.Helper()
	file, err := config.LoadFile(folderWith(t, "haru.yaml", source))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestEverySettingIsRead(t *testing.T) {
	unix := sample(t)
	for _, source := range []string{unix, "\uFEFF" + strings.ReplaceAll(unix, "\n", "\r\n"), "---\n" + unix} {
		file := load(t, source)
		shop := email.Sender{
			From: mail.Address{Name: "하루", Address: "no-reply@example.com"}, Transport: "relay", Calendar: "KR",
			Rate: domain.Rate{Count: 50, Per: time.Second}, DailyLimit: 5000, Concurrency: 4,
		}
		news := shop
		news.Transport, news.Calendar, news.SubjectPrefix = "grid", "office", "(광고) "
		equal(t, file.Mail.Senders, map[string]email.Sender{"default": shop, "news": news})
		equal(t, file.Mail.Transports, map[string]email.TransportLimits{
			"relay": {Connections: 8, Rate: domain.Rate{Count: 100, Per: time.Second}, DailyLimit: 100000, Reserve: 2000},
			"grid":  {Connections: 2},
		})
		equal(t, file.Transports, map[string]config.Transport{
			"relay": {SMTP: &smtp.Options{URL: "smtp://user:s3cret@mail.example.com:587", TLS: "off", Timeout: 45 * time.Second}},
			"grid":  {SendGrid: &config.SendGrid{APIKey: "SG.s3cret", BaseURL: "https://api.sendgrid.com", WebhookKey: "0123"}},
		})
		equal(t, file.Alerts, config.Alerts{SlackWebhook: "https://hooks.example.com/s3cret", Email: []string{"ops@example.com"}, Sender: "default"})
		equal(t, file.Mail.Zone.String()+" "+file.Mail.PublicURL, "Asia/Tokyo https://haru.example.com")
		office, _ := file.Mail.Calendars.Lookup("office")
		equal(t, office.IsBusinessDay(domain.Date{Year: 2027, Month: 8, Day: 2}), false)
	}
}

func TestAMistakeIsNamedWithItsLineAndRemedy(t *testing.T) {
	good := sample(t)
	for _, tc := range []struct{ old, new, want string }{
		{"timezone: Asia/Tokyo", "timzone: Asia/Tokyo", ":2: timzone: unknown setting; did you mean timezone?"},
		{"Asia/Tokyo", "Local", ":2: timezone: \"Local\" is not a time zone"},
		{"https://haru", "haru", ":3: public_url: is not a web address"},
		{"${SMTP_PASSWORD}", "${NOT_SET}", ":6: transports.relay.smtp: the environment variable NOT_SET is not set"},
		{"${SMTP_PASSWORD}", "${A:-s3cret}", ":6: transports.relay.smtp: has a ${ that names no variable"},
		{"${SMTP_PASSWORD}", "1/s3cret", ":6: transports.relay.smtp: write smtp://"},
		{"${SMTP_PASSWORD}", "s3cret%zz", "must be percent-encoded"},
		{"tls: off", "tls: of", ":7: transports.relay.tls: there is no policy \"of\"; did you mean off?"},
		{"tls: off", "ca_file: nowhere.pem", "nowhere.pem: no such file"},
		{"tls: off", "sendgrid: {api_key: s3cret}", ":5: transports.relay: needs exactly one of smtp and sendgrid"},
		{"45s", "45", ":8: transports.relay.timeout: \"45\" is not a duration"},
		{"reserve: 2000", "reserve: 200000", ":11: transports.relay.reserve: is a part of daily_limit"},
		{`"${SENDGRID_API_KEY}"`, "s3cret${KEY}", ":13: not valid YAML"},
		{`api_key: "${SENDGRID_API_KEY}"`, "api_key=s3cret", ":13: transports.grid.sendgrid.api_key…: unknown setting"},
		{`"${SENDGRID_API_KEY}"`, "*s3cret", ":13: * refers to an anchor"},
		{`"${SENDGRID_API_KEY}"`, `""`, ":13: transports.grid.sendgrid.api_key: is empty"},
		{"connections: 2", "connections: 0", ":14: transports.grid.connections: \"0\" is not a whole number from 1"},
		{"connections: 2", "tls: off", ":14: transports.grid.tls: is only for smtp"},
		{"<no-reply@example.com>", "no-reply", ":17: senders.default.from:"},
		{"from: 하루", "form: 하루", ":16: senders.default.from: missing"},
		{"transport: relay", "transport: relai", ":18: senders.default.transport: there is no transport \"relai\"; did you mean relay?"},
		{"rate: 50/s", "rate: 0/s", ":19: senders.default.rate:"},
		{"rate: 50/s", `rate: ""`, ":19: senders.default.rate:"},
		{"daily_limit: 5000", "daily_limit: 0", ":20: senders.default.daily_limit: 0 would let no mail leave"},
		{"daily_limit: 5000", "daily_limit:", ":20: senders.default.daily_limit: has no value"},
		{"daily_limit: 5000", "daily_limit: 5,000", "write digits only"},
		{"daily_limit: 5000", "dailyLimit: 5000", "did you mean daily_limit?"},
		{"concurrency: 4", "concurrency: 0", ":21: senders.default.concurrency: 0 would"},
		{"concurrency: 4", "rate: 4/s", ":21: not valid YAML"},
		{"OFFICE", "ofice", ":23: senders.news.calendar:"},
		{`"(광고) "`, "[AD]", ":26: senders.news.subject_prefix: needs one value"},
		{"09:00-18:00", "18:00-09:00", ":33: calendars.office.hours: \"18:00-09:00\" never opens"},
		{"2027-08-02", "2027-02-30", ":34: calendars.office.closed:"},
		{"${SLACK_WEBHOOK}", "hooks/s3cret", ":37: alerts.slack_webhook: is not a web address"},
		{"[ops@example.com]", "[ops]", ":38: alerts.email[0]:"},
		{"  default: &shop", "  shop: &shop", ":36: alerts.sender: alert mail needs a sender"},
		{"alerts:", "---\nalerts:", ":37: a second YAML document"},
		{"하루", "\xc7\xcf\xb7\xe7", "is not UTF-8"},
		{"# Every", "#" + strings.Repeat("x", 1<<20), "over the limit"},
	} {
		_, err := config.LoadFile(folderWith(t, "haru.yaml", strings.Replace(good, tc.old, tc.new, 1)))
		if err == nil || !strings.Contains(err.Error(), tc.want) || !strings.Contains(err.Error(), "haru.yaml") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%.40s:\ngot  %v\nwant %s", tc.new, err, tc.want)
		}
	}
}

func TestTheFileIsOptionalButTheFolderIsNot(t *testing.T) {
	for _, dir := range []string{t.TempDir(), folderWith(t, "haru.yaml", "# nothing yet\n")} {
		file, err := config.LoadFile(dir)
		if err != nil || len(file.Mail.Senders) != 0 || file.Mail.Zone.String() != "Asia/Seoul" {
			t.Errorf("got %+v, %v", file, err)
		}
	}
	for want, dir := range map[string]string{"HARU_CONFIG_DIR": "testdata/nowhere", "rename it": folderWith(t, "haru.yml", "")} {
		if _, err := config.LoadFile(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCalendarsLoadWithoutThePasswords(t *testing.T) {
	calendars, zone, err := config.LoadCalendars("testdata")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := calendars.Lookup("office"); err != nil || zone.String() != "Asia/Tokyo" {
		t.Errorf("zone %s, %v", zone, err)
	}
}

func TestFingerprintFollowsLimitsAndCalendarsButNotSecrets(t *testing.T) {
	source := sample(t)
	before := load(t, source).Mail.Fingerprint
	for old, changed := range map[string]string{"5000": "5001", "reserve: 2000": "reserve: 1", "50/s": "50/m", "08-02": "08-03", "Tokyo": "Seoul"} {
		if load(t, strings.Replace(source, old, changed, 1)).Mail.Fingerprint == before {
			t.Errorf("%s left it the same", changed)
		}
	}
	t.Setenv("SMTP_PASSWORD", "other")
	equal(t, load(t, source).Mail.Fingerprint, before)
}

func TestAnyLoginSurvivesInTheSMTPURL(t *testing.T) {
	dir := folderWith(t, "haru.yaml", "transports:\n  relay:\n    smtp: smtps://${LOGIN}:${PASSWORD}@${HOST}\n")
	t.Setenv("HOST", "mail.example.com:465")
	text := rapid.StringOf(rapid.RuneFrom([]rune(`aZ9 :/?#[]@!$&'()*+,;=%{}"\하`)))
	rapid.Check(t, func(rt *rapid.T) {
		login, password := text.Draw(rt, "login"), text.Draw(rt, "password")
		t.Setenv("LOGIN", login)
		t.Setenv("PASSWORD", password)
		file, err := config.LoadFile(dir)
		if err != nil {
			rt.Fatal(err)
		}
		u, _ := url.Parse(file.Transports["relay"].SMTP.URL)
		if got, _ := u.User.Password(); got != password || u.User.Username() != login || u.Host != "mail.example.com:465" {
			rt.Fatalf("got %s", u)
		}
	})
}

func TestADamagedFileIsRefusedByNameOrStaysConsistent(t *testing.T) {
	good, dir := sample(t), t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		at := rapid.IntRange(0, len(good)-8).Draw(rt, "at")
		damage := rapid.StringOfN(rapid.RuneFrom([]rune(" \t\n:-[]{},&*!|>'\"#?%<0a")), 0, 4, -1).Draw(rt, "damage")
		source := good[:at] + damage + good[at+rapid.IntRange(0, 8).Draw(rt, "cut"):]
		if err := os.WriteFile(filepath.Join(dir, "haru.yaml"), []byte(source), 0o600); err != nil {
			rt.Fatal(err)
		}
		file, err := config.LoadFile(dir)
		if err != nil && (!strings.HasPrefix(err.Error(), dir) || strings.Contains(err.Error(), "s3cret")) {
			rt.Fatal(err)
		}
		for name, sender := range file.Mail.Senders {
			if file.Mail.Transports[sender.Transport].Connections < 1 || sender.From.Address == "" {
				rt.Fatalf("%s: %+v", name, sender)
			}
		}
	})
}

func TestACalendarWithoutAZoneTakesItsCountrysOrTheFiles(t *testing.T) {
	file := load(t, `
timezone: Europe/Berlin
calendars:
  plain: {hours: "09:00-18:00"}
  korean: {country: KR}
  named: {timezone: Asia/Tokyo}
`)
	for name, want := range map[string]string{"plain": "Europe/Berlin", "korean": "Asia/Seoul", "named": "Asia/Tokyo"} {
		calendar, err := file.Mail.Calendars.Lookup(name)
		equal(t, err, nil)
		equal(t, calendar.Zone().String(), want)
	}
}
