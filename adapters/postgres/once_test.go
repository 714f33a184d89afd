package postgres_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/haru/haru/adapters/postgres"
	"github.com/haru/haru/internal/faultproxy"
	"github.com/haru/haru/internal/testenv"
)

func TestAStatementWhoseReplyIsLostRunsOnceAndADeadIdleConnectionCostsNothing(t *testing.T) {
	direct, url := testenv.EmptyPostgres(t)
	direct.MustExec(`CREATE TABLE calls (n integer)`)
	link, err := faultproxy.Start(url)
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	db, err := postgres.Open(t.Context(), link.URL(), 2)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()

	link.Set(faultproxy.Fault{LoseReplyTo: regexp.MustCompile("INSERT")})
	var calls int
	_, execErr := db.Exec(`INSERT INTO calls VALUES ($1)`, 1)
	if queryErr := db.Get(&calls, `INSERT INTO calls VALUES ($1) RETURNING n`, 2); execErr == nil || queryErr == nil {
		t.Errorf("lost replies gave %v and %v", execErr, queryErr)
	}
	for range 2 {
		if err := db.Get(&calls, `SELECT count(*) FROM calls`); err != nil || calls != 2 {
			t.Errorf("two statements ran %d times: %v", calls, err)
		}
		link.Cut()
		time.Sleep(100 * time.Millisecond)
	}
}
