package dashboard_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/adapters/auth"
	"github.com/haru/haru/adapters/dashboard"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/tasks/email"
)

// replica asks a new dashboard, which shares nothing with any other but the token.
type replica func(token string, at time.Time, method, target, body string, header http.Header) *httptest.ResponseRecorder

func replicas(t *testing.T) replica {
	t.Parallel()
	client, _ := testenv.Redis(t)
	return func(token string, at time.Time, method, target, body string, header http.Header) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", formType)
		maps.Copy(request.Header, header)
		dashboard.New(dashboard.Deps{
			Desk: email.Desk{Settings: email.Settings{Zone: seoul}}, Redis: client, Tokens: auth.Tokens{Admin: token, Send: "send"},
			Now: func() time.Time { return at }, Log: testenv.Logger(t),
		}).ServeHTTP(answer, request)
		return answer
	}
}

var noon = time.Date(2027, 1, 8, 12, 0, 0, 0, seoul)

func TestWhoIsLetIn(t *testing.T) {
	ask := replicas(t)
	cookie := ask("root", noon, "POST", "/sign-in", "token=root", nil).Result().Cookies()[0]
	equal(t, "HttpOnly, SameSite and not Secure", cookie.HttpOnly && cookie.SameSite == http.SameSiteLaxMode && !cookie.Secure, true)
	behindTLS := ask("root", noon, "POST", "/sign-in", "token=root", http.Header{"X-Forwarded-Proto": {"https"}})
	equal(t, "Secure behind TLS", behindTLS.Result().Cookies()[0].Secure, true)

	session := func(value string) http.Header { return http.Header{"Cookie": {cookie.Name + "=" + value}} }
	_, linkPass, _ := strings.Cut(dashboard.SignInLink("", "root", noon), "pass=")
	for name, tc := range map[string]struct {
		token  string
		after  time.Duration
		header http.Header
		want   int
	}{
		"a session":                 {"root", 0, session(cookie.Value), 200},
		"a session's last second":   {"root", 12*time.Hour - time.Second, session(cookie.Value), 200},
		"a session that has ended":  {"root", 12 * time.Hour, session(cookie.Value), 401},
		"a changed token":           {"other", 0, session(cookie.Value), 401},
		"a changed expiry":          {"root", 0, session("9" + cookie.Value), 401},
		"a link's pass as a cookie": {"root", 0, session(linkPass), 401},
		"the bearer token":          {"root", 0, http.Header{"Authorization": {"Bearer root"}}, 200},
		"the send token":            {"root", 0, http.Header{"Authorization": {"Bearer send"}}, 401},
		"nothing":                   {"root", 0, nil, 401},
		"a browser with nothing":    {"root", 0, http.Header{"Accept": {"text/html"}}, 303},
	} {
		equal(t, name, ask(tc.token, noon.Add(tc.after), "GET", "/queues/api/queues", "", tc.header).Code, tc.want)
	}
	for _, route := range []string{"GET /", "GET /mail/1/preview", "GET /queues/", "POST /schedules/purge/run", "POST /mail/cancel"} {
		method, path, _ := strings.Cut(route, " ")
		equal(t, route, ask("root", noon, method, path, "", nil).Code, 401)
		fromElsewhere := session(cookie.Value)
		fromElsewhere.Set("Sec-Fetch-Site", "cross-site")
		equal(t, path+" from another site", ask("root", noon, "POST", path, "", fromElsewhere).Code, 403)
	}
}

func TestASignInLinkLastsAnHourAndHidesTheToken(t *testing.T) {
	ask := replicas(t)
	link := dashboard.SignInLink("http://127.0.0.1:8080/", adminToken, noon)
	equal(t, "the link holds the token", strings.Contains(link, adminToken), false)
	equal(t, "its last second", ask(adminToken, noon.Add(time.Hour-time.Second), "GET", link, "", nil).Code, 303)
	equal(t, "after an hour", ask(adminToken, noon.Add(time.Hour), "GET", link, "", nil).Code, 401)
	equal(t, "under another token", ask("other", noon, "GET", link, "", nil).Code, 401)
}

func TestWithoutATokenItIsClosedAndSaysSo(t *testing.T) {
	ask := replicas(t)
	for _, answer := range []*httptest.ResponseRecorder{
		ask("", noon, "GET", "/", "", nil),
		ask("", noon, "POST", "/sign-in", "token=", nil),
		ask("", noon, "GET", dashboard.SignInLink("", "", noon), "", nil),
	} {
		equal(t, "status", answer.Code, 401)
		equal(t, "it says why", strings.Contains(answer.Body.String(), "dashboard is closed"), true)
	}
}

func TestSigningInNeverLeadsToAnotherSite(t *testing.T) {
	ask := replicas(t)
	for next, want := range map[string]string{
		"/mail?status=failed": "/mail?status=failed", "": "/", "https://example.com": "/",
		"//example.com": "/", `/\example.com`: "/", "/\t/example.com": "/", `/a/../\example.com`: "/",
	} {
		equal(t, next, ask("root", noon, "POST", "/sign-in", "token=root&next="+url.QueryEscape(next), nil).Header().Get("Location"), want)
	}
}
