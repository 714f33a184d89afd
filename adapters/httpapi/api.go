// Package httpapi serves the mail API under /api/v1/, and the routes of the public listener.
package httpapi

import (
	_ "embed"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/haru/haru/adapters/auth"
	"github.com/haru/haru/adapters/sendgrid"
	"github.com/haru/haru/tasks/email"
)

//go:embed openapi.yaml
var openAPI string

// Deps is what the routes call.
type Deps struct {
	Acceptor *email.Acceptor
	Desk     email.Desk
	Feedback email.Feedback
	// Webhooks are the SendGrid transports that have a webhook key, by name.
	Webhooks map[string]*sendgrid.Webhook
	Tokens   auth.Tokens
	Log      *slog.Logger
}

// API is the handler for /api/v1/. It sees whole paths and checks tokens itself.
type API struct {
	Deps
	mux     *http.ServeMux
	reading *semaphore.Weighted
}

type route struct {
	method, path string
	allows       func(*http.Request) bool
	// handle returns the error to answer with, if it has not answered.
	handle func(w http.ResponseWriter, r *http.Request) error
}

func (a *API) routes() []route {
	send, admin := a.Tokens.AllowsSend, a.Tokens.AllowsAdmin
	return []route{
		{http.MethodPost, "/api/v1/emails", send, a.send},
		{http.MethodGet, "/api/v1/emails/{id}", send, a.status},
		{http.MethodDelete, "/api/v1/emails/{id}", send, a.cancel},
		{http.MethodPost, "/api/v1/inbound", a.Tokens.AllowsSendOrBasic, a.inbound},
		{http.MethodGet, "/api/v1/openapi.yaml", send, describe},
		{http.MethodPut, "/api/v1/calendars/{calendar}/days/{date}", admin, a.setDay},
		{http.MethodDelete, "/api/v1/calendars/{calendar}/days/{date}", admin, a.resetDay},
		{http.MethodPut, "/api/v1/senders/{sender}/pause", admin, a.pause},
		{http.MethodDelete, "/api/v1/senders/{sender}/pause", admin, a.resume},
		{http.MethodGet, "/api/v1/suppressions", admin, a.suppressions},
		{http.MethodPost, "/api/v1/suppressions", admin, a.suppress},
		{http.MethodDelete, "/api/v1/suppressions/{address}", admin, a.unsuppress},
	}
}

// New returns the API.
func New(deps Deps) *API {
	a := &API{Deps: deps, mux: http.NewServeMux(), reading: semaphore.NewWeighted(readBudget)}
	byPath := map[string][]route{"/": nil}
	for _, r := range a.routes() {
		byPath[r.path] = append(byPath[r.path], r)
	}
	for path, routes := range byPath {
		a.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if err := a.dispatch(w, r, routes); err != nil {
				a.fail(w, r, err)
			}
		})
	}
	return a
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mux.ServeHTTP(w, r)
}

func (a *API) dispatch(w http.ResponseWriter, r *http.Request, routes []route) error {
	i := slices.IndexFunc(routes, func(candidate route) bool { return candidate.method == r.Method })
	switch {
	case i >= 0 && routes[i].allows(r):
		return routes[i].handle(w, r)
	case !a.Tokens.AllowsSend(r):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return problem{http.StatusUnauthorized, "send HARU_SEND_TOKEN or HARU_ADMIN_TOKEN as Authorization: Bearer TOKEN"}
	case i >= 0:
		return problem{http.StatusForbidden, "this route needs HARU_ADMIN_TOKEN"}
	case routes == nil:
		return problem{http.StatusNotFound, "no such route; see /api/v1/openapi.yaml"}
	}
	methods := make([]string, len(routes))
	for n, candidate := range routes {
		methods[n] = candidate.method
	}
	w.Header().Set("Allow", strings.Join(methods, ", "))
	return problem{http.StatusMethodNotAllowed, "this route takes " + strings.Join(methods, " or ")}
}

func describe(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = io.WriteString(w, openAPI)
	return nil
}
