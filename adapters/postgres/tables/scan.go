package tables

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/haru/haru/adapters/postgres/jobtx"
	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/scheduling"
)

const (
	// stretchBlocks bounds one read to 4 MB of table, and with that its time and memory.
	stretchBlocks = 512
	// fewRows is the most that is fetched through an index; beyond it, reading in order is cheaper.
	fewRows = 20000
	// bookmarkTime is short because a run that was stopped still sets its bookmark.
	bookmarkTime = 2 * time.Second
)

// scanner finds rows by block range, which needs no index and reads each block once.
type scanner struct {
	db        *sqlx.DB
	table     *table
	condition string
	source    datajob.Source
	notes     []datajob.Note
	// indexed says that an index serves the condition, so a few rows can be found without reading the table.
	indexed bool

	blocks int64
	// sizes holds the partitions' lengths when the scan began. What is written beyond them is left to the next scan.
	sizes pq.Int64Array
}

// Name implements datajob.Rows.
func (s *scanner) Name() string { return s.table.Name }

// Notes implements datajob.Rows.
func (s *scanner) Notes() []datajob.Note { return s.notes }

// Bookmark implements datajob.Rows.
func (s *scanner) Bookmark(ctx context.Context, schedule string) (place, error) {
	return scheduling.CallDatabase(ctx, scheduling.LeaseTime, func(ctx context.Context) (at place, err error) {
		err = s.db.GetContext(ctx, &at, `SELECT block, item, part FROM haru.bookmarks WHERE (schedule, table_name) = ($1, $2)`,
			schedule, s.table.Name)
		if errors.Is(err, sql.ErrNoRows) {
			return at, nil
		}
		return at, err
	})
}

// SetBookmark implements datajob.Rows.
func (s *scanner) SetBookmark(ctx context.Context, schedule string, at place) error {
	_, err := scheduling.CallDatabase(ctx, bookmarkTime, func(ctx context.Context) (sql.Result, error) {
		return s.db.ExecContext(ctx, `
			INSERT INTO haru.bookmarks (schedule, table_name, block, item, part) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (schedule, table_name) DO UPDATE SET block = $3, item = $4, part = $5`,
			schedule, s.table.Name, at.Block, at.Item, at.Part)
	})
	return err
}

// Scan implements datajob.Rows.
func (s *scanner) Scan(ctx context.Context, from place) (datajob.Stretch, error) {
	if s.blocks == 0 {
		s.blocks = stretchBlocks
	}
	for {
		var stretch datajob.Stretch
		err := s.readOnly(ctx, func(ctx context.Context, tx querier) (err error) {
			stretch, err = s.read(ctx, tx, from)
			return err
		})
		switch {
		case err == nil:
			slices.SortFunc(stretch.Places, place.Compare)
			first, _ := slices.BinarySearchFunc(stretch.Places, from, place.Compare)
			stretch.Places = stretch.Places[first:]
			return stretch, nil
		case !errors.Is(err, datajob.ErrTimeout) || s.blocks == 1:
			return stretch, fmt.Errorf("read %s: %w", s.table.Name, err)
		}
		s.blocks /= 2
	}
}

func (s *scanner) read(ctx context.Context, tx querier, from place) (datajob.Stretch, error) {
	t := s.table
	if s.sizes == nil || from == (place{}) {
		s.sizes = nil
		if err := tx.QueryRowContext(ctx, `
			SELECT array_agg(coalesce(pg_relation_size(oid), 0) / current_setting('block_size')::int)
			FROM unnest($1::oid[]) oid`, t.Family).Scan(&s.sizes); err != nil {
			return datajob.Stretch{}, err
		}
	}
	if s.indexed {
		s.indexed = false
		found, err := selectPlaces(ctx, tx, placeOf("found"), fmt.Sprintf(
			"(SELECT ctid, tableoid FROM %s WHERE %s LIMIT %d) AS found", t.from(), s.condition, fewRows))
		if err != nil || len(found) < fewRows {
			s.indexed = err == nil
			return datajob.Stretch{Places: found, End: true}, err
		}
	}

	// The same range is read in every partition that reaches it.
	first, reaching := int64(from.Block), int64(0)
	for _, size := range s.sizes {
		if size > first {
			reaching++
		}
	}
	next := first + max(1, s.blocks/max(1, reaching))
	found, err := selectPlaces(ctx, tx, placeOf(t.Name), fmt.Sprintf(
		"%s WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)' AND %s", t.from(), first, next, filter(s.condition)))
	return datajob.Stretch{
		Places: found,
		Next:   place{Block: uint32(next)},
		End:    next >= slices.Max(s.sizes),
	}, err
}

// plannerSettings suit fetches by ctid. The planner prices one as a random read, though a
// batch's rows lie together in blocks that were just read; and compiling never pays here.
const plannerSettings = "SET LOCAL random_page_cost = 1; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0;"

func (s *scanner) readOnly(ctx context.Context, read func(context.Context, querier) error) error {
	return jobtx.Run(ctx, s.db.DB, s.source.BatchOptions(), func(ctx context.Context, tx querier) (string, error) {
		if _, err := tx.ExecContext(ctx, plannerSettings+"SET TRANSACTION READ ONLY"); err != nil {
			return "", err
		}
		return "ROLLBACK", timedOut(ctx, read(ctx, tx))
	})
}
