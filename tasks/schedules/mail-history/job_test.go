package mailhistory_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/adapters/postgres/mailstore"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testjobs"
	mailhistory "github.com/haru/haru/tasks/schedules/mail-history"
	"github.com/haru/haru/tasks/scheduling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestContentGoesFirstThenRowsAndNeverWhatIsOpen(t *testing.T) {
	db, _ := testenv.Postgres(t)
	// Of each status and age, 1,500 mails that share a body.
	db.MustExec(`
		CREATE TEMP TABLE kinds ON COMMIT DROP AS SELECT row_number() OVER () AS body, status, now() - days * interval '1 day' AS at, days
		FROM unnest('{sent,failed,unknown,queued}'::text[]) status, unnest('{29,31,364,366}'::int[]) days;
		INSERT INTO haru.bodies OVERRIDING SYSTEM VALUE SELECT body, '{}' FROM kinds;
		INSERT INTO haru.mail (id, created_at, fingerprint, body_id, resend_unknown, key, recipient, display_name, guard_schedule, guard_subject)
		SELECT body * 10000 + n, at, 0, body, false, status || days, n || '@example.com', '', '', '' FROM kinds, generate_series(1, 1500) n;
		INSERT INTO haru.deliveries (id, due_at, finished_at, status)
		SELECT body * 10000 + n, at, CASE WHEN status <> 'queued' THEN at + n / 700 * interval '1 second' END, status
		FROM kinds, generate_series(1, 1500) n`)
	clock := testenv.NewClock(time.Now())
	h := testjobs.New(t, testjobs.Options{
		Jobs: []scheduling.Definition{mailhistory.Job()}, DB: db.DB, Now: clock.Now, Ports: []any{mailstore.New(db)},
	})
	for _, want := range []struct{ result, cleared, bodies string }{
		{"cleared the content of 6000 mails and deleted 3000", "failed31 failed364 sent31 sent364", "10"},
		{"cleared the content of 3000 mails and deleted 3000", "failed29 failed31 sent29 sent31", "8"},
	} {
		run := h.Run("mail-history")
		var cleared, bodies string
		err := db.QueryRow(`SELECT string_agg(DISTINCT key, ' '), (SELECT count(*) FROM haru.bodies) FROM haru.mail WHERE body_id IS NULL`).Scan(&cleared, &bodies)
		if got := fmt.Sprint(run.Result, run.Error, cleared, bodies); err != nil || got != fmt.Sprint(want.result, want.cleared, want.bodies) {
			t.Fatalf("got %s, want %v: %v", got, want, err)
		}
		clock.Set(clock.Now().AddDate(0, 0, 2))
	}
}

func TestRowsCannotGoBeforeTheirContent(t *testing.T) {
	_, err := testjobs.Load(t, map[string]string{"mail-history": `{"content_days": 90, "row_days": 30}`}, mailhistory.Job())
	if err == nil || !strings.Contains(err.Error(), "content_days") {
		t.Errorf("got %v", err)
	}
}
