package app

import (
	"fmt"
	"net/mail"
	"os"
	"time"

	"github.com/haru/haru/adapters/config"
	"github.com/haru/haru/adapters/sendgrid"
	"github.com/haru/haru/adapters/slack"
	"github.com/haru/haru/adapters/smtp"
	"github.com/haru/haru/adapters/templates"
	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/alerts/bymail"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/schedules"
	"github.com/haru/haru/tasks/scheduling"
)

// Settings is everything in the settings folder, checked. Loading it needs no server.
type Settings struct {
	File       config.File
	Templates  *templates.Set
	Transports map[string]email.Transport

	webhooks map[string]*sendgrid.Webhook
	catalog  *scheduling.Catalog
}

// LoadSettings reads haru.yaml, the templates and the schedules.
func LoadSettings(dir string) (s Settings, err error) {
	if s.File, err = config.LoadFile(dir); err != nil {
		return s, err
	}
	if s.Templates, err = templates.Load(dir); err != nil {
		return s, err
	}
	if s.catalog, err = scheduling.LoadCatalog(schedules.All(), os.DirFS(dir), s.timetables()); err != nil {
		return s, err
	}
	s.Transports, s.webhooks = map[string]email.Transport{}, map[string]*sendgrid.Webhook{}
	for name, transport := range s.File.Transports {
		if err := s.addTransport(name, transport); err != nil {
			return s, fmt.Errorf("haru.yaml: transports.%s: %w", name, err)
		}
	}
	return s, nil
}

func (s *Settings) addTransport(name string, transport config.Transport) (err error) {
	if transport.SMTP != nil {
		s.Transports[name], err = smtp.New(*transport.SMTP)
		return err
	}
	grid := transport.SendGrid
	if grid.WebhookKey != "" {
		if s.webhooks[name], err = sendgrid.NewWebhook(grid.WebhookKey); err != nil {
			return err
		}
	}
	s.Transports[name], err = sendgrid.New(sendgrid.Options{APIKey: grid.APIKey, BaseURL: grid.BaseURL})
	return err
}

func (s *Settings) timetables() scheduling.Timetables {
	return scheduling.Timetables{Zone: s.File.Mail.Zone, Calendars: s.File.Mail.Calendars}
}

func (s *Settings) alertChannels(now func() time.Time) ([]alerts.Channel, error) {
	var recipients []mail.Address
	for _, address := range s.File.Alerts.Email {
		recipients = append(recipients, mail.Address{Address: address})
	}
	sender := s.File.Mail.Senders[s.File.Alerts.Sender]
	channels := bymail.Channels(s.Transports[sender.Transport], sender.From, recipients, now)
	if url := s.File.Alerts.SlackWebhook; url != "" {
		webhook, err := slack.NewWebhook(url)
		if err != nil {
			return nil, fmt.Errorf("haru.yaml: alerts.slack_webhook: %w", err)
		}
		channels = append(channels, webhook)
	}
	return channels, nil
}
