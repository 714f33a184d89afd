package tables

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/tasks/datajob"
)

// graph is a table, its listed children and every reference into them.
type graph struct {
	root     *table
	children []*table
	links    []link
}

func (g *graph) tables() []*table { return append([]*table{g.root}, g.children...) }

func (g *graph) readChildren(ctx context.Context, db *sqlx.DB, listed []datajob.Child) error {
	for _, entry := range listed {
		child, err := readTable(ctx, db, "children", entry.Table)
		if err != nil {
			return err
		}
		for _, other := range g.tables() {
			if slices.ContainsFunc(child.Family, other.includes) {
				return refuse("children: %s overlaps %s; list a table once, and not the job's own, "+
					"whose rows go only when they are due themselves", child.Name, other.Name)
			}
		}
		if err := child.require(ctx, db, "DELETE FROM "+child.Name); err != nil {
			return err
		}
		g.children = append(g.children, child)
		if len(entry.Columns) > 0 {
			l, err := declaredLink(ctx, db, g.root, child, entry.Columns)
			if err != nil {
				return err
			}
			g.links = append(g.links, l)
		}
	}
	return nil
}

// connect reads the references and gives each its role. With rootStays, only the children are deleted.
func (g *graph) connect(ctx context.Context, db *sqlx.DB, rootStays bool) error {
	tables := g.tables()
	for _, t := range tables {
		links, err := readLinks(ctx, db, t)
		if err != nil {
			return err
		}
		g.links = append(g.links, links...)
	}
	for i, l := range g.links {
		if at := slices.IndexFunc(tables, func(t *table) bool { return t.includes(l.ChildOID) }); at >= 0 {
			g.links[i].child = tables[at]
		}
	}
	for i, l := range g.links {
		g.links[i].role = g.roleOf(l, rootStays)
	}
	if rootStays {
		g.links = slices.DeleteFunc(g.links, func(l link) bool { return l.parent == g.root && l.role != follows })
	}
	return g.refuseSurprises()
}

func (g *graph) roleOf(l link, rootStays bool) role {
	switch {
	case l.nulls() && (l.child == nil || l.child == g.root || l.child == l.parent || g.owned(l.child)):
		return detaches
	case l.child == nil, l.child == g.root && rootStays && l.cascades():
		return holds
	case l.child == g.root:
		return ties
	default:
		return follows
	}
}

// owned reports whether a child has a firmer tie than SET NULL. A review goes
// with its author, then, and not with the account that approved it.
func (g *graph) owned(child *table) bool {
	return slices.ContainsFunc(g.links, func(l link) bool { return l.child == child && l.parent != child && !l.nulls() })
}

func (g *graph) refuseSurprises() error {
	var unlisted []string
	for _, l := range g.links {
		if l.child == nil && l.cascades() {
			unlisted = append(unlisted, fmt.Sprintf("%s (%s)", l.ChildName, l.Name))
		}
	}
	if len(unlisted) > 0 {
		return refuse("deleting would cascade to %s; list in children what may be deleted too, or change the foreign key",
			strings.Join(unlisted, ", "))
	}
	reached := []*table{g.root}
	for i := 0; i < len(reached); i++ {
		for _, l := range g.links {
			if l.role == follows && l.parent == reached[i] && !slices.Contains(reached, l.child) {
				reached = append(reached, l.child)
			}
		}
	}
	for _, child := range g.children {
		if !slices.Contains(reached, child) {
			return refuse(`children: no foreign key leads from %s to %s through listed tables; list those in between, `+
				`or write {"table": ..., "columns": [...]}`, child.Name, g.root.Name)
		}
	}
	return nil
}

func (g *graph) notes() []datajob.Note {
	var notes []datajob.Note
	for _, l := range g.links {
		effect := map[role]string{
			follows:  "are deleted with their row of",
			holds:    "hold back their row of",
			ties:     "hold back, until they are due themselves, their row of",
			detaches: "stay, and lose their reference to",
		}[l.role]
		notes = append(notes, datajob.Note{Text: fmt.Sprintf("rows of %s %s %s (%s)", l.ChildName, effect, l.parent.Name, l.Name)})
		if !l.Indexed {
			notes = append(notes, missingIndex(l.ChildName, l.Partitioned, strings.Join(l.ChildColumns, ", "),
				"it is read in full for each row deleted from "+l.parent.Name))
		}
	}
	return notes
}
