package systems

import (
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/workload"
)

// Record is where a system writes what became of each mail.
type Record struct {
	// rows is a FROM item with the columns recipient and status.
	rows string
	// indexed is an expression that finds a mail quickly, and valueOf gives its value.
	indexed string
	valueOf func(workload.Mail) string
}

// Recipients lists those of the mails that have a status.
func (r Record) Recipients(t *rig.Trial, status string) ([]string, error) {
	rows, err := t.DB.Query(t.Ctx, "SELECT recipient FROM "+r.rows+" WHERE status = $1", status)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// AllSent looks up a few mails, by index whatever the table's statistics say.
func (r Record) AllSent(t *rig.Trial, mails []workload.Mail) (sent bool, err error) {
	values := make([]string, len(mails))
	for i, mail := range mails {
		values[i] = r.valueOf(mail)
	}
	// OFFSET 0 keeps the planner from turning the lookups into a scan.
	query := fmt.Sprintf(`SELECT count(*) = cardinality($1::text[]) FROM unnest($1::text[]) AS wanted,
		LATERAL (SELECT status FROM %s WHERE %s = wanted OFFSET 0) AS found WHERE status = 'sent'`, r.rows, r.indexed)
	err = pgx.BeginFunc(t.Ctx, t.DB, func(tx pgx.Tx) error {
		if _, err := tx.Exec(t.Ctx, "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off"); err != nil {
			return err
		}
		return tx.QueryRow(t.Ctx, query, values).Scan(&sent)
	})
	return sent, err
}
