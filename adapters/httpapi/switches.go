package httpapi

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/email"
)

func done(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func pathDate(r *http.Request) (domain.Date, error) {
	date, err := domain.ParseDate(r.PathValue("date"))
	if err != nil {
		return date, problem{http.StatusBadRequest, err.Error()}
	}
	return date, nil
}

func (a *API) setDay(w http.ResponseWriter, r *http.Request) error {
	date, err := pathDate(r)
	if err != nil {
		return err
	}
	day, err := readJSON[struct {
		Open *bool  `json:"open"`
		Note string `json:"note"`
	}](a, w, r)
	if err != nil {
		return err
	}
	if day.Open == nil {
		return problem{http.StatusBadRequest, `say {"open": false} to close the day, or {"open": true} to open it`}
	}
	return done(w, a.Desk.SetDay(r.Context(), domain.DayChange{Calendar: r.PathValue("calendar"), Date: date, Open: *day.Open, Note: day.Note}))
}

func (a *API) resetDay(w http.ResponseWriter, r *http.Request) error {
	date, err := pathDate(r)
	if err != nil {
		return err
	}
	return done(w, a.Desk.ResetDay(r.Context(), r.PathValue("calendar"), date))
}

func (a *API) pause(w http.ResponseWriter, r *http.Request) error {
	pause, err := readJSON[struct {
		TransactionalToo bool `json:"transactional_too"`
	}](a, w, r)
	if err != nil {
		return err
	}
	return done(w, a.Desk.Pause(r.Context(), r.PathValue("sender"), pause.TransactionalToo))
}

func (a *API) resume(w http.ResponseWriter, r *http.Request) error {
	return done(w, a.Desk.Resume(r.Context(), r.PathValue("sender")))
}

type suppressionPage struct {
	Suppressions []email.Suppression `json:"suppressions"`
}

func (a *API) suppressions(w http.ResponseWriter, r *http.Request) error {
	const pageSize = 1000
	offset, err := strconv.ParseUint(cmp.Or(r.FormValue("offset"), "0"), 10, 31)
	if err != nil {
		return problem{http.StatusBadRequest, "offset must be a whole number, from 0"}
	}
	entries, err := a.Desk.Suppressions(r.Context(), r.FormValue("address"), int(offset), pageSize)
	if err != nil {
		return err
	}
	return respond(w, http.StatusOK, suppressionPage{entries})
}

func (a *API) suppress(w http.ResponseWriter, r *http.Request) error {
	entry, err := readJSON[struct {
		Address string                 `json:"address"`
		Cause   email.SuppressionCause `json:"cause"`
		Detail  string                 `json:"detail"`
	}](a, w, r)
	if err == nil {
		_, err = a.Desk.Suppress(r.Context(), []string{entry.Address}, cmp.Or(entry.Cause, email.ByOperator), entry.Detail)
	}
	return done(w, err)
}

func (a *API) unsuppress(w http.ResponseWriter, r *http.Request) error {
	removed, err := a.Desk.Unsuppress(r.Context(), r.PathValue("address"))
	if err == nil && removed == 0 {
		return problem{http.StatusNotFound, "that address is not on the suppression list"}
	}
	return done(w, err)
}
