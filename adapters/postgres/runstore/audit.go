package runstore

import (
	"context"
	"database/sql"

	"github.com/haru/haru/tasks/scheduling"
)

// audited commits a change with its audit record. If nothing changed it returns unchanged.
func (s *Store) audited(ctx context.Context, audit scheduling.AuditRecord, unchanged error, change func(*sql.Tx) (bool, error)) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		changed, err := change(tx)
		if err != nil {
			return err
		}
		if !changed {
			return unchanged
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO haru.schedule_audit (at, actor, action, schedule_id, detail) VALUES ($1, $2, $3, $4, $5)`,
			audit.At, audit.Actor, audit.Action, audit.ScheduleID, audit.Detail)
		return err
	})
}

// Audit returns a page, newest first, and the number of records.
func (s *Store) Audit(ctx context.Context, page scheduling.Page) ([]scheduling.AuditRecord, int, error) {
	var total int
	if err := s.db.QueryRowContext(ctx, `SELECT count(*) FROM haru.schedule_audit`).Scan(&total); err != nil {
		return nil, 0, err
	}
	limit, offset := page.Bounds()
	records, err := queryAll(ctx, s.db, func(row scanner) (r scheduling.AuditRecord, err error) {
		err = row.Scan(&r.At, &r.Actor, &r.Action, &r.ScheduleID, &r.Detail)
		return r, err
	}, `SELECT at, actor, action, schedule_id, detail FROM haru.schedule_audit ORDER BY seq DESC LIMIT $1 OFFSET $2`, limit, offset)
	return records, total, err
}
