package config

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/haru/haru/adapters/smtp"
	"github.com/haru/haru/tasks/email"
)

const defaultConnections = 8

// Transport says how to reach a provider. Exactly one field is set. Its limits are in email.Settings.
type Transport struct {
	SMTP     *smtp.Options
	SendGrid *SendGrid
}

// SendGrid is an account of that service.
type SendGrid struct {
	APIKey string
	// BaseURL has no trailing slash.
	BaseURL    string
	WebhookKey string
}

func readTransport(s setting, dir string) (Transport, email.TransportLimits) {
	s.allow("smtp", "ca_file", "tls", "timeout", "sendgrid", "connections", "rate", "daily_limit", "reserve")
	var transport Transport
	switch isSMTP := s.get("smtp").present; {
	case isSMTP == s.get("sendgrid").present:
		s.fail("needs exactly one of smtp and sendgrid, as in `smtp: smtp://mail.example.com:587`")
	case isSMTP:
		transport.SMTP = readSMTP(s, dir)
	default:
		transport.SendGrid = readSendGrid(s)
	}
	return transport, readTransportLimits(s)
}

func readSMTP(s setting, dir string) *smtp.Options {
	return &smtp.Options{
		URL:     rawValue(s.get("smtp"), parseSMTPURL),
		TLS:     smtp.TLSPolicy(value(s.get("tls"), oneOf("policy", "required", "optional", "off"))),
		Timeout: value(s.get("timeout"), parseDuration),
		CAFile: value(s.get("ca_file"), func(path string) (string, error) {
			if path == "" {
				return "", nil
			}
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			_, err := os.Stat(path)
			return path, err
		}),
	}
}

func readSendGrid(transport setting) *SendGrid {
	for _, key := range []string{"ca_file", "tls", "timeout"} {
		if misplaced := transport.get(key); misplaced.present {
			misplaced.fail("is only for smtp; remove it")
		}
	}
	s := transport.get("sendgrid")
	s.allow("api_key", "base_url", "webhook_key")
	return &SendGrid{
		APIKey:     value(s.get("api_key").require(`api_key: "${SENDGRID_API_KEY}"`), parseFilledText),
		BaseURL:    cmp.Or(value(s.get("base_url"), parseBaseURL), "https://api.sendgrid.com"),
		WebhookKey: value(s.get("webhook_key"), func(key string) (string, error) { return key, nil }), // PEM has line breaks
	}
}

func readTransportLimits(s setting) email.TransportLimits {
	limits := email.TransportLimits{
		Connections: cmp.Or(value(s.get("connections"), parseConnections), defaultConnections),
		Rate:        value(s.get("rate"), parseRate),
		DailyLimit:  value(s.get("daily_limit"), parseLimit),
		Reserve:     value(s.get("reserve"), parseCount),
	}
	if limits.Reserve > limits.DailyLimit {
		s.get("reserve").fail("is a part of daily_limit; set a daily_limit of at least %d, or lower the reserve", limits.Reserve)
	}
	return limits
}
