package tables

import (
	"context"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

// role is what a reference means for the row that it points to.
type role int

const (
	// follows: the referring row is in a listed child table and is deleted too.
	follows role = iota
	// holds: the referring row stays, so the row must too.
	holds
	// ties: the referring row is in the job's own table. It is never deleted for
	// another row's sake, so it holds unless it is due in the same batch.
	ties
	// detaches: the database sets the reference to NULL or its default.
	detaches
)

// link is a foreign key, or a relation that the settings declare, into a table that a job changes.
type link struct {
	Name        string
	ChildOID    int64  `db:"child_oid"`
	ChildName   string `db:"child_name"`
	Partitioned bool
	// ParentFrom is the FROM item for what is referred to. A key into a table does not reach its heirs' rows.
	ParentFrom    string         `db:"parent_from"`
	ChildColumns  pq.StringArray `db:"child_columns"`
	ParentColumns pq.StringArray `db:"parent_columns"`
	// OnDelete is pg_constraint.confdeltype.
	OnDelete string `db:"on_delete"`
	Indexed  bool
	Readable bool

	parent *table
	// child is nil for a table that the settings do not name.
	child *table
	role  role
}

func (l link) cascades() bool { return l.OnDelete == "c" }
func (l link) nulls() bool    { return l.OnDelete == "n" || l.OnDelete == "d" }

// parents is the FROM clause for the parent rows at the places, called p.
func (l link) parents(places []place) string {
	return l.ParentFrom + " p WHERE " + l.parent.at("p", places)
}

// children is the FROM item for the referring table, called c. Heirs do not inherit foreign keys.
func (l link) children() string {
	if l.Partitioned {
		return l.ChildName + " c"
	}
	return "ONLY " + l.ChildName + " c"
}

func (l link) join() string {
	return fmt.Sprintf("(c.%s) = (p.%s)", strings.Join(l.ChildColumns, ", c."), strings.Join(l.ParentColumns, ", p."))
}

// pairs is the FROM clause for the parents at the places joined with the rows that refer to them.
func (l link) pairs(places []place) string {
	return l.children() + ", " + l.parents(places) + " AND " + l.join()
}

func readLinks(ctx context.Context, db *sqlx.DB, parent *table) ([]link, error) {
	var links []link
	err := db.SelectContext(ctx, &links, `
		SELECT conname AS name, conrelid AS child_oid, format('%I.%I', n.nspname, c.relname) AS child_name,
		       c.relkind = 'p' AS partitioned, confdeltype::text AS on_delete,
		       CASE WHEN confrelid = ANY ($2::oid[]) THEN $3
		            WHEN (SELECT relkind FROM pg_class WHERE oid = confrelid) = 'p' THEN confrelid::regclass::text
		            ELSE 'ONLY ' || confrelid::regclass::text END AS parent_from,
		       ARRAY(SELECT quote_ident(attname) FROM unnest(conkey) WITH ORDINALITY k (num, i)
		             JOIN pg_attribute ON (attrelid, attnum) = (conrelid, num) ORDER BY i) AS child_columns,
		       ARRAY(SELECT quote_ident(attname) FROM unnest(confkey) WITH ORDINALITY k (num, i)
		             JOIN pg_attribute ON (attrelid, attnum) = (confrelid, num) ORDER BY i) AS parent_columns,
		       EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indisvalid AND indkey[0] = ANY (conkey)) AS indexed,
		       has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(conrelid, 'SELECT') AS readable
		FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE contype = 'f' AND conparentid = 0 AND confrelid = ANY ($1::oid[] || $2::oid[])
		ORDER BY child_name, conname`, parent.Family, parent.Ancestors, parent.from())
	if err != nil {
		return nil, fmt.Errorf("read the foreign keys into %s: %w", parent.Name, err)
	}
	for i := range links {
		links[i].parent = parent
	}
	return links, nil
}

// declaredLink ties a child without a foreign key to the root's primary key.
func declaredLink(ctx context.Context, db *sqlx.DB, root, child *table, columns []string) (link, error) {
	l := link{Name: "from the settings", ChildOID: child.OID, ChildName: child.Name, Partitioned: !child.single(),
		OnDelete: "a", Readable: true, ParentFrom: root.from(), parent: root}
	if len(columns) != len(root.key) {
		return l, refuse("children: columns of %s must match the primary key of %s, which has %d", child.Name, root.Name, len(root.key))
	}
	for i, name := range columns {
		c, err := child.column("children", name)
		if err != nil {
			return l, err
		}
		l.ChildColumns, l.ParentColumns = append(l.ChildColumns, c.Quoted), append(l.ParentColumns, root.key[i].Quoted)
		l.Indexed = l.Indexed || c.Indexed
	}
	_, err := db.ExecContext(ctx, "EXPLAIN SELECT FROM "+l.pairs(nil))
	return l, blame(err, "children: columns of %s do not fit the primary key of %s", child.Name, root.Name)
}
