package tables

import (
	"context"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/tasks/datajob"
	"github.com/haru/haru/tasks/schedules/purge"
)

type purgeStore struct{ db *sqlx.DB }

type expiredRows struct {
	*scanner

	changer *changer
}

// OpenExpired implements purge.Store.
func (s purgeStore) OpenExpired(ctx context.Context, settings purge.Settings, cutoff time.Time) (purge.Rows, error) {
	t, err := readTable(ctx, s.db, "table", settings.Table)
	if err != nil {
		return nil, err
	}
	deletedAt, err := t.timeColumn(ctx, s.db, "deleted_at_column", settings.DeletedAtColumn, settings.ColumnTimezone)
	if err != nil {
		return nil, err
	}
	extra, err := t.extra(ctx, s.db, settings.Where)
	if err != nil {
		return nil, err
	}
	changer, err := openChanger(ctx, s.db, t, settings.Source, "", settings.Children)
	if err != nil {
		return nil, err
	}
	notes := changer.warnings
	if !deletedAt.Indexed {
		notes = append(notes, missingIndex(t.Name, t.Partitioned, deletedAt.Quoted, "each run reads the whole table once"))
	}
	return expiredRows{changer: changer, scanner: &scanner{
		db: s.db, table: t, source: settings.Source, notes: notes,
		condition: and(deletedAt.before(cutoff), extra), indexed: deletedAt.Indexed,
	}}, nil
}

// Delete implements purge.Rows.
func (r expiredRows) Delete(ctx context.Context, tx querier, places []place, dryRun bool) (datajob.Change, error) {
	if err := r.changer.begin(ctx, tx, dryRun); err != nil {
		return datajob.Change{}, err
	}
	done, err := r.changer.apply(ctx, tx, places, r.condition, dryRun)
	return done.Change, timedOut(ctx, err)
}

// Independent implements purge.Rows.
func (r expiredRows) Independent() bool {
	return !r.changer.fires && !slices.ContainsFunc(r.changer.links, func(l link) bool { return l.role != holds })
}
