package email

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"strconv"
	"strings"
)

// UnsubscribePath is where the public listener takes a token from Signer.
const UnsubscribePath = "/unsubscribe/"

// Each purpose has its own tokens: a Message-ID, which replies quote, must not unsubscribe anyone.
const (
	forReference   = "reference:"
	forUnsubscribe = "unsubscribe:"
)

var lowerBase32 = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Signer is the secret that makes tokens for mail IDs unforgeable.
type Signer []byte

func (s Signer) sign(purpose string, id int64) string {
	number := strconv.FormatInt(id, 10)
	mac := hmac.New(sha256.New, s)
	mac.Write([]byte(purpose + number))
	return number + "." + lowerBase32.EncodeToString(mac.Sum(nil)[:10])
}

func (s Signer) verify(purpose, token string) (id int64, ok bool) {
	number, _, _ := strings.Cut(token, ".")
	id, err := strconv.ParseInt(number, 10, 64)
	return id, err == nil && hmac.Equal([]byte(s.sign(purpose, id)), []byte(strings.ToLower(token)))
}

// Installation names the record that the secret belongs to, without revealing it.
func (s Signer) Installation() string {
	return s.sign("installation:", 0)
}
