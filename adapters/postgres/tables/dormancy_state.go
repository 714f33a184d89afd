package tables

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lib/pq"

	"github.com/haru/haru/tasks/schedules/dormancy"
)

// stateColumns and stateMail are read by scanAccount, after an account's own columns.
const (
	stateColumns = `haru_state.last_active, coalesce(haru_state.stage, 0), coalesce(haru_state.days_left, 0),
		haru_state.dormant_on, haru_state.issued_at, haru_state.promised_until, haru_state.unreachable_since,
		coalesce(haru_state.mail_key, ''), coalesce(haru_state.address_digest, ''), haru_state.owed_by IS NOT NULL,
		haru_state.dormant_since, coalesce(haru_mail.status, ''), haru_mail.finished_at, haru_mail.suppressed IS TRUE`
	stateMail = `LEFT JOIN LATERAL (
		SELECT status, finished_at, status = 'skipped' AND EXISTS (
			SELECT FROM haru.suppressions WHERE digest = haru.address_digest(recipient) AND cause <> 'unsubscribe' OFFSET 0) AS suppressed
		FROM haru.messages WHERE key = haru_state.mail_key LIMIT 1) haru_mail ON true`
)

// optionalTime reads NULL as the zero time.
type optionalTime struct{ into *time.Time }

// Scan implements sql.Scanner.
func (o optionalTime) Scan(src any) error {
	*o.into, _ = src.(time.Time)
	return nil
}

func optional(into *time.Time) sql.Scanner { return optionalTime{into} }

func scanAccount(scan func(...any) error) (dormancy.Account, error) {
	var a dormancy.Account
	var at placeList
	state, notice := &a.State, &a.State.Notice
	err := scan(&at, &a.Key, &a.Name, &a.Address, &a.AddressDigest, optional(&a.LastActive),
		optional(&state.LastActive), &notice.Latest.Stage, &notice.Latest.DaysLeft,
		optional(&notice.Latest.DormantOn), optional(&notice.Latest.IssuedAt),
		optional(&notice.PromisedUntil), optional(&notice.UnreachableSince),
		&state.MailKey, &state.AddressDigest, &state.Owed, optional(&state.DormantSince),
		&a.MailStatus, optional(&a.MailFinishedAt), &a.MailSuppressed)
	if len(at) > 0 {
		a.Place = at[0]
	}
	return a, err
}

// Read implements dormancy.Accounts.
func (r *idleAccounts) Read(ctx context.Context, tx querier, places []place, dryRun bool) ([]dormancy.Account, error) {
	if err := r.changer.begin(ctx, tx, dryRun); err != nil {
		return nil, err
	}
	a := r.accounts
	accounts, err := collect(ctx, tx, fmt.Sprintf(`
		SELECT haru_account.*, %s
		FROM (SELECT %s, %s AS key, %s, %s, %s, %s FROM %s WHERE %s OFFSET 0) haru_account
		LEFT JOIN LATERAL (
			SELECT * FROM haru.idle_accounts haru_state WHERE %s AND key = haru_account.key LIMIT 1) haru_state ON true
		%s`,
		stateColumns, placeOf(a.Name), a.keyText, r.name, a.address, a.digest(), a.lastActive,
		a.from(), a.matching(places, r.condition), a.ourState(), stateMail), scanAccount)
	return accounts, timedOut(ctx, err)
}

// Owed implements dormancy.Accounts.
func (r *idleAccounts) Owed(ctx context.Context, limit int) ([]dormancy.Account, error) {
	a := r.accounts
	query := fmt.Sprintf(`
		SELECT NULL, haru_state.key, coalesce(haru_account.name, ''), coalesce(haru_account.address, ''), '', NULL, %s
		FROM (SELECT * FROM haru.idle_accounts haru_state WHERE %s AND owed_by = %s ORDER BY key LIMIT %d) haru_state
		LEFT JOIN LATERAL (SELECT %s AS name, %s AS address FROM %s LIMIT 1) haru_account ON true
		%s`,
		stateColumns, a.ourState(), pq.QuoteLiteral(r.schedule), limit, r.name, a.address, a.accountOfState(), stateMail)
	var owed []dormancy.Account
	err := r.readOnly(ctx, func(ctx context.Context, tx querier) (err error) {
		owed, err = collect(ctx, tx, query, scanAccount)
		return err
	})
	return owed, err
}

// Settle implements dormancy.Accounts.
func (r *idleAccounts) Settle(ctx context.Context, tx querier, accounts []dormancy.Account) error {
	keys := make([]string, len(accounts))
	for i, account := range accounts {
		keys[i] = account.Key
	}
	_, err := tx.ExecContext(ctx, `UPDATE haru.idle_accounts SET owed_by = NULL WHERE `+statesByKey, r.accounts.Name, pq.StringArray(keys))
	return err
}

// statesByKey selects the states of table $1 with the keys $2. Each key is looked up on its own,
// because during a first run the statistics still say that the table's states are few.
const statesByKey = `ctid = ANY (ARRAY(
	SELECT (SELECT ctid FROM haru.idle_accounts WHERE table_name = $1 AND key = wanted) FROM unnest($2::text[]) wanted))`

// Remember implements dormancy.Accounts.
func (r *idleAccounts) Remember(ctx context.Context, tx querier, accounts []dormancy.Account) error {
	if len(accounts) == 0 {
		return nil
	}
	type row struct {
		Key              string    `json:"key"`
		LastActive       time.Time `json:"last_active"`
		Stage            int       `json:"stage"`
		DaysLeft         int       `json:"days_left"`
		DormantOn        time.Time `json:"dormant_on,omitzero"`
		IssuedAt         time.Time `json:"issued_at,omitzero"`
		MailKey          string    `json:"mail_key,omitempty"`
		AddressDigest    string    `json:"address_digest,omitempty"`
		OwedBy           string    `json:"owed_by,omitempty"`
		PromisedUntil    time.Time `json:"promised_until,omitzero"`
		UnreachableSince time.Time `json:"unreachable_since,omitzero"`
		DormantSince     time.Time `json:"dormant_since,omitzero"`
	}
	rows := make([]row, len(accounts))
	for i, account := range accounts {
		state, notice := account.State, account.State.Notice
		rows[i] = row{
			Key: account.Key, LastActive: state.LastActive.UTC(), Stage: notice.Latest.Stage, DaysLeft: notice.Latest.DaysLeft,
			DormantOn: notice.Latest.DormantOn, IssuedAt: notice.Latest.IssuedAt,
			MailKey: state.MailKey, AddressDigest: state.AddressDigest,
			PromisedUntil: notice.PromisedUntil, UnreachableSince: notice.UnreachableSince, DormantSince: state.DormantSince,
		}
		if state.Owed {
			rows[i].OwedBy = r.schedule
		}
	}
	encoded, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO haru.idle_accounts (table_name, key, last_active, stage, days_left, dormant_on, issued_at,
			mail_key, address_digest, owed_by, promised_until, unreachable_since, dormant_since)
		SELECT $1, key, last_active, stage, days_left, dormant_on, issued_at,
			mail_key, address_digest, owed_by, promised_until, unreachable_since, dormant_since
		FROM json_populate_recordset(NULL::haru.idle_accounts, $2::json)
		ON CONFLICT (table_name, key) DO UPDATE SET
			last_active = excluded.last_active, stage = excluded.stage, days_left = excluded.days_left,
			dormant_on = excluded.dormant_on, issued_at = excluded.issued_at, mail_key = excluded.mail_key,
			address_digest = excluded.address_digest, owed_by = excluded.owed_by, promised_until = excluded.promised_until,
			unreachable_since = excluded.unreachable_since, dormant_since = excluded.dormant_since,
			first_seen = false, anonymized_at = NULL`, r.accounts.Name, string(encoded))
	return timedOut(ctx, err)
}
