package scheduling

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"reflect"
	"time"

	"github.com/haru/haru/tasks/alerts"
	"github.com/haru/haru/tasks/email"
)

// Env is what a job has at hand in its hooks, checks and runs.
type Env struct {
	// Schedule is the NAME of the schedules/NAME/config.json that the settings
	// came from, also when a script executes the job. It is the name for an
	// email.Guard and for state that the job keeps between runs.
	Schedule string
	Log      *slog.Logger
	Now      func() time.Time
	// Zone is the schedule's time zone.
	Zone *time.Location
	// DB is for reading, best through [CallDatabase]. Changes belong in [Run.Batch].
	DB *sql.DB
	// Ports are adapters that the wiring supplies; see [Port].
	Ports []any
}

// Port returns the first of the wiring's adapters that is a T, usually an
// interface that the job declares.
func Port[T any](env Env) (T, error) {
	for _, port := range env.Ports {
		if found, ok := port.(T); ok {
			return found, nil
		}
	}
	var none T
	return none, Permanent(fmt.Errorf("nothing implements %v; add an adapter to the Ports in the wiring", reflect.TypeFor[T]()))
}

// Mailer records mail for delivery through the usual pre-checks.
type Mailer interface {
	Send(ctx context.Context, messages []email.Message) ([]email.Receipt, error)
}

// Alerter tells the operators, once for each key.
type Alerter interface {
	Raise(ctx context.Context, alert alerts.Alert) (fresh bool, err error)
}
