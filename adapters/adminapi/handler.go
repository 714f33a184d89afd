// Package adminapi serves schedules and their history in the form of Fess's
// Scheduler and JobLog APIs, so that Fess's clients work unchanged.
package adminapi

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"path"

	"github.com/haru/haru/adapters/auth"
	"github.com/haru/haru/tasks/scheduling"
)

type api struct {
	service *scheduling.Service
	tokens  auth.Tokens
	ready   func(context.Context) error
	log     *slog.Logger
}

// route answers a request that has shown the admin token.
type route func(r *http.Request) (response, error)

// New returns the handler for /api/admin/ and /api/v2/; it sees whole paths and
// checks tokens itself. ready returns nil while this replica can serve.
func New(service *scheduling.Service, tokens auth.Tokens, ready func(context.Context) error, log *slog.Logger) http.Handler {
	a := &api{service: service, tokens: tokens, ready: ready, log: log}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v2/health", a.health)
	for pattern, handle := range map[string]route{
		"POST /api/admin/scheduler/setting":        a.createSetting,
		"PUT /api/admin/scheduler/setting":         a.updateSetting,
		"GET /api/admin/scheduler/setting/{id}":    byID(a.getSetting),
		"DELETE /api/admin/scheduler/setting/{id}": byID(a.deleteSetting),
		"PUT /api/admin/scheduler/{id}/start":      byID(a.start),
		"PUT /api/admin/scheduler/{id}/stop":       byID(a.stop),
		"GET /api/admin/joblog/log/{id}":           byID(a.getLog),
		"DELETE /api/admin/joblog/log/{id}":        byID(a.deleteLog),
		"/":                                        unknownRoute,
	} {
		mux.Handle(pattern, a.guard(handle))
	}
	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPost} {
		mux.Handle(method+" /api/admin/scheduler/settings", a.guard(a.listSettings))
		mux.Handle(method+" /api/admin/scheduler/audit", a.guard(a.listAudit))
		mux.Handle(method+" /api/admin/joblog/logs", a.guard(a.listLogs))
	}

	unknown := a.guard(unknownRoute)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Clean(r.URL.Path) != r.URL.Path { // The mux would redirect, in HTML.
			unknown.ServeHTTP(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// guard checks the token, and puts the route's answer or error into the envelope.
func (a *api) guard(handle route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !a.tokens.AllowsAdmin(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			write(w, http.StatusUnauthorized, response{
				Status: statusUnauthorized, Message: "send the value of HARU_ADMIN_TOKEN as Authorization: Bearer TOKEN",
			})
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		answer, err := handle(r)
		switch {
		case err == nil:
			write(w, http.StatusOK, answer)
		case scheduling.IsRefusal(err):
			write(w, http.StatusBadRequest, response{Status: statusRefused, Message: err.Error()})
		default:
			a.log.Error("admin API request failed", "route", r.Pattern, "error", err)
			write(w, http.StatusInternalServerError, response{Status: statusFailed, Message: "haru could not do this; its log has the cause"})
		}
	})
}

func byID(handle func(r *http.Request, id string) (response, error)) route {
	return func(r *http.Request) (response, error) {
		id := r.PathValue("id")
		if err := checkID("id", id); err != nil {
			return response{}, err
		}
		return handle(r, id)
	}
}

func unknownRoute(r *http.Request) (response, error) {
	return response{}, invalid("there is no route %.20s %.200s; docs/admin-api.md lists them", r.Method, r.URL.Path)
}

// health needs no token, so it does not say what is wrong.
func (a *api) health(w http.ResponseWriter, r *http.Request) {
	if a.ready(r.Context()) != nil {
		write(w, http.StatusServiceUnavailable, response{Status: statusFailed, Message: "not ready", Engine: &engine{Status: "red"}})
		return
	}
	write(w, http.StatusOK, response{Engine: &engine{Status: "green"}})
}

// actor names the caller for the audit record. There is one token, so all that
// is known is the peer's address; headers and created_by are only claims.
func actor(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return "api from " + host
}
