package dormancy_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testtables"
	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/schedules/dormancy"
	"github.com/haru/haru/tasks/scheduling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type counts = map[string]int64

const (
	mails    = `SELECT count(*) FROM haru.messages`
	statuses = `SELECT status FROM accounts ORDER BY id`
)

// accounts has n that were last used five years ago.
func accounts(n int) string {
	return fmt.Sprintf(`CREATE TABLE accounts (id int PRIMARY KEY, email text, name text, status text, last_login_at timestamptz, created_at timestamptz);
		INSERT INTO accounts SELECT i, 'user' || i || '@example.com', '김하나', 'active', NULL, '2022-01-01' FROM generate_series(1, %d) i;`, n)
}

// site starts at 02:00 on 2027-03-01 in Seoul.
func site(t *testing.T, schema, keys string) *testtables.Site {
	t.Helper()
	t.Parallel()
	s := testtables.New(t, schema)
	s.Clock.Set(time.Date(2027, 2, 28, 17, 0, 0, 0, time.UTC))
	s.Deploy("dormancy", keys)
	return s
}

// wantedMail asks the job's guard about each waiting mail, as delivery does.
func wantedMail(t *testing.T, s *testtables.Site, change func(*dormancy.Settings)) []bool {
	t.Helper()
	job := dormancy.Job()
	settings := job.Defaults()
	if change != nil {
		change(&settings)
	}
	var subjects []string
	if err := s.SQL.Select(&subjects, `SELECT guard_subject FROM haru.mail JOIN haru.deliveries USING (id)
		WHERE status = 'queued' AND guard_schedule = 'dormancy' ORDER BY recipient, id`); err != nil {
		t.Fatal(err)
	}
	wanted, err := job.Wanted(t.Context(), scheduling.Env{Schedule: "dormancy", Ports: s.Ports}, settings, subjects)
	if err != nil {
		t.Fatal(err)
	}
	return wanted
}

func expectWanted(t *testing.T, s *testtables.Site, want ...bool) {
	t.Helper()
	if got := wantedMail(t, s, nil); !slices.Equal(got, want) {
		t.Fatalf("the guard says %v, want %v", got, want)
	}
}

func TestEveryAccountIsReachedThoughTheJobChangesWhatItWalks(t *testing.T) {
	s := site(t, accounts(1200), ``)
	s.Succeed("dormancy", counts{"warned": 1200, "dormant": 0, "batches": 3})
	s.FinishMail(email.Sent)
	s.Days(31)
	s.Succeed("dormancy", counts{"warned": 0, "dormant": 1200})
	s.Expect(`SELECT count(DISTINCT recipient) || ' ' || count(*) FROM haru.messages WHERE class = 'bulk'`, "1200 1200")
	s.Expect(`SELECT DISTINCT status FROM accounts`, "dormant")
}

func TestTheNoticeRunsFromWhenTheWarningWasReallySent(t *testing.T) {
	s := site(t, accounts(1), ``)
	s.Succeed("dormancy", counts{"warned": 1})
	s.Days(45)
	s.Succeed("dormancy", counts{"warned": 0, "dormant": 0})
	s.FinishMail(email.Sent)
	sent := s.Clock.Now()
	s.Succeed("dormancy", counts{"warned": 0, "dormant": 0})

	// The notice outlives the mail history.
	s.Exec(`DELETE FROM haru.mail`)
	s.Clock.Set(sent.Add(30*24*time.Hour - time.Hour))
	s.Succeed("dormancy", counts{"dormant": 0})
	s.Clock.Set(sent.Add(30 * 24 * time.Hour))
	s.Succeed("dormancy", counts{"dormant": 1})
}

func TestFortyNightsGiveTwoWarnings(t *testing.T) {
	s := site(t, accounts(1), `"send_completed": true, "login_url": "https://example.com/login"`)
	var history []string
	for night := range 40 {
		run := s.Succeed("dormancy", nil)
		for _, counter := range []string{"warned", "dormant", "completed_mails"} {
			if run.Counters[counter] > 0 {
				history = append(history, fmt.Sprint(night, ":", counter))
			}
		}
		if run.Counters["warned"]+run.Counters["completed_mails"] > 0 {
			expectWanted(t, s, true)
		}
		s.FinishMail(email.Sent)
		s.Days(1)
	}
	if got := strings.Join(history, " "); got != "0:warned 23:warned 30:dormant 30:completed_mails" {
		t.Errorf("history: %s", got)
	}
	s.Expect(`SELECT concat_ws(' ', c ->> 'template', c #>> '{data,days_left}', c #>> '{data,dormant_on}', c #>> '{data,name}', c #>> '{data,login_url}')
		FROM haru.mail, LATERAL (SELECT content::json AS c) j ORDER BY id`,
		"account/dormancy_warning 30 2027-03-31 김하나 https://example.com/login,"+
			"account/dormancy_warning 7 2027-03-31 김하나 https://example.com/login,"+
			"account/dormancy_completed 2027-03-31 김하나 https://example.com/login")
}

func TestALoginCancelsEverything(t *testing.T) {
	s := site(t, accounts(5), ``)
	s.Succeed("dormancy", counts{"warned": 5})
	s.Exec(`UPDATE accounts SET last_login_at = $1 WHERE id = 1`, s.Clock.Now())
	s.Exec(`UPDATE accounts SET email = 'user2@example.org' WHERE id = 2;
		UPDATE accounts SET status = 'banned' WHERE id = 3; DELETE FROM accounts WHERE id = 4`)
	expectWanted(t, s, false, false, false, false, true)

	// Even if the warning had left, it does not count for the next idle year.
	s.FinishMail(email.Sent)
	s.Exec(`DELETE FROM accounts WHERE id > 1`)
	s.Days(400)
	s.Succeed("dormancy", counts{"warned": 1, "dormant": 0})
	s.Expect(`SELECT key || ' ' || days_left FROM haru.idle_accounts`, "1 30")
}

func TestAnAccountMadeActiveAgainIsWarnedAgain(t *testing.T) {
	s := site(t, accounts(1), ``)
	s.Succeed("dormancy", nil)
	s.FinishMail(email.Sent)
	s.Days(31)
	s.Succeed("dormancy", counts{"dormant": 1})
	s.Exec(`UPDATE accounts SET status = 'active'`)
	s.Succeed("dormancy", counts{"warned": 1, "dormant": 0})
}

func TestUnreachableAccountsFollowThePolicy(t *testing.T) {
	s := site(t, accounts(4)+`UPDATE accounts SET email = (ARRAY[NULL, '', 'not an address'])[id] WHERE id < 4;`, ``)
	s.Reported(s.Succeed("dormancy", counts{"warned": 1, "unreachable": 3}), "3 accounts have no usable address")
	s.Exec(`INSERT INTO haru.suppressions VALUES (haru.address_digest('user4@example.com'), 'hard_bounce', NULL, '', now())`)
	s.FinishMail(email.Skipped)
	s.Days(1)
	s.Succeed("dormancy", counts{"warned": 0, "unreachable": 4})
	s.Days(28)
	s.Deploy("dormancy", `"unreachable": "dormant"`)
	s.Succeed("dormancy", counts{"dormant": 0})
	s.Days(3)
	s.Succeed("dormancy", counts{"warned": 0, "dormant": 4})

	s.Exec(`UPDATE accounts SET status = 'active' WHERE id = 1`)
	s.Deploy("dormancy", ``)
	s.Succeed("dormancy", counts{"unreachable": 1})
	s.Days(400)
	s.Succeed("dormancy", counts{"unreachable": 1, "dormant": 0})
}

func TestAnUndeliveredWarningGivesNoNotice(t *testing.T) {
	s := site(t, accounts(1), `"unreachable": "dormant"`)
	s.Succeed("dormancy", counts{"warned": 1})
	for _, status := range []email.Status{email.Failed, email.Expired, email.Cancelled, email.Unknown, email.Skipped} {
		s.FinishMail(status)
		s.Days(6)
		s.Succeed("dormancy", counts{"warned": 0, "undelivered": 1})
		s.Days(30)
		s.Succeed("dormancy", counts{"warned": 1, "dormant": 0})
	}
}

// crashingMailer fails before or after it records the mail.
type crashingMailer struct {
	scheduling.Mailer

	records bool
}

func (m crashingMailer) Send(ctx context.Context, messages []email.Message) ([]email.Receipt, error) {
	var err error
	if m.records {
		_, err = m.Mailer.Send(ctx, messages)
	}
	return nil, errors.Join(errors.New("crash"), err)
}

func TestACrashAroundTheHandOverLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, records := range []bool{false, true} {
		t.Run(fmt.Sprint("recorded=", records), func(t *testing.T) {
			s := site(t, accounts(3), ``)
			const keys = `"batch_size": 2, "send_completed": true`
			for _, counter := range []string{"warned", "completed_mails"} {
				s.Mailer = crashingMailer{s.Acceptor, records}
				s.Deploy("dormancy", keys)
				s.Refused("dormancy", "crash")
				s.Days(1)
				s.Exec(`UPDATE accounts SET name = name || '!'`)
				s.Mailer = s.Acceptor
				s.Deploy("dormancy", keys)
				s.Succeed("dormancy", counts{counter: 3})
				expectWanted(t, s, true, true, true)
				s.FinishMail(email.Sent)
				s.Days(31)
			}
			s.Expect(mails, "6")
		})
	}
}

func TestUnusualTables(t *testing.T) {
	t.Parallel()
	const columns = `CREATE SCHEMA "App"; CREATE TYPE "App"."State" AS ENUM ('ON', 'ASLEEP');
		CREATE TABLE "App"."User" ("Tenant" char(4), "Id" uuid, "Mail" varchar(50), "State" "App"."State", seen date, "Since" timestamp, key text,
			PRIMARY KEY ("Tenant", "Id"))`
	// An heir may even repeat its parent's primary key.
	for name, tc := range map[string]struct{ layout, twin string }{
		"partitions": {` PARTITION BY LIST ("Tenant");
			CREATE TABLE b PARTITION OF "App"."User" FOR VALUES IN ('b'); CREATE TABLE a PARTITION OF "App"."User" DEFAULT;`, `'b'`},
		"heirs": {`; CREATE TABLE b () INHERITS ("App"."User");`, `'a "b'`},
	} {
		t.Run(name, func(t *testing.T) {
			const id = `'00000000-0000-0000-0000-000000000001'`
			s := site(t, columns+tc.layout+`
				INSERT INTO "App"."User" VALUES ('a "b', `+id+`, 'a@example.com', 'ON', '2020-01-01', NULL, ''),
					('c', `+id+`, 'c@example.com', 'ON', '2020-01-01', NULL, 'staff');
				INSERT INTO b VALUES (`+tc.twin+`, `+id+`, 'b@example.com', 'ON', '2021-01-01', NULL, '');`,
				`"table": "\"App\".\"User\"", "email_column": "Mail", "status_column": "State", "active_value": "ON", "dormant_value": "ASLEEP",
				"last_active_columns": ["seen"], "dormant_at_column": "Since", "column_timezone": "Asia/Seoul", "where": "key <> 'staff'"`)
			s.Succeed("dormancy", counts{"warned": 2})
			s.Exec(`UPDATE b SET seen = '2027-03-01'`)
			got := wantedMail(t, s, func(c *dormancy.Settings) {
				c.Table, c.EmailColumn, c.StatusColumn, c.ActiveValue, c.DormantValue = `"App"."User"`, "Mail", "State", "ON", "ASLEEP"
				c.LastActiveColumns, c.ColumnTimezone, c.Where = []string{"seen"}, "Asia/Seoul", "key <> 'staff'"
			})
			if !slices.Equal(got, []bool{true, false}) {
				t.Errorf("the guard says %v", got)
			}
			s.FinishMail(email.Sent)
			s.Days(31)
			s.Succeed("dormancy", counts{"dormant": 1})
			s.Expect(`SELECT "Mail" || to_char("Since", ' YYYY-MM-DD HH24') FROM "App"."User" WHERE "State" = 'ASLEEP'`, "a@example.com 2027-04-01 02")
			s.Expect(`SELECT count(*) FROM haru.idle_accounts`, "1")
		})
	}
}

func TestAccountsThatCannotChangeAreSkipped(t *testing.T) {
	s := site(t, accounts(3)+`ALTER TABLE accounts ADD CONSTRAINT founder CHECK (id <> 1 OR status = 'active');`, `"send_completed": true`)
	s.Succeed("dormancy", nil)
	s.FinishMail(email.Sent)
	s.Days(31)
	login := s.Hold(`UPDATE accounts SET last_login_at = '2027-04-01' WHERE id = 2`)
	s.Reported(s.Succeed("dormancy", counts{"dormant": 1, "completed_mails": 1}), "constraint founder", "locked by the application")
	login()
	s.Succeed("dormancy", counts{"dormant": 0})
	s.Expect(statuses, "active,active,dormant")
}

func TestADryRunChangesAndSendsNothing(t *testing.T) {
	s := site(t, accounts(2), ``)
	s.Reported(s.DryRun("dormancy"), "2 accounts would be warned, 0 would turn dormant")
	s.Expect(mails+` UNION ALL SELECT count(*) FROM haru.idle_accounts`, "0,0")
	s.Succeed("dormancy", nil)
	s.FinishMail(email.Sent)
	s.Days(31)
	s.Reported(s.DryRun("dormancy"), "2 would turn dormant")
	s.Expect(statuses, "active,active")
}

func TestWrongSettingsNameTheirCause(t *testing.T) {
	s := site(t, accounts(1)+`CREATE TABLE keyless AS TABLE accounts; ALTER TABLE accounts ADD seen timestamp;`, ``)
	s.Deploy("a", `"job": "dormancy", "table": "keyless"`, "b", `"job": "dormancy", "status_column": "id"`,
		"c", `"job": "dormancy", "last_active_columns": ["seen"]`, "d", `"job": "dormancy", "name_column": "nick"`,
		"e", `"job": "dormancy", "sender": "nobody"`)
	for name, cause := range map[string]string{"a": "no primary key", "b": "active_value", "c": "column_timezone", "d": "name_column", "e": "nobody"} {
		s.Refused(name, cause)
	}
	s.Expect(mails, "0")
}

// BenchmarkFirstRun warns 400,000 overdue accounts, and a month later turns them dormant. Use -benchtime 1x.
func BenchmarkFirstRun(b *testing.B) {
	const n = 400_000
	for b.Loop() {
		s := testtables.NewDurable(b, accounts(n)+`ANALYZE accounts`)
		s.Deploy("dormancy", ``)
		measure := func(unit string, want counts) {
			id := s.Start("dormancy", false)
			run, err := s.Service.Run(b.Context(), id)
			for ; err == nil && !run.Status.Finished(); run, err = s.Service.Run(b.Context(), id) {
				time.Sleep(200 * time.Millisecond)
			}
			if err != nil || run.Counters["warned"] != want["warned"] || run.Counters["dormant"] != want["dormant"] {
				b.Fatalf("%+v: %v", run, err)
			}
			b.ReportMetric(time.Duration(run.Worked).Seconds(), unit)
		}
		measure("warn-s", counts{"warned": n})
		s.FinishMail(email.Sent)
		s.Days(31)
		measure("dormant-s", counts{"dormant": n})
	}
}
