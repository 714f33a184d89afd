package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a small container has no zone files
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/haru/haru/domain"
)

// The parsers of values that may be secret do not quote them.

func parseText(text string) (string, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("has a line break or another control character; remove it")
	}
	return norm.NFC.String(text), nil // macOS can paste Hangul as separate letters
}

func parseFilledText(text string) (string, error) {
	if text == "" {
		return "", errors.New("is empty; give it a value")
	}
	return parseText(text)
}

// parseCount stops at a billion, which PostgreSQL's integer holds.
func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil || n < 0 || n > 1e9 {
		return 0, fmt.Errorf("%q is not a whole number up to a billion; write digits only, as in 5000", text)
	}
	return n, nil
}

func parseLimit(text string) (int, error) {
	n, err := parseCount(text)
	if err == nil && n == 0 {
		return 0, errors.New("0 would let no mail leave; write 1 or more, or remove the line for no limit")
	}
	return n, err
}

func parseConnections(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > 1000 {
		return 0, fmt.Errorf("%q is not a whole number from 1 to 1000", text)
	}
	return n, nil
}

func parseRate(text string) (domain.Rate, error) {
	rate, err := domain.ParseRate(text)
	if err == nil && rate.IsZero() {
		return rate, errors.New("is empty; write a rate such as 50/s, or remove the line for no limit")
	}
	return rate, err
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a duration above zero; write it with a unit, as in 30s or 2m", text)
	}
	return d, nil
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" { // Local would let pods disagree
		return nil, fmt.Errorf("%q is not a time zone; use an IANA name such as Asia/Seoul", name)
	}
	return zone, nil
}

// parseWebURL takes an empty value too, so that a variable can turn a feature off.
func parseWebURL(text string) (string, error) {
	u, err := url.Parse(text)
	if text != "" && (err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Hostname() == "") {
		return "", errors.New("is not a web address; begin with https://")
	}
	return text, nil
}

func parseBaseURL(text string) (string, error) {
	if strings.ContainsAny(text, "?#@ ") {
		return "", errors.New("paths are added to this address, so it can have no login, query, fragment or space")
	}
	return parseWebURL(strings.TrimRight(text, "/"))
}

func parseSMTPURL(raw string) (string, error) {
	text, err := expandURL(raw)
	if err != nil {
		return "", err
	}
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "smtp" && u.Scheme != "smtps") || u.Hostname() == "" ||
		strings.Trim(u.Path, "/") != "" || strings.ContainsAny(text, "?#") {
		return "", errors.New("write smtp://user:${SMTP_PASSWORD}@host:587, or smtps:// for implicit TLS, with nothing after the port; " +
			"a password written out must be percent-encoded")
	}
	return text, nil
}

func oneOf(what string, known ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !slices.Contains(known, text) {
			return "", fmt.Errorf("there is no %s %q; %s", what, text, suggest(text, known))
		}
		return text, nil
	}
}
