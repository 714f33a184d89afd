package runstore

import (
	"context"

	"github.com/haru/haru/tasks/alerts"
)

// oweAlerts is a statement that stores what encodeAlerts gave for parameter.
func oweAlerts(parameter string) string {
	return `INSERT INTO haru.owed_alerts SELECT a->>0, a->>1, a->>2, a->>3
		FROM jsonb_array_elements(` + parameter + `::jsonb) a ON CONFLICT DO NOTHING`
}

// encodeAlerts leaves out nil.
func encodeAlerts(owed ...*alerts.Alert) (string, error) {
	rows := [][4]string{}
	for _, a := range owed {
		if a != nil {
			rows = append(rows, [4]string{a.Key, string(a.Level), a.Title, a.Text})
		}
	}
	return encode(rows)
}

// MarkOverdue notes that no worker takes a run, and stores the alert that says so.
func (s *Store) MarkOverdue(ctx context.Context, runID string, alert *alerts.Alert) error {
	encoded, err := encodeAlerts(alert)
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, `WITH owed AS (`+oweAlerts("$2")+`)
		UPDATE haru.runs SET overdue = true, late = true WHERE id = $1`, runID, encoded)
	return err
}

// OwedAlerts returns alerts that have yet to be raised.
func (s *Store) OwedAlerts(ctx context.Context, limit int) ([]alerts.Alert, error) {
	return queryAll(ctx, s.db, func(row scanner) (a alerts.Alert, err error) {
		err = row.Scan(&a.Key, &a.Level, &a.Title, &a.Text)
		return a, err
	}, `SELECT key, level, title, text FROM haru.owed_alerts LIMIT $1`, limit)
}

// ForgetAlert removes an alert that has been raised.
func (s *Store) ForgetAlert(ctx context.Context, key string) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM haru.owed_alerts WHERE key = $1`, key)
	return err
}
