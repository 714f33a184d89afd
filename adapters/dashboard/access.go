package dashboard

import (
	"net/http"
	"net/url"
	"strings"
)

const sessionCookie = "haru_session"

type signInView struct {
	Closed        bool
	Next, Problem string
}

// closed matters to passes too: anyone could sign one with an empty key.
func (d *dashboard) closed() bool { return strings.TrimSpace(d.Tokens.Admin) == "" }

func (d *dashboard) admits(p pass, given string) bool {
	return !d.closed() && p.admits(given, d.Tokens.Admin, d.Now())
}

func (d *dashboard) signedIn(r *http.Request) bool {
	cookie, err := r.Cookie(sessionCookie)
	return d.Tokens.AllowsAdmin(r) || err == nil && d.admits(sessionPass(), cookie.Value)
}

func (d *dashboard) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case d.signedIn(r):
			next.ServeHTTP(w, r)
		case strings.Contains(r.Header.Get("Accept"), "text/html"):
			back := "/"
			if r.Method == http.MethodGet {
				back = r.URL.RequestURI()
			}
			http.Redirect(w, r, link("/sign-in", "next", back), http.StatusSeeOther)
		case d.closed():
			http.Error(w, "the dashboard is closed: set HARU_ADMIN_TOKEN on the scheduler", http.StatusUnauthorized)
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "sign in at /sign-in, or send HARU_ADMIN_TOKEN as a bearer token", http.StatusUnauthorized)
		}
	})
}

func (d *dashboard) signInPage(w http.ResponseWriter, r *http.Request) error {
	switch given := r.FormValue("pass"); {
	case given == "":
		return d.askForToken(w, r, http.StatusOK, "")
	case d.admits(linkPass(), given):
		return d.startSession(w, r)
	}
	return d.askForToken(w, r, http.StatusUnauthorized, "That link has expired or was made for another token.")
}

func (d *dashboard) signIn(w http.ResponseWriter, r *http.Request) error {
	if !d.Tokens.IsAdmin(strings.TrimSpace(r.PostFormValue("token"))) {
		return d.askForToken(w, r, http.StatusUnauthorized, "That is not the admin token.")
	}
	return d.startSession(w, r)
}

func (d *dashboard) askForToken(w http.ResponseWriter, r *http.Request, status int, problem string) error {
	return d.render(w, r, page{Name: "sign-in", Title: "Sign in", Status: status, Bare: true},
		signInView{Closed: d.closed(), Next: localPath(r.FormValue("next")), Problem: problem})
}

func (d *dashboard) startSession(w http.ResponseWriter, r *http.Request) error {
	session := sessionPass()
	setCookie(w, r, sessionCookie, session.issue(d.Tokens.Admin, d.Now()), int(session.life.Seconds()))
	http.Redirect(w, r, localPath(r.FormValue("next")), http.StatusSeeOther)
	return nil
}

func (d *dashboard) signOut(w http.ResponseWriter, r *http.Request) error {
	setCookie(w, r, sessionCookie, "", -1)
	http.Redirect(w, r, "/sign-in", http.StatusSeeOther)
	return nil
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, seconds int) {
	// Believing these headers can only make the cookie stricter.
	secure := r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") ||
		strings.HasPrefix(r.Header.Get("Origin"), "https:")
	// Lax lets a link in an alert open a page; no GET changes anything.
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: secure,
	})
}

// localPath returns target if it stays on this site, and else the overview. Browsers read a backslash as a slash.
func localPath(target string) string {
	_, err := url.Parse(target)
	if err != nil || !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") || strings.Contains(target, `\`) {
		return "/"
	}
	return target
}
