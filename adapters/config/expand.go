package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
)

var reference = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_]\w*\})?`)

// expand replaces each ${NAME} by the variable, passed through escape. $${ stands for ${, and any other $ for itself.
func expand(text string, escape func(string) string) (string, error) {
	var err error
	expanded := reference.ReplaceAllStringFunc(text, func(match string) string {
		switch match {
		case "$${":
			return "${"
		case "${":
			err = cmp.Or(err, errors.New("has a ${ that names no variable; write ${NAME}, or $${ for the characters themselves"))
			return ""
		}
		name := match[2 : len(match)-1]
		found, ok := os.LookupEnv(name)
		if !ok {
			err = cmp.Or(err, fmt.Errorf("the environment variable %s is not set; set it, or write the value here", name))
		}
		return escape(strings.TrimRight(found, "\r\n"))
	})
	return expanded, err
}

func keep(text string) string { return text }

// expandURL percent-encodes the variables that stand in the user name or password.
func expandURL(text string) (string, error) {
	start, end := strings.Index(text, "://"), strings.LastIndex(text, "@")
	if start < 0 || end < start {
		return expand(text, keep)
	}
	scheme, schemeErr := expand(text[:start], keep)
	login, loginErr := expand(text[start:end], func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") })
	host, hostErr := expand(text[end:], keep)
	return scheme + login + host, cmp.Or(schemeErr, loginErr, hostErr)
}
