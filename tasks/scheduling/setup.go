package scheduling

import (
	"database/sql"
	"log/slog"
	"time"
)

// Setup is what every part of scheduling is built from.
type Setup struct {
	Catalog    *Catalog
	Timetables Timetables
	// Now decides which ticks are due, so replicas should share one: the database's.
	Now func() time.Time
	Log *slog.Logger
	// DB and Ports are handed to jobs; see [Env].
	DB    *sql.DB
	Ports []any
}
