package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/haru/haru/tasks/datajob"
)

// changer deletes or updates rows of a table, and deletes their listed children.
// A row that cannot be changed is counted with its reason, and the others go ahead.
type changer struct {
	graph

	source datajob.Source
	// set is the SET list of an update, or empty to delete.
	set string
	// triggers sums up the tables' triggers, which include their foreign keys, as they were when the graph was read.
	triggers string
	warnings []datajob.Note
	// fires is set if the change sets off one of the application's own triggers.
	fires bool
}

func openChanger(ctx context.Context, db *sqlx.DB, root *table, source datajob.Source, set string, children []datajob.Child) (*changer, error) {
	c := &changer{graph: graph{root: root}, source: source, set: set}
	if err := root.require(ctx, db, c.statement(root)); err != nil {
		return nil, err
	}
	if err := c.readChildren(ctx, db, children); err != nil {
		return nil, err
	}
	if err := db.GetContext(ctx, &c.triggers, c.triggersQuery()); err != nil {
		return nil, fmt.Errorf("read the triggers of %s: %w", root.Name, err)
	}
	if err := c.connect(ctx, db, set != ""); err != nil {
		return nil, err
	}
	c.warnings = c.notes()
	for _, t := range c.tables() {
		const onDelete, onUpdate = 1 << 3, 1 << 4 // Bits of pg_trigger.tgtype.
		event := onDelete
		if t == root && set != "" {
			event = onUpdate
		}
		var names []string
		if err := db.SelectContext(ctx, &names, `
			SELECT DISTINCT tgname FROM pg_trigger
			WHERE tgrelid = ANY ($1::oid[]) AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & $2 <> 0`, t.Family, event); err != nil {
			return nil, fmt.Errorf("read the triggers of %s: %w", t.Name, err)
		}
		for _, name := range names {
			c.fires = true
			c.warnings = append(c.warnings, datajob.Note{
				Text: fmt.Sprintf("trigger %s on %s will fire; a dry run cannot tell what it does", name, t.Name)})
		}
	}
	return c, nil
}

func (c *changer) statement(t *table) string {
	if t == c.root && c.set != "" {
		return "UPDATE " + t.from() + " SET " + c.set
	}
	return "DELETE FROM " + t.from()
}

func (c *changer) triggersQuery() string {
	var family []int64
	for _, t := range c.tables() {
		family = append(family, t.Family...)
	}
	return "SELECT coalesce(sum(oid::bigint), 0) FROM pg_trigger WHERE tgrelid = ANY (" + literal(pq.Int64Array(family)) + "::oid[])"
}

// begin prepares a batch. The tables are locked first, so that all later waits are for rows; and
// deferred constraints are checked at once, since a failure at commit could not be traced to its row.
func (c *changer) begin(ctx context.Context, tx querier, dryRun bool) error {
	names := make([]string, 0, 1+len(c.children))
	for _, t := range c.tables() {
		names = append(names, t.Name)
	}
	mode := "ROW EXCLUSIVE"
	if dryRun {
		mode = "ACCESS SHARE"
	}
	var triggers string
	err := tx.QueryRowContext(ctx, fmt.Sprintf("%s SET CONSTRAINTS ALL IMMEDIATE; LOCK TABLE %s IN %s MODE; %s",
		plannerSettings, strings.Join(names, ", "), mode, c.triggersQuery())).Scan(&triggers)
	switch {
	case err != nil:
		return fmt.Errorf("lock %s: %w", c.root.Name, err)
	case triggers != c.triggers:
		return fmt.Errorf("the foreign keys or triggers of %s or its children changed during the run", c.root.Name)
	}
	return nil
}

// outcome is a change together with the root rows that it was made to.
type outcome struct {
	datajob.Change

	changed []place
}

// apply changes those rows at the places that still meet the condition.
func (c *changer) apply(ctx context.Context, tx querier, places []place, condition string, dryRun bool) (outcome, error) {
	if len(places) == 0 {
		return outcome{}, nil
	}
	if dryRun {
		return c.preview(ctx, tx, places, condition)
	}
	if !slices.ContainsFunc(c.links, func(l link) bool { return l.role == follows || l.role == ties }) {
		done, err := c.try(ctx, tx, func() (outcome, error) { return c.changeAll(ctx, tx, places, condition) })
		if refusal(err) == "" {
			return done, err
		}
	}
	// PostgreSQL does not say which row it refused, so a refused group is halved until the row is alone.
	var total outcome
	deadline := time.Now().Add(time.Duration(c.source.StatementTimeout))
	for groups := [][]place{places}; len(groups) > 0; groups = groups[1:] {
		group := groups[0]
		done, err := c.try(ctx, tx, func() (outcome, error) { return c.changeFree(ctx, tx, group, condition) })
		switch why := refusal(err); {
		case err == nil:
			total.Merge(done.Change)
			total.changed = append(total.changed, done.changed...)
		case why == "":
			return outcome{}, err
		case len(group) == 1:
			total.Held.Add(why, 1)
		case time.Now().After(deadline):
			return outcome{}, datajob.ErrTimeout
		default:
			groups = append(groups, group[:len(group)/2], group[len(group)/2:])
		}
	}
	return total, nil
}

// try undoes work that the database refuses. Rows that a trigger or a SET NULL reaches cannot
// be locked beforehand, so the shortest lock_timeout there is stands in for not waiting at all.
func (c *changer) try(ctx context.Context, tx querier, work func() (outcome, error)) (outcome, error) {
	if _, err := tx.ExecContext(ctx, "SAVEPOINT try; SET LOCAL lock_timeout = 1"); err != nil {
		return outcome{}, err
	}
	done, err := work()
	end := fmt.Sprintf("SET LOCAL lock_timeout = %d; RELEASE try", time.Duration(c.source.LockTimeout).Milliseconds())
	if err != nil {
		if refusal(err) == "" {
			return done, err
		}
		end = "ROLLBACK TO try; RELEASE try"
	}
	if _, err := tx.ExecContext(ctx, end); err != nil {
		return done, err
	}
	return done, err
}

// changeAll is the usual case in one statement: nothing stands in any row's way.
func (c *changer) changeAll(ctx context.Context, tx querier, places []place, condition string) (outcome, error) {
	result, err := tx.ExecContext(ctx, c.statement(c.root)+" WHERE "+c.root.matching(places, condition))
	if err != nil {
		return outcome{}, err
	}
	rows, err := result.RowsAffected()
	if err == nil && rows != int64(len(places)) {
		err = errRowsLeftOut
	}
	return outcome{Change: datajob.Change{Rows: rows}, changed: places}, err
}

// changeFree locks what it can and changes the rows that nothing holds.
func (c *changer) changeFree(ctx context.Context, tx querier, places []place, condition string) (outcome, error) {
	locked, err := c.root.find(ctx, tx, places, condition, true)
	if err != nil {
		return outcome{}, err
	}
	missed := without(places, locked)
	busy, err := c.root.find(ctx, tx, missed, condition, false)
	if err != nil {
		return outcome{}, err
	}
	// A lock can land on a newer version of a row, which is not the one that the caller saw.
	rows, change, err := c.resolve(ctx, tx, without(places, missed), true)
	if err != nil {
		return outcome{}, err
	}
	change.Held.Add(datajob.Busy, int64(len(busy)))
	change.Unsettled = change.Unsettled || len(missed) > len(busy)
	if change.Rows > 0 {
		err = c.changeLocked(ctx, tx, rows, condition)
	}
	return outcome{Change: change, changed: rows[c.root]}, err
}

// changeLocked is one statement, so that foreign keys are checked only when parents and children are all gone.
func (c *changer) changeLocked(ctx context.Context, tx querier, rows map[*table][]place, condition string) error {
	var steps, checks []string
	for i, t := range c.tables() {
		if len(rows[t]) == 0 {
			continue
		}
		where := t.at(t.Name, rows[t])
		if t == c.root {
			where = t.matching(rows[t], condition)
		}
		steps = append(steps, fmt.Sprintf("haru_step%d AS (%s WHERE %s RETURNING 1)", i, c.statement(t), where))
		checks = append(checks, fmt.Sprintf("(SELECT count(*) FROM haru_step%d) = %d", i, len(rows[t])))
	}
	var whole bool
	err := tx.QueryRowContext(ctx, "WITH "+strings.Join(steps, ", ")+" SELECT "+and(checks...)).Scan(&whole)
	if err == nil && !whole {
		return errRowsLeftOut
	}
	return err
}

// preview only reads. Changing and rolling back would lock rows and fire triggers.
func (c *changer) preview(ctx context.Context, tx querier, places []place, condition string) (outcome, error) {
	due, err := c.root.find(ctx, tx, places, condition, false)
	if err != nil {
		return outcome{}, err
	}
	rows, change, err := c.resolve(ctx, tx, due, false)
	for _, l := range c.links {
		if err == nil && l.role == detaches && l.Readable && len(rows[l.parent]) > 0 {
			var referring int64
			err = tx.QueryRowContext(ctx, "SELECT count(*) FROM "+l.pairs(rows[l.parent])).Scan(&referring)
			change.Detached.Add(l.ChildName, referring)
		}
	}
	return outcome{Change: change, changed: rows[c.root]}, err
}

// errRowsLeftOut means that a statement changed fewer rows than it was given. If they were locked, a trigger is why.
var errRowsLeftOut = errors.New("the statement left rows out")
