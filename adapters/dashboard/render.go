package dashboard

import (
	"bytes"
	"cmp"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// noticeCookie carries the result of an action over its redirect. In the URL, anyone could put words on our page.
const noticeCookie = "haru_notice"

// page is what the layout needs to know.
type page struct {
	// Name is the file in pages/, and Section the entry of the menu.
	Name, Section, Title string
	// Status is 200 if unset.
	Status int
	// Refresh is the seconds between updates of the parts marked data-live; zero for none.
	Refresh int
	// Bare leaves out the menu.
	Bare bool
}

type layout struct {
	page
	Notice string
	View   any
}

func parsePages(c clock) map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions(c)).ParseFS(files, "pages/shared/*.html"))
	names, _ := fs.Glob(files, "pages/*.html")
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
}

func (d *dashboard) render(w http.ResponseWriter, r *http.Request, p page, view any) error {
	data := layout{page: p, View: view}
	if cookie, err := r.Cookie(noticeCookie); err == nil {
		data.Notice, _ = url.QueryUnescape(cookie.Value)
		setCookie(w, r, noticeCookie, "", -1)
	}
	return writeHTML(w, cmp.Or(p.Status, http.StatusOK), d.pages[p.Name], data)
}

// writeHTML sends nothing unless the whole template has run.
func writeHTML(w http.ResponseWriter, status int, t *template.Template, data any) error {
	var body bytes.Buffer
	if err := t.Execute(&body, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w)
	return nil
}

// done ends an action, so that reloading the page does not repeat it.
func done(w http.ResponseWriter, r *http.Request, target, notice string) error {
	setCookie(w, r, noticeCookie, url.QueryEscape(notice), 30)
	http.Redirect(w, r, target, http.StatusSeeOther)
	return nil
}

// refusal is an error that the operator can mend.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func statusOf(err error) int {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	switch {
	case errors.Is(err, email.ErrNotFound), errors.Is(err, scheduling.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, email.ErrBadRequest), errors.Is(err, scheduling.ErrInvalid):
		return http.StatusBadRequest
	case scheduling.IsRefusal(err):
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

func (d *dashboard) serve(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := r.ParseForm()
		if err != nil {
			err = refusal{http.StatusBadRequest, "the request cannot be read: " + err.Error()}
		} else if err = h(w, r); err == nil || r.Context().Err() != nil {
			return
		}
		p, text := page{Name: "problem", Title: "That did not work", Status: statusOf(err)}, err.Error()
		if p.Status == http.StatusServiceUnavailable {
			// The pattern, as the URL may hold a mail address.
			d.Log.ErrorContext(r.Context(), "a dashboard page has failed", "route", r.Pattern, "error", err)
			text = "haru could not read or change its record. Try again; the scheduler's log has the cause, and `haru doctor` checks the servers."
		}
		if d.render(w, r, p, text) != nil {
			http.Error(w, text, p.Status)
		}
	})
}
