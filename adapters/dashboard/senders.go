package dashboard

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/haru/haru/tasks/email"
)

type senderRow struct {
	Name string
	// Settings is nil for a sender that has left haru.yaml while its mail waits.
	Settings *email.Sender
	Use      email.LimitUse
	Pause    *email.Pause
	Lanes    []email.LaneStanding
	waiting  int
}

type sendersView struct {
	Search     string
	Senders    []*senderRow
	Transports []email.LimitUse
	Pager      pager
}

func (d *dashboard) senders(w http.ResponseWriter, r *http.Request) error {
	mail, err := d.Desk.Overview(r.Context())
	if err != nil {
		return err
	}
	view := sendersView{Search: strings.TrimSpace(r.FormValue("q"))}
	byName := map[string]*senderRow{}
	for _, use := range mail.Limits {
		if use.Scope == "transport" {
			view.Transports = append(view.Transports, use)
		} else {
			byName[use.Name] = &senderRow{Name: use.Name, Settings: new(d.Desk.Settings.Senders[use.Name]), Use: use}
		}
	}
	for _, pause := range mail.Pauses {
		byName[pause.Sender].Pause = &pause
	}
	for _, lane := range mail.Lanes {
		row := cmp.Or(byName[lane.Sender], &senderRow{Name: lane.Sender})
		row.Lanes, row.waiting = append(row.Lanes, lane), row.waiting+lane.Waiting
		byName[lane.Sender] = row
	}
	rows := slices.DeleteFunc(slices.Collect(maps.Values(byName)), func(row *senderRow) bool {
		return !strings.Contains(strings.ToLower(row.Name), strings.ToLower(view.Search))
	})
	slices.SortFunc(rows, func(a, b *senderRow) int {
		return cmp.Or(b.urgency()-a.urgency(), b.waiting-a.waiting, strings.Compare(a.Name, b.Name))
	})
	view.Senders, view.Pager = firstOf(rows[min(offsetOf(r), len(rows)):], pageSize), pagerOf(r, len(rows))
	return d.render(w, r, page{Name: "senders", Section: "senders", Title: "Senders"}, view)
}

// urgency puts first the senders that the overview asks attention for.
func (row *senderRow) urgency() int {
	if row.Pause != nil || slices.ContainsFunc(row.Lanes, stuck) {
		return 1
	}
	return 0
}

func stuck(lane email.LaneStanding) bool {
	return lane.Hold.Kind == email.HeldByTransport || lane.Hold.Kind == email.HeldBySettings
}

func (d *dashboard) pauseSender(w http.ResponseWriter, r *http.Request) error {
	sender := r.PostFormValue("sender")
	if err := d.Desk.Pause(r.Context(), sender, r.PostForm.Has("transactional")); err != nil {
		return err
	}
	return done(w, r, "/senders", "Sender "+sender+" is paused.")
}

func (d *dashboard) resumeSender(w http.ResponseWriter, r *http.Request) error {
	sender := r.PostFormValue("sender")
	if err := d.Desk.Resume(r.Context(), sender); err != nil {
		return err
	}
	return done(w, r, "/senders", "Sender "+sender+" is sending again.")
}
