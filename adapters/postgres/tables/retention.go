package tables

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	dataretention "github.com/haru/haru/tasks/schedules/data-retention"
)

const usedSince = "used since it turned dormant"

type retentionStore struct{ db *sqlx.DB }

type dormantAccounts struct {
	*scanner

	accounts *accountTable
	changer  *changer
	settings dataretention.Settings
	// expired and untouched are the two conditions under which an account is destroyed.
	expired, untouched string
	// exactAddresses compares addresses as written, so that an index on the plain column serves.
	exactAddresses bool
}

// OpenDormant implements dataretention.Store.
func (s retentionStore) OpenDormant(ctx context.Context, settings dataretention.Settings, cutoff time.Time) (dataretention.Accounts, error) {
	a, err := openAccounts(ctx, s.db, settings.Accounts)
	if err != nil {
		return nil, err
	}
	set, pending := "", "true"
	if settings.Action == dataretention.Anonymize {
		pending = "haru_state.anonymized_at IS NULL"
		if set, err = a.anonymization(ctx, s.db, settings.Anonymize); err != nil {
			return nil, err
		}
	}
	changer, err := openChanger(ctx, s.db, a.table, settings.Source, set, settings.Children)
	if err != nil {
		return nil, err
	}
	state := func(condition string) string {
		return "EXISTS (SELECT FROM " + and(a.stateOfAccount(), "haru_state.dormant_since IS NOT NULL", condition) + " OFFSET 0)"
	}
	timeIsUp := and(pending, a.dormantSince(timeColumn.latest)+" < "+moment(cutoff))
	// A login's timestamp can be a little older than its commit, so a value that
	// has changed counts as use even if it lies shortly before the account turned dormant.
	used := fmt.Sprintf("%[1]s > %[2]s OR %[1]s > %[2]s - interval '24 hours' AND %[1]s IS DISTINCT FROM haru_state.last_active",
		a.lastActive, a.dormantSince(timeColumn.earliest))
	r := &dormantAccounts{
		accounts: a, changer: changer, settings: settings,
		expired: and(a.dormant, a.extra, state(timeIsUp)), untouched: state("(" + used + ") IS NOT TRUE"),
		scanner: &scanner{
			db: s.db, table: a.table, source: settings.Source, notes: changer.warnings,
			condition: and(a.dormant, a.extra, "NOT "+state("NOT ("+timeIsUp+")")),
		},
	}
	return r, r.planAddressSearch(ctx)
}

// dormantSince is the moment that the clock runs from. The application's
// column beats a first sighting; against our own record, the later one counts.
func (a *accountTable) dormantSince(bound func(timeColumn) string) string {
	if a.dormantAt == nil {
		return "haru_state.dormant_since"
	}
	theirs := fmt.Sprintf("CASE WHEN %[1]s > %[2]s THEN %[1]s END", bound(*a.dormantAt), placeholders)
	return fmt.Sprintf("CASE WHEN haru_state.first_seen THEN coalesce(%[1]s, haru_state.dormant_since) "+
		"ELSE greatest(%[1]s, haru_state.dormant_since) END", theirs)
}

// Forget implements datajob.Memory.
func (r *dormantAccounts) Forget(ctx context.Context, tx querier, after *string) (*string, error) {
	return r.accounts.forget(ctx, tx, after, "haru_state.dormant_since IS NOT NULL", r.accounts.dormant)
}

// identity is what must be known of an account before it is destroyed.
type identity struct {
	at           place
	key, address string
}

// Destroy implements dataretention.Accounts.
func (r *dormantAccounts) Destroy(ctx context.Context, tx querier, places []place, by dataretention.Author) (dataretention.Destruction, error) {
	if err := r.changer.begin(ctx, tx, by.DryRun); err != nil {
		return dataretention.Destruction{}, err
	}
	done, err := r.destroy(ctx, tx, places, by)
	return done, timedOut(ctx, err)
}

func (r *dormantAccounts) destroy(ctx context.Context, tx querier, places []place, by dataretention.Author) (done dataretention.Destruction, err error) {
	if done.FirstSeen, err = r.startClocks(ctx, tx, places, by.Now); err != nil {
		return done, err
	}
	a := r.accounts
	var spared int64
	var due []identity
	var duePlaces []place
	var keys []string
	type candidate struct {
		identity

		untouched bool
	}
	candidates, err := collect(ctx, tx, fmt.Sprintf("SELECT %s, %s, %s, %s FROM %s WHERE %s",
		placeOf(a.Name), a.keyText, a.address, r.untouched, a.from(), a.matching(places, r.expired)),
		func(scan func(...any) error) (c candidate, err error) {
			var at placeList
			if err = scan(&at, &c.key, &c.address, &c.untouched); err == nil {
				c.at = at[0]
			}
			return c, err
		})
	if err != nil {
		return done, err
	}
	for _, c := range candidates {
		if c.untouched {
			due, duePlaces, keys = append(due, c.identity), append(duePlaces, c.at), append(keys, c.key)
		} else {
			spared++
		}
	}

	result, err := r.changer.apply(ctx, tx, duePlaces, and(r.expired, r.untouched, a.hasKey(keys)), by.DryRun)
	done.Change = result.Change
	done.Held.Add(usedSince, spared)
	if err != nil || by.DryRun || done.Rows == 0 {
		return done, err
	}
	changed := setOf(result.changed)
	err = r.eraseTraces(ctx, tx, slices.DeleteFunc(due, func(i identity) bool { return !changed[i.at] }), by, &done)
	return done, err
}

// startClocks records the accounts that were not known to be dormant. A dry run's batch is rolled back.
func (r *dormantAccounts) startClocks(ctx context.Context, tx querier, places []place, now time.Time) (int64, error) {
	a := r.accounts
	result, err := tx.ExecContext(ctx, fmt.Sprintf(`
		INSERT INTO haru.idle_accounts AS known (table_name, key, last_active, dormant_since, first_seen)
		SELECT $1, %s, %s, $2, true FROM %s WHERE %s
		ON CONFLICT (table_name, key) DO UPDATE
		SET last_active = excluded.last_active, dormant_since = excluded.dormant_since, first_seen = true
		WHERE known.dormant_since IS NULL`, a.keyText, a.lastActive, a.from(), a.matching(places, r.condition)), a.Name, now)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
