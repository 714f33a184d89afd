package email

import (
	"errors"
	"net/mail"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// The errors do not repeat the address, since they may reach a log.
var (
	errNoAddress  = errors.New("the address is empty")
	errBadAddress = errors.New("not a mail address; write one address as name@example.com or Name <name@example.com>")
	errBadDomain  = errors.New("the part after the @ is not a domain such as example.com")
	errLongParts  = errors.New("the address or its name is longer than mail allows")
)

// ParseAddress reads one address, with or without a display name. The result is
// safe in an SMTP command as it is: it needs no quoting, and its domain is ASCII.
func ParseAddress(text string) (mail.Address, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return mail.Address{}, errNoAddress
	}
	if len(text) > 1000 {
		return mail.Address{}, errLongParts
	}
	parsed, err := mail.ParseAddress(text)
	if err != nil || !isPlainText(parsed.Name) {
		return mail.Address{}, errBadAddress
	}
	at := strings.LastIndexByte(parsed.Address, '@')
	local, host := parsed.Address[:at], parsed.Address[at+1:]
	if !needsNoQuotes(local) {
		return mail.Address{}, errBadAddress
	}
	if !isHostName(host) {
		if host, err = idna.Lookup.ToASCII(host); err != nil || !isHostName(host) {
			return mail.Address{}, errBadDomain
		}
		parsed.Address = local + "@" + host
	}
	if len(local) > 64 || len(parsed.Address) > 254 || len(parsed.Name) > maxNameBytes {
		return mail.Address{}, errLongParts
	}
	return *parsed, nil
}

// needsNoQuotes excludes the local parts that were written in quotes and would need them again.
func needsNoQuotes(local string) bool {
	needsQuotes := func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r) || r == utf8.RuneError || strings.ContainsRune(`"(),:;<>@[\]`, r)
	}
	return local != "" && local[0] != '.' && local[len(local)-1] != '.' &&
		!strings.Contains(local, "..") && !strings.ContainsFunc(local, needsQuotes)
}

func isHostName(host string) bool {
	foreign := func(r rune) bool {
		return r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	for label := range strings.SplitSeq(host, ".") {
		if label == "" || len(label) > 63 || label[0] == '-' || label[len(label)-1] == '-' || strings.ContainsFunc(label, foreign) {
			return false
		}
	}
	// A name without a dot is nearly always a typing mistake.
	return strings.Contains(host, ".") || strings.EqualFold(host, "localhost")
}
