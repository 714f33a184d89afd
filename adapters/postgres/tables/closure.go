package tables

import (
	"context"
	"slices"

	"github.com/haru/haru/tasks/datajob"
)

// node is a row that would be changed.
type node struct {
	// referents are the rows that this one refers to. They cannot go while it stays.
	referents []referent
	followers []place
	table     *table
	// held is why the row must stay.
	held string
}

type referent struct {
	at place
	// why is the referent's reason to stay; empty passes on this row's own.
	why string
}

// closure works out which of a batch's rows can go and what goes with them. It locks every row before it looks
// for references to it, so none can be added, and it takes no lock that it would have to wait for.
type closure struct {
	graph *graph
	db    querier
	lock  bool
	nodes map[place]*node
	tied  bool
}

// resolve returns the rows to change, by table, and counts the roots that must stay.
func (g *graph) resolve(ctx context.Context, db querier, roots []place, lock bool) (map[*table][]place, datajob.Change, error) {
	c := closure{graph: g, db: db, lock: lock, nodes: make(map[place]*node, len(roots))}
	for _, p := range roots {
		c.nodes[p] = &node{table: g.root}
	}
	for level := (map[*table][]place{g.root: roots}); len(level) > 0; {
		next := map[*table][]place{}
		for _, l := range g.links {
			parents := slices.DeleteFunc(slices.Clone(level[l.parent]), func(p place) bool { return c.nodes[p].held != "" })
			if len(parents) == 0 {
				continue
			}
			fresh, err := c.explore(ctx, l, parents)
			if err != nil {
				return nil, datajob.Change{}, err
			}
			if len(fresh) > 0 {
				next[l.child] = append(next[l.child], fresh...)
			}
		}
		level = next
	}
	c.spreadHolds()
	rows, change := c.collect(roots)
	return rows, change, nil
}

// explore follows one link from the parents and returns the child rows that are new.
func (c *closure) explore(ctx context.Context, l link, parents []place) ([]place, error) {
	switch {
	case l.role == detaches, !l.Readable && !l.cascades():
		// The database has the last word, and a refusal is traced to its row.
		return nil, nil
	case l.role == holds:
		held, err := selectPlaces(ctx, c.db, placeOf("p"),
			l.parents(parents)+" AND EXISTS (SELECT FROM "+l.children()+" WHERE "+l.join()+")")
		for _, p := range held {
			c.nodes[p].held = heldBy(l.Name)
		}
		return nil, err
	}
	pairs, err := selectPlaces(ctx, c.db, placeOf("p")+" || "+placeOf("c"), l.pairs(parents))
	if err != nil {
		return nil, err
	}
	var fresh []place
	for pair := range slices.Chunk(pairs, 2) {
		parent, child := c.nodes[pair[0]], c.nodes[pair[1]]
		switch {
		case l.role == ties && child == nil:
			parent.held, c.tied = heldBy(l.Name), true
			continue
		case l.role == ties:
			child.referents = append(child.referents, referent{pair[0], heldBy(l.Name)})
			continue
		case child == nil:
			child = &node{table: l.child}
			c.nodes[pair[1]] = child
			fresh = append(fresh, pair[1])
		}
		child.referents = append(child.referents, referent{at: pair[0]})
		parent.followers = append(parent.followers, pair[1])
	}
	if !c.lock {
		return fresh, nil
	}
	locked, err := l.child.find(ctx, c.db, fresh, "true", true)
	for _, p := range without(fresh, locked) {
		c.nodes[p].held = datajob.Busy
	}
	return fresh, err
}

func (c *closure) spreadHolds() {
	var staying []*node
	for _, n := range c.nodes {
		if n.held != "" {
			staying = append(staying, n)
		}
	}
	for i := 0; i < len(staying); i++ {
		for _, r := range staying[i].referents {
			if n := c.nodes[r.at]; n.held == "" {
				if n.held = r.why; n.held == "" {
					n.held = staying[i].held
				}
				staying = append(staying, n)
			}
		}
	}
}

// collect takes the free roots and all that follows them. The children of a root that stays are left alone.
func (c *closure) collect(roots []place) (map[*table][]place, datajob.Change) {
	change := datajob.Change{Unsettled: c.tied}
	var going []place
	for _, p := range roots {
		if why := c.nodes[p].held; why != "" {
			change.Held.Add(why, 1)
		} else {
			going = append(going, p)
		}
	}
	rows := map[*table][]place{}
	for i := 0; i < len(going); i++ {
		if n := c.nodes[going[i]]; n != nil {
			delete(c.nodes, going[i])
			rows[n.table] = append(rows[n.table], going[i])
			going = append(going, n.followers...)
		}
	}
	change.Rows = int64(len(rows[c.graph.root]))
	for _, child := range c.graph.children {
		change.Children.Add(child.Name, int64(len(rows[child])))
	}
	return rows, change
}
