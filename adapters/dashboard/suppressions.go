package dashboard

import (
	"net/http"
	"strings"

	"github.com/haru/haru/tasks/email"
)

type suppressionsView struct {
	Search  string
	Entries []email.Suppression
	Pager   pager
}

func (d *dashboard) suppressions(w http.ResponseWriter, r *http.Request) error {
	search := strings.TrimSpace(r.FormValue("q"))
	entries, err := d.Desk.Suppressions(r.Context(), search, offsetOf(r), pageSize+1)
	if err != nil {
		return err
	}
	return d.render(w, r, page{Name: "suppressions", Section: "suppressions", Title: "Suppressions"},
		suppressionsView{search, firstOf(entries, pageSize), pagerOf(r, offsetOf(r)+len(entries))})
}

func (d *dashboard) suppress(w http.ResponseWriter, r *http.Request) error {
	added, err := d.Desk.Suppress(r.Context(), []string{strings.TrimSpace(r.PostFormValue("address"))},
		email.SuppressionCause(r.PostFormValue("cause")), r.PostFormValue("detail"))
	if err != nil {
		return err
	}
	if added == 0 {
		return done(w, r, "/suppressions", "That address was on the list already.")
	}
	return done(w, r, "/suppressions", "The address is on the list.")
}

func (d *dashboard) unsuppress(w http.ResponseWriter, r *http.Request) error {
	if _, err := d.Desk.Unsuppress(r.Context(), r.PostFormValue("address")); err != nil {
		return err
	}
	return done(w, r, "/suppressions", "The address is off the list. Mail that was skipped goes only if you resend it.")
}
