package dataretention_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testtables"
	"github.com/haru/haru/tasks/email"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type counts = map[string]int64

const (
	job       = "data-retention"
	rules     = `"anonymize": {"email": "gone-{key}@example.invalid", "name": "탈퇴 회원", "phone": null, "points": 0}`
	addresses = `SELECT email FROM accounts ORDER BY id`
	remaining = `SELECT id FROM accounts ORDER BY id`
)

// accounts has n that are dormant and were last used ten years ago.
func accounts(n int) string {
	return fmt.Sprintf(`CREATE TABLE accounts (id int PRIMARY KEY, email varchar(40) NOT NULL UNIQUE, name text NOT NULL, phone text,
			points int, status text, last_login_at timestamptz, created_at timestamptz, dormant_at timestamptz);
		INSERT INTO accounts SELECT i, 'user' || i || '@example.com', '김하나', '010', 5, 'dormant', NULL, now() - interval '10 years'
		FROM generate_series(1, %d) i;`, n)
}

func site(t *testing.T, schema, keys string) *testtables.Site {
	t.Helper()
	t.Parallel()
	s := testtables.New(t, schema)
	s.Deploy(job, keys, "dormancy", ``)
	return s
}

// expire starts the clocks and lets the retention period pass.
func expire(s *testtables.Site) {
	s.Succeed(job, nil)
	s.Days(1096)
}

func TestAnonymisingOnceWithChildrenAndARecord(t *testing.T) {
	s := site(t, accounts(1200)+`
		CREATE TABLE addresses (account int REFERENCES accounts); INSERT INTO addresses VALUES (1), (1), (1200);
		CREATE TABLE orders (account int REFERENCES accounts ON DELETE CASCADE); INSERT INTO orders VALUES (1);`,
		rules+`, "children": ["addresses"], "where": "id <> 1200"`)
	s.Succeed(job, counts{"first_seen": 1199, "anonymized": 0})
	s.Days(1094)
	s.Exec(`UPDATE accounts SET phone = 'edited'`)
	s.Succeed(job, counts{"first_seen": 0, "anonymized": 0})
	s.Days(2)
	s.Reported(s.DryRun(job), "1199 accounts would be anonymized", "2 related rows would be deleted from public.addresses")
	s.Succeed(job, counts{"anonymized": 1199, "related_deleted": 2, "batches": 3})
	s.Succeed(job, counts{"anonymized": 0, "first_seen": 0})

	s.Expect(`SELECT concat_ws(' ', email, name, phone, points) FROM accounts WHERE id IN (7, 1200) ORDER BY id`,
		"gone-7@example.invalid 탈퇴 회원 0,user1200@example.com 김하나 edited 5")
	s.Expect(`SELECT account FROM addresses UNION ALL SELECT account FROM orders`, "1200,1")
	s.Expect(`SELECT concat_ws(' ', action, columns, sum(accounts), sum(cardinality(keys)), sum((related_rows ->> 'public.addresses')::int))
		FROM haru.erasures GROUP BY action, columns`, "anonymize {email,name,phone,points} 1199 1199 2")
	s.Expect(`SELECT count(*) FROM haru.messages`, "0")
}

func TestAnyoneActiveSinceTurningDormantIsSpared(t *testing.T) {
	s := site(t, accounts(4)+`UPDATE accounts SET status = 'active'`, `"action": "delete"`)
	s.Succeed("dormancy", counts{"warned": 4})
	s.FinishMail(email.Sent)
	s.Days(31)
	s.Succeed("dormancy", counts{"dormant": 4})
	// The application never resets the status. The second login began just before the account turned dormant.
	s.Exec(`UPDATE accounts SET last_login_at = $1::timestamptz + CASE id WHEN 1 THEN interval '1 day' ELSE '-10 minutes' END WHERE id <= 2`, s.Clock.Now())
	s.Days(5000)
	login := s.Hold(`UPDATE accounts SET last_login_at = now() + interval '4000 days' WHERE id = 3`)
	s.Reported(s.Succeed(job, counts{"deleted": 1, "first_seen": 0, "mails_erased": 1}),
		"2 rows skipped: used since it turned dormant", "1 rows skipped: locked by the application")
	login()
	s.Succeed(job, counts{"deleted": 0, "skipped": 3})
	s.Expect(remaining, "1,2,3")
	s.Expect(`SELECT key FROM haru.idle_accounts ORDER BY key`, "1,2,3")
	s.Expect(`SELECT recipient FROM haru.messages ORDER BY 1`, ",user1@example.com,user2@example.com,user3@example.com")
}

func TestTheClockRunsFromTheNamedColumn(t *testing.T) {
	s := site(t, accounts(5)+`
		UPDATE accounts SET dormant_at = (ARRAY[now() - interval '1096 days', now() - interval '1094 days', NULL, 'epoch', now() - interval '2000 days'])[id];
		UPDATE accounts SET last_login_at = now() - interval '1999 days' WHERE id = 5;`,
		`"action": "delete", "dormant_at_column": "dormant_at"`)
	s.Reported(s.DryRun(job), "1 accounts would be deleted")
	s.Expect(`SELECT count(*) FROM haru.idle_accounts`, "0")
	s.Succeed(job, counts{"deleted": 1, "skipped": 1})
	s.Expect(remaining, "2,3,4,5")
}

func TestTheClockRestartsAfterAnActiveSpell(t *testing.T) {
	s := site(t, accounts(1), `"action": "delete"`)
	expire(s)
	s.Exec(`UPDATE accounts SET status = 'active'`)
	s.Succeed(job, counts{"deleted": 0})
	s.Exec(`UPDATE accounts SET status = 'dormant'`)
	s.Succeed(job, counts{"deleted": 0, "first_seen": 1})
}

func TestMailOfASharedAddressStaysUntilItsLastAccountGoes(t *testing.T) {
	s := site(t, accounts(3)+`UPDATE accounts SET email = 'User1@Example.com', status = 'active' WHERE id = 3`, rules)
	if _, err := s.Acceptor.Send(t.Context(), []email.Message{{
		To: email.Recipients{"user1@example.com", "USER2@example.com"}, Content: email.Content{Subject: "김하나", Text: "010"},
	}}); err != nil {
		t.Fatal(err)
	}
	const history = `SELECT recipient || ' ' || status FROM haru.messages ORDER BY id`
	expire(s)
	s.Succeed(job, counts{"anonymized": 2, "mails_erased": 1, "shared_addresses": 1})
	s.Expect(history, "user1@example.com queued, cancelled")
	s.Exec(`UPDATE accounts SET status = 'dormant'`)
	expire(s)
	s.Succeed(job, counts{"anonymized": 1, "mails_erased": 1})
	s.Expect(history, " cancelled, cancelled")
}

func TestDeletingRespectsForeignKeys(t *testing.T) {
	s := site(t, accounts(3)+`
		ALTER TABLE accounts DROP CONSTRAINT accounts_pkey, ADD PRIMARY KEY (email), ADD UNIQUE (id);
		CREATE TABLE sessions (account int REFERENCES accounts (id) ON DELETE CASCADE); INSERT INTO sessions VALUES (1), (2);
		CREATE TABLE orders (account int CONSTRAINT buyer REFERENCES accounts (id)); INSERT INTO orders VALUES (2);`, `"action": "delete"`)
	s.Refused(job, "cascade to public.sessions")
	s.Deploy(job, `"action": "delete", "children": ["sessions"]`)
	expire(s)
	s.Reported(s.Succeed(job, counts{"deleted": 2}), "1 rows skipped: foreign key buyer")
	s.Expect(`SELECT account FROM sessions`, "2")
	// A key that is an address is personal data.
	s.Expect(`SELECT keys IS NULL FROM haru.erasures`, "true")
	s.Expect(`SELECT key FROM haru.idle_accounts`, "user2@example.com")
}

func TestAnAccountWhoseNewValueDoesNotFitIsSkipped(t *testing.T) {
	s := site(t, accounts(3)+`UPDATE accounts SET email = 'gone-1@example.invalid', status = 'active' WHERE id = 3;
		CREATE TABLE addresses (account int REFERENCES accounts); INSERT INTO addresses VALUES (1), (2);`, rules+`, "children": ["addresses"]`)
	expire(s)
	s.Reported(s.Succeed(job, counts{"anonymized": 1}), "constraint accounts_email_key")
	s.Expect(addresses, "user1@example.com,gone-2@example.invalid,gone-1@example.invalid")
	s.Expect(`SELECT account FROM addresses`, "1")
}

func TestRulesThatCannotHoldAreRefused(t *testing.T) {
	s := site(t, accounts(1)+`ALTER TABLE accounts ADD UNIQUE (phone), ADD shown text GENERATED ALWAYS AS (name) STORED;
		CREATE TABLE calls (phone text REFERENCES accounts (phone) ON UPDATE CASCADE);`, rules)
	cases := [][2]string{
		{``, "anonymize is empty"},
		{`"name": null`, "is NOT NULL"},
		{`"email": "gone@example.invalid"`, "is unique"},
		{`"id": 0`, "primary key"},
		{`"points": "none"`, "does not fit public.accounts.points"},
		{`"shown": "x"`, "does not fit public.accounts.shown"},
		{`"phone": null`, "public.calls refers to"},
		{`"nick": null`, `no column "nick"`},
	}
	var schedules []string
	for i, tc := range cases {
		schedules = append(schedules, fmt.Sprint("wrong-", i), `"job": "data-retention", "anonymize": {`+tc[0]+`}`)
	}
	s.Deploy(schedules...)
	for i, tc := range cases {
		s.Refused(fmt.Sprint("wrong-", i), tc[1])
	}
}

// BenchmarkAnonymize has a table large enough that shared addresses are looked up by its plain index. Use -benchtime 1x.
func BenchmarkAnonymize(b *testing.B) {
	const n = 100_000
	for b.Loop() {
		s := testtables.NewDurable(b, accounts(n)+`UPDATE accounts SET dormant_at = now() - interval '4 years'; ANALYZE accounts`)
		s.Deploy(job, rules+`, "dormant_at_column": "dormant_at"`)
		b.ReportMetric(time.Duration(s.Succeed(job, counts{"anonymized": n}).Worked).Seconds(), "run-s")
	}
}
