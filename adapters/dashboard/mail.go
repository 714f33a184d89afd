package dashboard

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/haru/haru/tasks/email"
)

type mailListView struct {
	Filter       email.Filter
	Records      []email.Record
	Suppressions []email.Suppression
	Statuses     []email.Status
	Classes      []email.Class
	// AsOf keeps an action on all matches from reaching mail that was accepted after the page was drawn.
	AsOf  string
	Pager pager
}

type storyView struct {
	email.Story
	Suppressions []email.Suppression
}

func filterOf(r *http.Request) email.Filter {
	return email.Filter{
		Search: strings.TrimSpace(r.FormValue("q")), Sender: strings.TrimSpace(r.FormValue("sender")),
		Status: email.Status(r.FormValue("status")), Class: email.Class(r.FormValue("class")),
	}
}

func (d *dashboard) mailList(w http.ResponseWriter, r *http.Request) (err error) {
	view := mailListView{Filter: filterOf(r), Statuses: email.Statuses(), Classes: email.Classes(), AsOf: d.Now().Format(time.RFC3339Nano)}
	before, _ := strconv.ParseInt(r.FormValue("before"), 10, 64)
	if view.Records, err = d.Desk.List(r.Context(), view.Filter, before, pageSize+1); err != nil {
		return err
	}
	if len(view.Records) > pageSize {
		view.Records = view.Records[:pageSize]
		view.Pager.Next = sameBut(r, "before", strconv.FormatInt(view.Records[pageSize-1].ID, 10))
	}
	if view.Suppressions, err = d.suppressionsOf(r.Context(), view.Filter.Search); err != nil {
		return err
	}
	return d.render(w, r, page{Name: "mail", Section: "mail", Title: "Mail"}, view)
}

func (d *dashboard) suppressionsOf(ctx context.Context, address string) ([]email.Suppression, error) {
	if address == "" {
		return nil, nil
	}
	return d.Desk.Suppressions(ctx, address, 0, pageSize)
}

func mailID(r *http.Request) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: a mail's ID is a number", email.ErrNotFound)
	}
	return id, nil
}

func (d *dashboard) story(r *http.Request) (email.Story, error) {
	id, err := mailID(r)
	if err != nil {
		return email.Story{}, err
	}
	return d.Desk.Show(r.Context(), id)
}

func (d *dashboard) mailStory(w http.ResponseWriter, r *http.Request) (err error) {
	var view storyView
	if view.Story, err = d.story(r); err != nil {
		return err
	}
	if view.Suppressions, err = d.suppressionsOf(r.Context(), view.Recipient); err != nil {
		return err
	}
	p := page{Name: "story", Section: "mail", Title: fmt.Sprint("Mail ", view.ID)}
	if view.Status == email.Queued || view.Status == email.Sending {
		p.Refresh = 3
	}
	return d.render(w, r, p, view)
}

// previewPolicy also sandboxes a preview that is opened outside its frame.
const previewPolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; " +
	"form-action 'none'; base-uri 'none'; frame-ancestors 'self'"

// connecting are the tags that can make a browser connect ahead of time, which no policy forbids.
var connecting = regexp.MustCompile(`(?i)<(link|i?frame)\b`)

func (d *dashboard) mailPreview(w http.ResponseWriter, r *http.Request) error {
	story, err := d.story(r)
	if err != nil {
		return err
	}
	if story.Preview == nil {
		return refusal{http.StatusNotFound, "no preview: " + story.NoPreview}
	}
	w.Header().Set("Content-Security-Policy", previewPolicy)
	w.Header().Set("X-DNS-Prefetch-Control", "off")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, connecting.ReplaceAllString(story.Preview.HTML, "<wbr"))
	return nil
}

func (d *dashboard) changeOneMail(w http.ResponseWriter, r *http.Request) error {
	id, err := mailID(r)
	if err != nil {
		return err
	}
	// The status is the one that the operator saw, so a page left open cannot resend what has been sent since.
	filter := email.Filter{IDs: []int64{id}, Status: email.Status(r.FormValue("status"))}
	return d.changeMail(w, r, filter, fmt.Sprint("/mail/", id))
}

func (d *dashboard) changeMatchingMail(w http.ResponseWriter, r *http.Request) (err error) {
	filter := filterOf(r)
	if filter.Until, err = time.Parse(time.RFC3339Nano, r.FormValue("as_of")); err != nil || filter.Status == "" {
		return refusal{http.StatusBadRequest, "an action on all matching mail needs a status and as_of, an RFC 3339 time"}
	}
	return d.changeMail(w, r, filter,
		link("/mail", "q", filter.Search, "status", string(filter.Status), "sender", filter.Sender, "class", string(filter.Class)))
}

func (d *dashboard) changeMail(w http.ResponseWriter, r *http.Request, filter email.Filter, back string) error {
	var change func(context.Context, email.Filter, string) (int, error)
	var result string
	switch r.PathValue("change") {
	case "cancel":
		change, result = d.Desk.Cancel, "cancelled"
	case "resend":
		change, result = d.Desk.Resend, "queued again"
	case "settle":
		change, result = d.Desk.Settle, "marked as sent"
	default:
		return refusal{http.StatusNotFound, "mail can be changed by cancel, resend or settle"}
	}
	changed, err := change(r.Context(), filter, actor)
	if err != nil {
		return err
	}
	if changed == 0 {
		return refusal{http.StatusConflict, "no mail was " + result + ": its status has changed, or its content is no longer kept"}
	}
	return done(w, r, back, mails(changed)+" "+result+".")
}
