package httpapi

import (
	"context"
	_ "embed"
	"errors"
	"html/template"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/haru/haru/adapters/sendgrid"
	"github.com/haru/haru/tasks/email"
)

//go:embed unsubscribe.html
var unsubscribeHTML string

// Public is the handler of the public listener: unsubscribe and webhooks, and nothing else.
func (a *API) Public() http.Handler {
	page := template.Must(template.New("unsubscribe").Parse(unsubscribeHTML))
	mux := http.NewServeMux()
	unsubscribe := func(w http.ResponseWriter, r *http.Request) {
		status, state := a.unsubscribe(r)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_ = page.Execute(w, state)
	}
	mux.HandleFunc("GET "+email.UnsubscribePath+"{token}", unsubscribe)
	mux.HandleFunc("POST "+email.UnsubscribePath+"{token}", unsubscribe)
	// Callers here have no token, so they get a budget of their own and cannot hold up the API.
	public := &API{Deps: a.Deps, reading: semaphore.NewWeighted(readBudget)}
	mux.HandleFunc("POST /webhooks/sendgrid/{transport}", func(w http.ResponseWriter, r *http.Request) {
		if err := public.webhook(w, r); err != nil {
			public.fail(w, r, err)
		}
	})
	return mux
}

// unsubscribe acts only on POST: mail scanners fetch every link.
func (a *API) unsubscribe(r *http.Request) (status int, state string) {
	token := r.PathValue("token")
	if !a.Feedback.CanUnsubscribe(token) {
		return http.StatusNotFound, "invalid"
	}
	if r.Method != http.MethodPost {
		return http.StatusOK, "ask"
	}
	switch err := a.Feedback.Unsubscribe(r.Context(), token); {
	case errors.Is(err, email.ErrNotFound):
		return http.StatusNotFound, "invalid"
	case err != nil:
		a.Log.ErrorContext(r.Context(), "cannot record an unsubscribe", "error", err)
		return http.StatusServiceUnavailable, "retry"
	}
	return http.StatusOK, "done"
}

func (a *API) webhook(w http.ResponseWriter, r *http.Request) error {
	webhook, known := a.Webhooks[r.PathValue("transport")]
	if !known {
		return problem{http.StatusNotFound, "no such webhook"}
	}
	return a.withBody(w, r, sendgrid.MaxWebhookBody, func(ctx context.Context, body []byte) error {
		reports, err := webhook.Reports(r.Header, body)
		if err != nil {
			return problem{http.StatusForbidden, err.Error()}
		}
		// The provider tries again after any answer but 2xx, so that comes after the commit.
		_, err = a.Feedback.Apply(ctx, reports)
		return done(w, err)
	})
}
