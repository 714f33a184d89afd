package tables

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/schedules/dormancy"
)

type dormancyStore struct {
	db *sqlx.DB
	// guards keeps the tables that StillWanted has opened, by their settings, since it is asked about every few mails.
	guards sync.Map
}

type idleAccounts struct {
	*scanner

	accounts *accountTable
	changer  *changer
	schedule string
	name     string
	// status is the assignment of the dormant value.
	status string
}

// OpenIdle implements dormancy.Store.
func (s *dormancyStore) OpenIdle(ctx context.Context, schedule string, settings dormancy.Settings, before time.Time) (dormancy.Accounts, error) {
	a, err := openAccounts(ctx, s.db, settings.Accounts)
	if err != nil {
		return nil, err
	}
	idle := &idleAccounts{accounts: a, schedule: schedule, name: "''",
		status: a.status.Quoted + " = " + pq.QuoteLiteral(string(settings.DormantValue))}
	if c, err := a.column("name_column", cmp.Or(settings.NameColumn, "name")); err == nil {
		idle.name = fmt.Sprintf("coalesce(left(%s::text, 200), '')", a.ref(c))
	} else if settings.NameColumn != "" {
		return nil, err
	}
	if idle.changer, err = openChanger(ctx, s.db, a.table, settings.Source, idle.assignments(before), nil); err != nil {
		return nil, err
	}
	idle.scanner = &scanner{
		db: s.db, table: a.table, source: settings.Source, notes: idle.changer.warnings,
		condition: and(a.active, a.lastActive+" < "+moment(before), a.lastActive+" > "+placeholders, a.extra),
	}
	return idle, nil
}

func (r *idleAccounts) assignments(now time.Time) string {
	if c := r.accounts.dormantAt; c != nil {
		return r.status + ", " + c.Quoted + " = " + c.value(now)
	}
	return r.status
}

// digest tells one address from another without keeping it.
func (a *accountTable) digest() string {
	return "encode(substr(haru.address_digest(" + a.address + "), 1, 8), 'hex')"
}

// TurnDormant implements dormancy.Accounts.
func (r *idleAccounts) TurnDormant(
	ctx context.Context, tx querier, accounts []dormancy.Account, now time.Time, dryRun bool,
) (datajob.Change, []dormancy.Account, error) {
	places, keys := make([]place, len(accounts)), make([]string, len(accounts))
	for i, account := range accounts {
		places[i], keys[i] = account.Place, account.Key
	}
	r.changer.set = r.assignments(now)
	done, err := r.changer.apply(ctx, tx, places, and(r.condition, r.accounts.hasKey(keys)), dryRun)
	changed := setOf(done.changed)
	turned := slices.DeleteFunc(slices.Clone(accounts), func(a dormancy.Account) bool { return !changed[a.Place] })
	return done.Change, turned, timedOut(ctx, err)
}

// Forget implements datajob.Memory.
func (r *idleAccounts) Forget(ctx context.Context, tx querier, after *string) (*string, error) {
	a := r.accounts
	return a.forget(ctx, tx, after, "true", fmt.Sprintf(
		"CASE WHEN haru_state.dormant_since IS NULL THEN %s = haru_state.last_active ELSE %s END", a.lastActive, a.dormant))
}

// StillWanted implements dormancy.Store.
func (s *dormancyStore) StillWanted(ctx context.Context, settings dormancy.Settings, mails []dormancy.Mail) ([]bool, error) {
	id := fmt.Sprintf("%#v", settings.Accounts)
	kept, _ := s.guards.Load(id)
	a, found := kept.(*accountTable)
	if !found {
		var err error
		if a, err = openAccounts(ctx, s.db, settings.Accounts); err != nil {
			return nil, err
		}
		s.guards.Store(id, a)
	}
	keys := make([]string, len(mails))
	for i, mail := range mails {
		keys[i] = mail.Account
	}
	var current []string
	err := s.db.SelectContext(ctx, &current, fmt.Sprintf(`
		WITH haru_state AS MATERIALIZED (
			SELECT * FROM haru.idle_accounts haru_state WHERE %s AND key = ANY ($1) AND mail_key IS NOT NULL)
		SELECT mail_key FROM haru_state WHERE EXISTS (
			SELECT FROM %s AND %s AND %s = haru_state.address_digest
			AND CASE WHEN haru_state.stage > 0 THEN %s AND %s = haru_state.last_active ELSE %s END OFFSET 0)`,
		a.ourState(), a.accountOfState(), a.extra, a.digest(), a.active, a.lastActive, a.dormant), pq.StringArray(keys))
	if err != nil {
		// The table may have been altered.
		s.guards.Delete(id)
		return nil, fmt.Errorf("look up accounts in %s: %w", a.Name, err)
	}
	isCurrent, wanted := setOf(current), make([]bool, len(mails))
	for i, mail := range mails {
		wanted[i] = isCurrent[mail.Key]
	}
	return wanted, nil
}
