package tables

import "github.com/jmoiron/sqlx"

// Ports returns all that the data jobs need, for scheduling.Env.Ports.
func Ports(db *sqlx.DB) []any {
	return []any{purgeStore{db}, &dormancyStore{db: db}, retentionStore{db}}
}
