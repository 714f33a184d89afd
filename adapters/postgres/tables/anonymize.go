package tables

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/haru/haru/tasks/datajob"
	dataretention "github.com/haru/haru/tasks/schedules/data-retention"
)

// anonymization turns the rules into a SET list, refusing those that cannot hold for every account.
func (t *table) anonymization(ctx context.Context, db *sqlx.DB, rules map[string]*datajob.Scalar) (string, error) {
	if len(rules) == 0 {
		return "", refuse(`anonymize is empty; give each personal column a rule, such as ` +
			`{"email": "deleted-{key}@example.invalid", "phone": null}, or set action to "delete"`)
	}
	links, err := readLinks(ctx, db, t)
	if err != nil {
		return "", err
	}
	var assignments []string
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		c, err := t.column("anonymize", name)
		if err != nil {
			return "", err
		}
		for _, l := range links {
			if slices.Contains(l.ParentColumns, c.Quoted) {
				return "", refuse("anonymize: %s refers to %s (%s), so it cannot change; remove its rule", l.ChildName, t.ref(c), l.Name)
			}
		}
		value, err := t.anonymous(c, rules[name])
		if err != nil {
			return "", err
		}
		assignment := c.Quoted + " = " + value
		if _, err := db.ExecContext(ctx, "EXPLAIN UPDATE "+t.Name+" SET "+assignment); err != nil {
			return "", blame(err, "anonymize: the rule does not fit %s", t.ref(c))
		}
		assignments = append(assignments, assignment)
	}
	return strings.Join(assignments, ", "), nil
}

func (t *table) anonymous(c column, rule *datajob.Scalar) (string, error) {
	const pattern = `"deleted-` + dataretention.KeyPlaceholder + `"`
	switch {
	case c.KeyPlace > 0:
		return "", refuse(`anonymize: %s is part of the primary key; remove its rule, or set action to "delete"`, t.ref(c))
	case rule == nil && c.NotNull:
		return "", refuse("anonymize: %s is NOT NULL; give it a constant, or a pattern such as %s", t.ref(c), pattern)
	case rule == nil:
		return "NULL", nil
	case strings.Contains(string(*rule), dataretention.KeyPlaceholder):
		return fmt.Sprintf("replace(%s, %s, concat_ws('-', %s))::%s", pq.QuoteLiteral(string(*rule)),
			pq.QuoteLiteral(dataretention.KeyPlaceholder), strings.Join(t.keyParts(), ", "), c.Type), nil
	case c.Unique:
		return "", refuse("anonymize: %s is unique, so a constant fits one account only; use a pattern such as %s", t.ref(c), pattern)
	default:
		return pq.QuoteLiteral(string(*rule)), nil
	}
}
