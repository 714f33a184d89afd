// Package tables reads and changes the application's own tables, whatever their shape.
// Names in its SQL come from the catalog, never from the settings as typed.
package tables

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/haru/haru/tasks/datajob"
)

// table is what the catalog says about a table together with its partitions or heirs.
type table struct {
	OID int64
	// Name is qualified and quoted.
	Name        string
	Schema      string
	Kind        string
	Partitioned bool
	// Family holds the table and its descendants.
	Family pq.Int64Array
	// Ancestors holds the partitioned tables that it is a part of.
	Ancestors pq.Int64Array
	Foreign   bool
	Rules     bool
	Hidden    bool
	Blocks    int64

	columns []column
	key     []column
}

type column struct {
	Name   string
	Quoted string
	// Type has no length, so that a value that is too long is refused rather than cut.
	Type string
	// Base is the type beneath any domains.
	Base     string
	NotNull  bool `db:"not_null"`
	Unique   bool
	Indexed  bool
	KeyPlace int `db:"key_place"`
}

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %w", datajob.ErrSettings, fmt.Errorf(format, args...))
}

// readTable resolves a name written as in SQL. setting is the key that errors name.
func readTable(ctx context.Context, db *sqlx.DB, setting, name string) (*table, error) {
	var t table
	err := db.GetContext(ctx, &t, `
		WITH RECURSIVE family AS (
			SELECT to_regclass($1)::oid AS oid
			UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
		)
		SELECT c.oid, format('%I.%I', n.nspname, c.relname) AS name, n.nspname AS schema, c.relkind::text AS kind,
		       c.relkind = 'p' AS partitioned, ARRAY(SELECT oid FROM family) AS family,
		       ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.oid) WHERE relid <> c.oid) AS ancestors,
		       EXISTS (SELECT FROM pg_class JOIN family USING (oid) WHERE relkind = 'f') AS foreign,
		       EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type IN ('2', '4')) AS rules,
		       row_security_active(c.oid) AS hidden,
		       (SELECT sum(relpages) FROM pg_class JOIN family USING (oid)) AS blocks
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass($1)`, name)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, refuse(`%s: there is no table %s; write it as in SQL, such as shop."Product"`, setting, name)
	case err != nil:
		return nil, blame(err, "%s %s", setting, name)
	case t.Kind != "r" && !t.Partitioned, t.Foreign:
		return nil, refuse("%s: %s is not a table stored in this database; name the table itself", setting, t.Name)
	case t.Schema == "pg_catalog":
		return nil, refuse("%s: %s is not one of the application's tables", setting, t.Name)
	case t.Rules:
		return nil, refuse("%s: %s has a rule that rewrites UPDATE or DELETE; use a trigger instead", setting, t.Name)
	case t.Hidden:
		return nil, refuse("%s: row security hides rows of %s from haru's role; give the role BYPASSRLS", setting, t.Name)
	}
	return &t, t.readColumns(ctx, db)
}

func (t *table) readColumns(ctx context.Context, db *sqlx.DB) error {
	err := db.SelectContext(ctx, &t.columns, `
		WITH RECURSIVE types AS (
			SELECT attnum, atttypid AS oid FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
			UNION ALL SELECT attnum, typbasetype FROM types JOIN pg_type USING (oid) WHERE typtype = 'd'
		)
		SELECT attname AS name, quote_ident(attname) AS quoted, format_type(atttypid, -1) AS type,
		       typname AS base, attnotnull AS not_null,
		       EXISTS (SELECT FROM pg_index WHERE indrelid = $1 AND indisunique AND indpred IS NULL AND indnkeyatts = 1
		               AND (indkey[0] = attnum OR pg_get_indexdef(indexrelid, 1, true) IN (
		                    format('lower(%I)', attname), format('lower(%I::text)', attname)))) AS unique,
		       EXISTS (SELECT FROM pg_index WHERE indrelid = $1 AND indisvalid AND indkey[0] = attnum) AS indexed,
		       coalesce((SELECT array_position(conkey, attnum) FROM pg_constraint
		                 WHERE conrelid = $1 AND contype = 'p'), 0) AS key_place
		FROM pg_attribute JOIN types USING (attnum) JOIN pg_type ON pg_type.oid = types.oid AND typtype <> 'd'
		WHERE attrelid = $1 ORDER BY attnum`, t.OID)
	if err != nil {
		return fmt.Errorf("read the columns of %s: %w", t.Name, err)
	}
	for _, c := range t.columns {
		if c.KeyPlace > 0 {
			t.key = append(t.key, c)
		}
	}
	slices.SortFunc(t.key, func(a, b column) int { return a.KeyPlace - b.KeyPlace })
	return nil
}

// column finds a column by its exact name, with or without double quotes.
func (t *table) column(setting, name string) (column, error) {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		if c.Name == name || pq.QuoteIdentifier(c.Name) == name {
			return c, nil
		}
		names[i] = c.Name
	}
	return column{}, refuse("%s: %s has no column %q; it has %s", setting, t.Name, name, strings.Join(names, ", "))
}

// ref qualifies a column, so that it means the same inside a subquery.
func (t *table) ref(c column) string { return t.Name + "." + c.Quoted }

// single reports whether a ctid alone names a row. It does not across partitions or heirs.
func (t *table) single() bool { return len(t.Family) == 1 && !t.Partitioned }

// from keeps a table that gains an heir during the run to the rows that were looked at.
func (t *table) from() string {
	if t.single() {
		return "ONLY " + t.Name
	}
	return t.Name
}

func (t *table) includes(oid int64) bool { return slices.Contains(t.Family, oid) }

// require checks privileges by having PostgreSQL plan the statements that need them.
func (t *table) require(ctx context.Context, db *sqlx.DB, change string) error {
	if _, err := db.ExecContext(ctx, "EXPLAIN "+change+" WHERE false"); err != nil {
		return blame(err, "%s cannot be changed", t.Name)
	}
	_, err := db.ExecContext(ctx, "EXPLAIN SELECT ctid FROM "+t.Name+" FOR UPDATE")
	return blame(err, "haru's role needs SELECT and UPDATE on %s to lock its rows", t.Name)
}

// missingIndex advises an index on the expressions.
func missingIndex(name string, partitioned bool, expressions, effect string) datajob.Note {
	how := "CONCURRENTLY "
	if partitioned {
		how = "" // PostgreSQL cannot build an index on a partitioned table concurrently.
	}
	return datajob.Note{
		Text:   fmt.Sprintf("%s has no index on %s, so %s", name, expressions, effect),
		Remedy: fmt.Sprintf("CREATE INDEX %sON %s (%s);", how, name, expressions),
	}
}
