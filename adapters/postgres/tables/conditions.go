package tables

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

// Conditions are put together from parts and used in several statements,
// so their values are quoted literals rather than numbered parameters.

func moment(t time.Time) string {
	return "timestamptz '" + t.UTC().Format("2006-01-02 15:04:05.000000") + "+00'"
}

// placeholders ends the values that frameworks store for "never", such as year 1 or the epoch.
const placeholders = "timestamptz '1970-01-03 00:00:00+00'"

// timeColumn reads a timestamptz, timestamp or date column as a moment.
type timeColumn struct {
	column

	ref  string
	zone string
}

func (t *table) timeColumn(ctx context.Context, db *sqlx.DB, setting, name, zone string) (timeColumn, error) {
	c, err := t.column(setting, name)
	if err != nil {
		return timeColumn{}, err
	}
	tc := timeColumn{column: c, ref: t.ref(c), zone: pq.QuoteLiteral(zone)}
	switch {
	case c.Base == "timestamptz":
		return tc, nil
	case c.Base != "timestamp" && c.Base != "date":
		return tc, refuse("%s: %s is %s; it must be a timestamptz, timestamp or date", setting, tc.ref, c.Type)
	case zone == "":
		return tc, refuse(`%s: %s is a %s, which has no time zone; set column_timezone to the zone `+
			`that the application writes it in, such as "UTC" or "Asia/Seoul"`, setting, tc.ref, c.Base)
	}
	_, err = db.ExecContext(ctx, "SELECT now() AT TIME ZONE $1", zone)
	return tc, blame(err, "column_timezone")
}

// earliest is the first moment that the value can stand for.
func (c timeColumn) earliest() string {
	if c.Base == "timestamptz" {
		return c.ref
	}
	return fmt.Sprintf("(%s::timestamp AT TIME ZONE %s)", c.ref, c.zone)
}

// latest is the last: a date counts as the end of its day, so that nothing happens early.
func (c timeColumn) latest() string {
	if c.Base == "date" {
		return fmt.Sprintf("((%s + time '23:59:59.999999') AT TIME ZONE %s)", c.ref, c.zone)
	}
	return c.earliest()
}

// before is the condition that the value is a real time before cutoff, in a form that an index on the column serves.
func (c timeColumn) before(cutoff time.Time) string {
	exact := fmt.Sprintf("%[1]s < %[2]s AND %[1]s > %[3]s", c.latest(), moment(cutoff), placeholders)
	if c.Base == "timestamptz" {
		return exact
	}
	return fmt.Sprintf("%s < (%s AT TIME ZONE 'UTC') AND %s", c.ref, moment(cutoff.Add(24*time.Hour)), exact)
}

// value is t as the column stores it.
func (c timeColumn) value(t time.Time) string {
	if c.Base == "timestamptz" {
		return moment(t)
	}
	return fmt.Sprintf("(%s AT TIME ZONE %s)", moment(t), c.zone)
}

// equals is the condition that the column holds value, which must be valid for its type: an enum's label, say.
func (t *table) equals(ctx context.Context, db *sqlx.DB, setting string, c column, value string) (string, error) {
	condition := t.ref(c) + " = " + pq.QuoteLiteral(value)
	_, err := db.ExecContext(ctx, "EXPLAIN SELECT FROM "+t.Name+" WHERE "+condition)
	return condition, blame(err, "%s does not fit %s", setting, t.ref(c))
}

// extra checks the user's own condition and returns it ready to be joined with AND.
// It must be one expression: "a) OR (b" would otherwise widen what a job destroys.
func (t *table) extra(ctx context.Context, db *sqlx.DB, where string) (string, error) {
	if strings.TrimSpace(where) == "" {
		return "true", nil
	}
	const what = "where must be one SQL condition on %s"
	condition := "(" + where + "\n)"
	// With a parameter the text is prepared, which refuses a second statement.
	for _, form := range []string{condition, "CASE WHEN " + where + "\nTHEN true END"} {
		if _, err := db.ExecContext(ctx, "EXPLAIN SELECT FROM "+t.Name+" WHERE "+form+" LIMIT $1", 0); err != nil {
			return "", blame(err, what, t.Name)
		}
	}
	// Without one, a $1 of the user's is refused.
	_, err := db.ExecContext(ctx, "EXPLAIN SELECT FROM "+t.Name+" WHERE "+condition)
	return condition, blame(err, what, t.Name)
}

func and(conditions ...string) string { return strings.Join(conditions, " AND ") }

// literal quotes one of lib/pq's arrays, whose Value cannot fail.
func literal(array driver.Valuer) string {
	text, _ := array.Value()
	return pq.QuoteLiteral(fmt.Sprint(text))
}
