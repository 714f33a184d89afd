package dashboard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"
)

// A pass is an expiry time signed with the admin token. It needs no storage, so it
// works on every replica, and it dies when the token is changed.
type pass struct {
	// purpose keeps a link from serving as a session, and a session as a link.
	purpose string
	life    time.Duration
}

func linkPass() pass    { return pass{"haru dashboard link", time.Hour} }
func sessionPass() pass { return pass{"haru dashboard session", 12 * time.Hour} }

// SignInLink returns an address that signs its visitor in during the next hour. It does not hold the token.
func SignInLink(baseURL, adminToken string, now time.Time) string {
	return strings.TrimRight(baseURL, "/") + "/sign-in?pass=" + linkPass().issue(adminToken, now)
}

func (p pass) issue(token string, now time.Time) string {
	return p.sign(token, strconv.FormatInt(now.Add(p.life).Unix(), 10))
}

func (p pass) admits(given, token string, now time.Time) bool {
	expiry, _, _ := strings.Cut(given, ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	return err == nil && now.Unix() < seconds && hmac.Equal([]byte(given), []byte(p.sign(token, expiry)))
}

func (p pass) sign(token, expiry string) string {
	mac := hmac.New(sha256.New, []byte(strings.TrimSpace(token)))
	mac.Write([]byte(p.purpose + "\x00" + expiry))
	return expiry + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
