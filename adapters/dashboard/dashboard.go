// Package dashboard serves the operator's pages: server-rendered, embedded, and behind the admin token.
package dashboard

import (
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/adapters/auth"
	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

//go:embed pages static
var files embed.FS

// actor is who the dashboard's changes are recorded under: there is one token, so there are no user names.
const actor = "dashboard"

const (
	maxFormBytes = 256 << 10

	pagePolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Deps is what the dashboard is built from.
type Deps struct {
	Desk      email.Desk
	Schedules *scheduling.Service
	Alerts    *alerts.Service
	// Redis is for asynqmon. It stays the caller's to close.
	Redis  redis.UniversalClient
	Tokens auth.Tokens
	Now    func() time.Time
	Log    *slog.Logger
}

type dashboard struct {
	Deps
	clock clock
	pages map[string]*template.Template
}

// A handler's error becomes a page that explains it.
type handler func(http.ResponseWriter, *http.Request) error

// New returns the handler to mount at /.
func New(deps Deps) http.Handler {
	d := &dashboard{Deps: deps, clock: clock{deps.Now, deps.Desk.Settings.Zone}}
	d.pages = parsePages(d.clock)

	mux := http.NewServeMux()
	for pattern, h := range map[string]handler{
		"GET /{$}":             d.overview,
		"GET /senders":         d.senders,
		"POST /senders/pause":  d.pauseSender,
		"POST /senders/resume": d.resumeSender,

		"GET /schedules":                 d.schedules,
		"GET /schedules/{id}":            d.schedule,
		"GET /schedules/{id}/edit":       d.editSchedule,
		"POST /schedules/{id}/edit":      d.saveSchedule,
		"GET /schedules/{id}/next-times": d.nextTimes,
		"POST /schedules/{id}/run":       d.startRun(false),
		"POST /schedules/{id}/dry-run":   d.startRun(true),
		"POST /schedules/{id}/stop":      d.stopRun,
		"GET /runs":                      d.runs,
		"GET /runs/{id}":                 d.run,
		"GET /audit":                     d.audit,

		"GET /mail":                d.mailList,
		"POST /mail/{change}":      d.changeMatchingMail,
		"GET /mail/{id}":           d.mailStory,
		"GET /mail/{id}/preview":   d.mailPreview,
		"POST /mail/{id}/{change}": d.changeOneMail,

		"GET /suppressions":         d.suppressions,
		"POST /suppressions":        d.suppress,
		"POST /suppressions/remove": d.unsuppress,
		"GET /calendars":            d.calendar,
		"POST /calendars/day":       d.changeDay,
	} {
		mux.Handle(pattern, d.guard(d.serve(h)))
	}
	mux.Handle(queuesPath+"/", d.guard(newQueues(deps.Redis)))
	mux.Handle("GET /sign-in", d.serve(d.signInPage))
	mux.Handle("POST /sign-in", d.serve(d.signIn))
	mux.Handle("POST /sign-out", d.serve(d.signOut))
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	return withHeaders(http.NewCrossOriginProtection().Handler(mux))
}

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		// Not no-referrer: that blanks the Origin header, which the CSRF check needs over plain HTTP.
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		next.ServeHTTP(w, r)
	})
}
