package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lib/pq"

	"github.com/haru/haru/tasks/datajob"
)

// SQLSTATE codes and classes.
const (
	queryCanceled    = "57014"
	lockNotAvailable = "55P03"
	deadlockDetected = "40P01"
	// movedRow is reported for a row that another transaction moved to another partition.
	movedRow            = "40001"
	foreignKeyViolation = "23503"

	dataException      = "22"
	integrityViolation = "23"
	syntaxOrAccess     = "42"
	notSupported       = "0A"
)

// triggerClasses are the errors of PL/pgSQL, of other languages, and of a trigger that changes the statement's own rows.
var triggerClasses = []string{"P0", "2F", "38", "39", "27"}

// blame turns PostgreSQL's complaint about a statement into an error in the settings. An outage stays an outage.
func blame(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	what := fmt.Sprintf(format, args...)
	if pg := pq.As(err); pg != nil {
		switch pg.Code.Class() {
		case dataException, integrityViolation, syntaxOrAccess, notSupported:
			return refuse("%s: %s", what, pg.Message)
		}
	}
	return fmt.Errorf("%s: %w", what, err)
}

// timedOut marks a statement timeout, to which a job answers with less work at a time.
func timedOut(ctx context.Context, err error) error {
	if ctx.Err() == nil && pq.As(err, queryCanceled) != nil {
		return fmt.Errorf("%w: %w", datajob.ErrTimeout, err)
	}
	return err
}

// refusal says why the database refused one of the rows, or "" if the error is not about a row.
// It leaves out PostgreSQL's message, which may quote the row.
func refusal(err error) string {
	if errors.Is(err, errRowsLeftOut) {
		return "cancelled by a trigger"
	}
	pg := pq.As(err)
	if pg == nil {
		return ""
	}
	switch {
	case pg.Code == lockNotAvailable, pg.Code == deadlockDetected, pg.Code == movedRow:
		return datajob.Busy
	case pg.Code == foreignKeyViolation && pg.Constraint != "":
		return heldBy(pg.Constraint)
	case pg.Code.Class() == integrityViolation && pg.Constraint != "":
		return "constraint " + pg.Constraint
	case pg.Code.Class() == integrityViolation && pg.Column != "":
		return fmt.Sprintf("%s.%s cannot be NULL", pg.Table, pg.Column)
	case pg.Routine == "exec_stmt_raise", slices.Contains(triggerClasses, string(pg.Code.Class())):
		return fmt.Sprintf("refused by a trigger (SQLSTATE %s)", pg.Code)
	case pg.Code.Class() == integrityViolation, pg.Code.Class() == dataException:
		return "refused by the database: " + pg.Code.Name()
	}
	return ""
}

func heldBy(constraint string) string { return "foreign key " + constraint }
