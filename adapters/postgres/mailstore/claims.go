package mailstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/lib/pq"

	"github.com/haru/haru/tasks/email"
)

// claimRequest is haru.claim_request.
type claimRequest struct {
	Lane           int32     `json:"lane"`
	Sender         string    `json:"sender"`
	Rank           int       `json:"rank"`
	Mails          int       `json:"mails"`
	AfterDue       time.Time `json:"after_due"`
	AfterID        int64     `json:"after_id"`
	SenderLimit    int       `json:"sender_limit"`
	TransportLimit int       `json:"transport_limit"`
	Reserve        int       `json:"reserve"`
}

type exchangeAnswer struct {
	Epoch  int64
	Wakes  []email.Wake
	Claims []struct {
		Stop                    email.Stop
		IDs                     []int64
		Attempts, Interruptions []int
		Next                    email.Cursor
		Waiting                 int
	}
}

// Exchange implements email.Claims.
func (s *Store) Exchange(ctx context.Context, x email.Exchange) (email.Answer, error) {
	requests := make([]claimRequest, len(x.Requests))
	for i, r := range x.Requests {
		requests[i] = claimRequest{r.Lane, r.Sender, r.Rank, r.Mails, r.From.Due.UTC(), r.From.ID, r.SenderLimit, r.TransportLimit, r.Reserve}
	}
	var missing []int64
	for _, result := range x.Results {
		if result.MailboxMissing {
			missing = append(missing, result.ID)
		}
	}
	got, alive, err := getJSON[exchangeAnswer](ctx, s.db, `SELECT haru.exchange($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		x.Lease.Token, x.Lease.Transport, interval(email.LeaseTime), x.Now, x.Day.String(),
		int8Array(x.Results, func(r *email.Result) int64 { return r.ID }),
		textArray(x.Results, func(r *email.Result) string { return string(r.Status) }),
		textArray(x.Results, func(r *email.Result) string { return r.Reason }),
		int8Array(x.Results, func(r *email.Result) int64 { return micros(r.Due) }),
		int4Array(x.Results, func(r *email.Result) int { return int(r.Cost) }),
		idArray(missing), toJSON(requests))
	if err != nil {
		return email.Answer{}, err
	}
	if !alive {
		return email.Answer{}, email.ErrLeaseLost
	}

	answer := email.Answer{Epoch: got.Epoch, Wakes: got.Wakes, Claims: make([]email.Claim, len(got.Claims))}
	var mails []*email.Claimed
	for i, claim := range got.Claims {
		answer.Claims[i] = email.Claim{Stop: claim.Stop, Next: claim.Next, Waiting: claim.Waiting, Mails: make([]email.Claimed, len(claim.IDs))}
		for n, id := range claim.IDs {
			answer.Claims[i].Mails[n] = email.Claimed{ID: id, Attempts: claim.Attempts[n], Interruptions: claim.Interruptions[n]}
			mails = append(mails, &answer.Claims[i].Mails[n])
		}
	}
	return answer, s.readMails(ctx, mails)
}

// readMails fills in mails by their IDs. It comes after the claim's commit, so that a
// worker that stalls while reading a large answer does not hold the transport's lock.
func (s *Store) readMails(ctx context.Context, mails []*email.Claimed) error {
	if len(mails) == 0 {
		return nil
	}
	byID := make(map[int64]*email.Claimed, len(mails))
	for _, mail := range mails {
		byID[mail.ID] = mail
	}
	rows, err := s.db.QueryContext(ctx, `SELECT * FROM haru.read_mail($1)`,
		int8Array(mails, func(m **email.Claimed) int64 { return (*m).ID }))
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	var m email.Claimed
	var expires int64
	var suppressed string
	columns := []any{&m.ID, &m.Address, &m.Name, &m.Content, &m.BodyID, &m.BodyBytes, &expires, &m.Guard.Schedule, &m.Guard.Subject, &suppressed}
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		mail := byID[m.ID]
		m.Attempts, m.Interruptions = mail.Attempts, mail.Interruptions
		m.ExpiresAt, m.Suppressed = fromMicros(expires), email.SuppressionCause(suppressed)
		*mail = m
	}
	return rows.Err()
}

// ReplaceLease implements email.Claims.
func (s *Store) ReplaceLease(ctx context.Context, change email.LeaseChange) error {
	_, err := s.db.ExecContext(ctx, `SELECT haru.replace_lease($1, $2, $3, $4, $5, $6, $7, $8)`,
		change.OldToken, change.New.Token, change.New.Transport, change.New.Worker, interval(email.LeaseTime), change.Now,
		idArray(change.Held), pq.Int32Array(change.Lanes))
	return err
}

// EndLease implements email.Claims.
func (s *Store) EndLease(ctx context.Context, lease email.Lease) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM haru.leases WHERE token = $1`, lease.Token)
	return err
}

// Body implements email.Claims.
func (s *Store) Body(ctx context.Context, id int64) (string, error) {
	var content string
	err := s.db.GetContext(ctx, &content, `SELECT content FROM haru.bodies WHERE id = $1`, id)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return content, err
}
