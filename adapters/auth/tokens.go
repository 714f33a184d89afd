// Package auth decides what the token on a request allows.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// Tokens are the two secrets of a deployment. An empty one matches nothing.
type Tokens struct {
	// Admin opens everything.
	Admin string
	// Send opens only the mail API.
	Send string
}

// AllowsAdmin reports whether the Authorization header holds the admin token, after "Bearer" or bare.
func (t Tokens) AllowsAdmin(r *http.Request) bool {
	return t.IsAdmin(bearer(r))
}

// AllowsSend reports whether the Authorization header holds either token, after "Bearer" or bare.
func (t Tokens) AllowsSend(r *http.Request) bool {
	return t.isEither(bearer(r))
}

// AllowsSendOrBasic is AllowsSend that also takes the token as a basic-auth
// password, for callers that can be given only a URL.
func (t Tokens) AllowsSendOrBasic(r *http.Request) bool {
	if _, password, ok := r.BasicAuth(); ok {
		return t.isEither(password)
	}
	return t.AllowsSend(r)
}

// IsAdmin reports whether given, as typed into a sign-in form, is the admin token.
func (t Tokens) IsAdmin(given string) bool {
	return matches(t.Admin, given)
}

func (t Tokens) isEither(given string) bool {
	return matches(t.Send, given) || matches(t.Admin, given)
}

// matches compares digests, so that the time taken does not tell the token's length either.
// It trims the token because one read from a secret file often ends in a newline, which no header can carry.
func matches(token, given string) bool {
	token = strings.TrimSpace(token)
	want, got := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(given))
	return token != "" && subtle.ConstantTimeCompare(want[:], got[:]) == 1
}

func bearer(r *http.Request) string {
	header := r.Header.Get("Authorization")
	if scheme, token, found := strings.Cut(header, " "); found && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return header
}
