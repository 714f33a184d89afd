package httpapi

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/haru/haru/adapters/bounce"
	"github.com/haru/haru/tasks/email"
)

const actor = "the API"

type receipts struct {
	Messages []email.Receipt `json:"messages"`
}

func (a *API) send(w http.ResponseWriter, r *http.Request) error {
	return a.withBody(w, r, email.MaxPayloadBytes, func(ctx context.Context, body []byte) error {
		accepted, err := a.Acceptor.SendJSON(ctx, body)
		if err != nil {
			return err
		}
		return respond(w, http.StatusAccepted, receipts{accepted})
	})
}

func mailID(r *http.Request) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return 0, email.ErrNotFound
	}
	return id, nil
}

func (a *API) status(w http.ResponseWriter, r *http.Request) error {
	id, err := mailID(r)
	if err != nil {
		return err
	}
	record, err := a.Desk.Get(r.Context(), id)
	if err != nil {
		return err
	}
	return respond(w, http.StatusOK, record)
}

// cancel takes only mail that waits. What to do with unknown mail is an operator's decision.
func (a *API) cancel(w http.ResponseWriter, r *http.Request) error {
	id, err := mailID(r)
	if err != nil {
		return err
	}
	if _, err := a.Desk.Cancel(r.Context(), email.Filter{IDs: []int64{id}, Status: email.Queued}, actor); err != nil {
		return err
	}
	record, err := a.Desk.Get(r.Context(), id)
	if err != nil {
		return err
	}
	if record.Status != email.Cancelled {
		return problem{http.StatusConflict, "only queued mail can be cancelled, and this one is " + string(record.Status)}
	}
	return respond(w, http.StatusOK, record)
}

type inboundResult struct {
	// Reports is how many bounces and complaints the message held, and Applied how many were about haru's mail.
	Reports int `json:"reports"`
	Applied int `json:"applied"`
}

// inbound answers 200 to any message, since a mail server would bounce or retry one that is refused.
func (a *API) inbound(w http.ResponseWriter, r *http.Request) error {
	reports, err := bounce.Classify(r.Body)
	if err != nil {
		return unreadable{err}
	}
	applied, err := a.Feedback.Apply(r.Context(), reports)
	if err != nil {
		return err
	}
	// The sender of a long message is still writing, and would take an early answer for an error.
	_, _ = io.CopyN(io.Discard, r.Body, 2*email.MaxPayloadBytes)
	return respond(w, http.StatusOK, inboundResult{len(reports), applied})
}
