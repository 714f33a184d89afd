package tables

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lib/pq"

	"github.com/haru/haru/tasks/email"
	dataretention "github.com/haru/haru/tasks/schedules/data-retention"
)

// smallTable is a size in blocks up to which reading a whole table for each batch does no harm.
const smallTable = 1000

// planAddressSearch picks how to find other accounts with a destroyed account's address.
func (r *dormantAccounts) planAddressSearch(ctx context.Context) error {
	a := r.accounts
	var folded bool
	if err := r.db.GetContext(ctx, &folded, `
		SELECT EXISTS (SELECT FROM pg_index WHERE indrelid = $1 AND indisvalid
		               AND pg_get_indexdef(indexrelid, 1, true) IN (format('lower(%I)', $2::text), format('lower(%I::text)', $2::text)))`,
		a.OID, a.email.Name); err != nil {
		return fmt.Errorf("read the indexes of %s: %w", a.Name, err)
	}
	if folded || a.Blocks <= smallTable {
		return nil
	}
	r.exactAddresses = a.email.Indexed
	effect := "each batch reads the whole table to see who else has its addresses"
	if r.exactAddresses {
		effect = "an address that another account has in other letter case may not be seen as shared"
	}
	if a.email.Base != "citext" || !a.email.Indexed {
		r.notes = append(r.notes, missingIndex(a.Name, a.Partitioned, "lower("+a.email.Quoted+")", effect))
	}
	return nil
}

// eraseTraces removes the destroyed accounts from haru's own tables and writes the record.
func (r *dormantAccounts) eraseTraces(
	ctx context.Context, tx querier, gone []identity, by dataretention.Author, done *dataretention.Destruction,
) error {
	a := r.accounts
	var keys, addresses pq.StringArray
	for _, account := range gone {
		keys = append(keys, account.key)
		if account.address != "" {
			addresses = append(addresses, account.address)
		}
	}
	statement, args := "DELETE FROM haru.idle_accounts", []any{a.Name, keys}
	columns := []string{}
	if r.settings.Action == dataretention.Anonymize {
		statement = "UPDATE haru.idle_accounts SET anonymized_at = $3, mail_key = NULL, address_digest = NULL, owed_by = NULL"
		args, columns = append(args, by.Now), slices.Sorted(maps.Keys(r.settings.Anonymize))
	}
	if _, err := tx.ExecContext(ctx, statement+" WHERE "+statesByKey, args...); err != nil {
		return err
	}

	erasable, shared, err := r.unshared(ctx, tx, addresses)
	if err != nil {
		return err
	}
	done.SharedAddresses = shared
	related, err := json.Marshal(done.Children)
	if err != nil {
		return err
	}
	impersonal := []string{"int2", "int4", "int8", "uuid"}
	if slices.ContainsFunc(a.key, func(c column) bool { return !slices.Contains(impersonal, c.Base) }) {
		keys = nil
	}
	return tx.QueryRowContext(ctx, `
		INSERT INTO haru.erasures (at, schedule, run_id, table_name, action, columns, accounts, keys, related_rows, mails)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, coalesce(nullif($9::jsonb, 'null'), '{}'), haru.erase_mail($10))
		RETURNING mails`,
		by.Now, by.Schedule, by.RunID, a.Name, r.settings.Action, pq.StringArray(columns), len(gone), keys, string(related),
		erasable).Scan(&done.Mails)
}

// unshared returns the addresses that no remaining account has, as the mail history spells them.
// Erasing the others would cancel a living account's mail; they go when their last account does.
func (r *dormantAccounts) unshared(ctx context.Context, tx querier, addresses pq.StringArray) (erasable pq.StringArray, shared int64, err error) {
	a := r.accounts
	spellings := pq.StringArray{}
	for _, address := range addresses {
		spellings = append(spellings, address, strings.ToLower(address))
	}
	same := fmt.Sprintf("lower(%s::text) = ANY (%s::text[])", a.ref(a.email), literal(spellings))
	if r.exactAddresses {
		same = fmt.Sprintf("%s = ANY (%s)", a.ref(a.email), literal(spellings))
	}
	inUse, err := collect(ctx, tx, fmt.Sprintf(
		"SELECT DISTINCT %s FROM %s WHERE %s AND NOT EXISTS (SELECT FROM %s AND haru_state.anonymized_at IS NOT NULL OFFSET 0)",
		a.address, a.from(), same, a.stateOfAccount()),
		func(scan func(...any) error) (address string, err error) {
			err = scan(&address)
			return strings.ToLower(address), err
		})
	kept := setOf(inUse)
	for _, address := range addresses {
		if kept[strings.ToLower(address)] {
			continue
		}
		if parsed, err := email.ParseAddress(address); err == nil {
			address = parsed.Address
		}
		erasable = append(erasable, address)
	}
	return erasable, int64(len(kept)), err
}
