package tables

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/scheduling"
)

type (
	place   = datajob.Place
	querier = scheduling.Querier
)

// placeOf packs a row's ctid and tableoid into placeSize bytes. One such string for
// a whole result costs a fraction of a result row each.
func placeOf(relation string) string {
	return fmt.Sprintf("tidsend(%[1]s.ctid) || oidsend(%[1]s.tableoid)", relation)
}

const placeSize = 10

// placeList reads packed places.
type placeList []place

// Scan implements sql.Scanner.
func (l *placeList) Scan(src any) error {
	packed, _ := src.([]byte) // NULL is the empty list.
	*l = make(placeList, 0, len(packed)/placeSize)
	for ; len(packed) >= placeSize; packed = packed[placeSize:] {
		*l = append(*l, place{
			Block: binary.BigEndian.Uint32(packed),
			Item:  binary.BigEndian.Uint16(packed[4:]),
			Part:  binary.BigEndian.Uint32(packed[6:]),
		})
	}
	return nil
}

// selectPlaces evaluates a packed expression over "FROM rest".
func selectPlaces(ctx context.Context, db querier, packed, rest string) ([]place, error) {
	var found placeList
	err := db.QueryRowContext(ctx, "SELECT string_agg("+packed+", '') FROM "+rest).Scan(&found)
	return found, err
}

// at is the condition that a row of t, called relation in the query, lies at one of the places.
func (t *table) at(relation string, places []place) string {
	tids := make([]byte, 0, 16*len(places))
	var parts []byte
	for i, p := range places {
		if i > 0 {
			tids = append(tids, ',')
		}
		tids = append(strconv.AppendUint(append(tids, `"(`...), uint64(p.Block), 10), ',')
		tids = append(strconv.AppendUint(tids, uint64(p.Item), 10), `)"`...)
	}
	// The subquery keeps the planner from weighing each element.
	condition := fmt.Sprintf("%s.ctid = ANY ((SELECT '{%s}'::tid[])::tid[])", relation, tids)
	if t.single() {
		return condition
	}
	for i, p := range places {
		if i > 0 {
			parts = append(parts, ',')
		}
		parts = strconv.AppendUint(parts, uint64(p.Part), 10)
	}
	return condition + " AND " + filter(fmt.Sprintf(
		"(%[1]s.tableoid, %[1]s.ctid) IN (SELECT unnest('{%[2]s}'::oid[]), unnest('{%[3]s}'::tid[]))", relation, parts, tids))
}

// filter hides a condition from the planner, which would otherwise walk an index over
// the whole table for every batch rather than go straight to the places.
func filter(condition string) string { return "(" + condition + ") IS TRUE" }

// matching is the condition for the rows at the places that meet condition.
func (t *table) matching(places []place, condition string) string {
	return t.at(t.Name, places) + " AND " + filter(condition)
}

// find returns the places whose rows meet the condition. With lock it locks
// them, and leaves out those that someone else holds.
func (t *table) find(ctx context.Context, db querier, places []place, condition string, lock bool) ([]place, error) {
	if len(places) == 0 {
		return nil, nil
	}
	rows := "SELECT ctid, tableoid FROM " + t.from() + " WHERE " + t.matching(places, condition)
	if lock {
		rows += " FOR UPDATE SKIP LOCKED"
	}
	return selectPlaces(ctx, db, placeOf("found"), "("+rows+") AS found")
}

// without returns the places in all that are not in some.
func without(all, some []place) []place {
	drop := setOf(some)
	var rest []place
	for _, p := range all {
		if !drop[p] {
			rest = append(rest, p)
		}
	}
	return rest
}

func setOf[T comparable](members []T) map[T]bool {
	set := make(map[T]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return set
}
