package tables

import (
	"context"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/haru/haru/tasks/datajob"
)

const forgetPage = 5000

// accountTable holds the pieces of SQL for a table of accounts. In all
// queries the row of haru.idle_accounts is called haru_state.
type accountTable struct {
	*table

	email  column
	status column
	// dormantAt is nil unless the settings name such a column.
	dormantAt *timeColumn

	// Expressions.
	keyText, address, lastActive string
	// Conditions.
	active, dormant, extra string
}

func openAccounts(ctx context.Context, db *sqlx.DB, settings datajob.Accounts) (*accountTable, error) {
	t, err := readTable(ctx, db, "table", settings.Table)
	if err != nil {
		return nil, err
	}
	if len(t.key) == 0 {
		return nil, refuse("table: %s has no primary key, by which haru remembers accounts; add one", t.Name)
	}
	a := &accountTable{table: t}
	if a.email, err = t.column("email_column", settings.EmailColumn); err != nil {
		return nil, err
	}
	a.address = fmt.Sprintf("coalesce(%s::text, '')", t.ref(a.email))
	parts := t.keyParts()
	if t.inherited() {
		parts = append(parts, t.Name+".tableoid::regclass::text")
	}
	a.keyText = parts[0]
	if len(parts) > 1 {
		a.keyText = "jsonb_build_array(" + strings.Join(parts, ", ") + ")::text"
	}
	a.keyText = "(" + a.keyText + ` COLLATE "default")`
	if a.extra, err = t.extra(ctx, db, settings.Where); err != nil {
		return nil, err
	}
	if err := a.readStatus(ctx, db, settings); err != nil {
		return nil, err
	}
	return a, a.readTimes(ctx, db, settings)
}

func (a *accountTable) readStatus(ctx context.Context, db *sqlx.DB, settings datajob.Accounts) (err error) {
	if a.status, err = a.column("status_column", settings.StatusColumn); err != nil {
		return err
	}
	if a.active, err = a.equals(ctx, db, "active_value", a.status, string(settings.ActiveValue)); err != nil {
		return err
	}
	a.dormant, err = a.equals(ctx, db, "dormant_value", a.status, string(settings.DormantValue))
	return err
}

func (a *accountTable) readTimes(ctx context.Context, db *sqlx.DB, settings datajob.Accounts) error {
	var moments []string
	for _, name := range settings.LastActiveColumns {
		c, err := a.timeColumn(ctx, db, "last_active_columns", name, settings.ColumnTimezone)
		if err != nil {
			return err
		}
		moments = append(moments, c.latest())
	}
	a.lastActive = "greatest(" + strings.Join(moments, ", ") + ")"
	if settings.DormantAtColumn == "" {
		return nil
	}
	c, err := a.timeColumn(ctx, db, "dormant_at_column", settings.DormantAtColumn, settings.ColumnTimezone)
	a.dormantAt = &c
	return err
}

// inherited tables have a primary key that is unique within each heir only, so the heir's name is part of an account's key.
func (t *table) inherited() bool { return !t.single() && !t.Partitioned }

func (t *table) keyParts() []string {
	parts := make([]string, len(t.key))
	for i, c := range t.key {
		parts[i] = t.ref(c) + "::text"
	}
	return parts
}

// ourState is the condition that haru_state is about this table.
func (a *accountTable) ourState() string { return "haru_state.table_name = " + pq.QuoteLiteral(a.Name) }

// stateOfAccount is the FROM clause that finds an account's state by the state's index.
func (a *accountTable) stateOfAccount() string {
	return "haru.idle_accounts haru_state WHERE " + and(a.ourState(), "haru_state.key = "+a.keyText)
}

// accountOfState is the FROM clause that finds a state's account by the table's primary key.
func (a *accountTable) accountOfState() string {
	equal := make([]string, len(a.key))
	for i, c := range a.key {
		part := "haru_state.key"
		if len(a.key) > 1 || a.inherited() {
			part = fmt.Sprintf("(haru_state.key::jsonb ->> %d)", i)
		}
		equal[i] = fmt.Sprintf("%s = %s::%s", a.ref(c), part, c.Type)
	}
	if a.inherited() {
		equal = append(equal, a.Name+".tableoid = to_regclass(haru_state.key::jsonb ->> -1)")
	}
	return a.from() + " WHERE " + and(equal...)
}

// hasKey keeps a statement to the accounts that were read, even if one's place has gone to another row.
func (a *accountTable) hasKey(keys []string) string {
	return a.keyText + " = ANY (" + literal(pq.StringArray(keys)) + "::text[])"
}

// forget deletes, from a page of the states that meet mine, those whose account does not meet current.
func (a *accountTable) forget(ctx context.Context, tx querier, after *string, mine, current string) (last *string, err error) {
	if _, err := tx.ExecContext(ctx, plannerSettings); err != nil {
		return nil, err
	}
	// OFFSET 0 keeps the look-up by key; as a join it may read the whole table for every page.
	err = tx.QueryRowContext(ctx, fmt.Sprintf(`
		WITH haru_page AS MATERIALIZED (
			SELECT ctid AS place, * FROM haru.idle_accounts haru_state
			WHERE %[1]s AND ($1::text IS NULL OR key > $1) ORDER BY key LIMIT %[2]d
		), haru_gone AS (
			DELETE FROM haru.idle_accounts WHERE ctid = ANY (ARRAY(
				SELECT place FROM haru_page haru_state WHERE %[3]s AND NOT EXISTS (SELECT FROM %[4]s AND %[5]s OFFSET 0)))
		)
		SELECT max(key) FROM haru_page`, a.ourState(), forgetPage, mine, a.accountOfState(), current), after).Scan(&last)
	if err != nil {
		return nil, fmt.Errorf("forget outdated state of %s: %w", a.Name, err)
	}
	return last, nil
}

// collect runs a query and reads each row with scan.
func collect[T any](ctx context.Context, db querier, query string, scan func(scan func(...any) error) (T, error)) ([]T, error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows.Scan)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}
