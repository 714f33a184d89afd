package scenarios

import (
	"fmt"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
)

func dormancy() Scenario {
	return Scenario{
		Name: "dormancy", Size: 200_000, Rounds: 1,
		About:   "A dormancy run over %s accounts, and a hundredth of that. One in ten is due a warning, which is queued on a closed day.",
		Entries: smallAndLarge(warnIdleAccounts),
	}
}

func warnIdleAccounts(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
	err := t.Exec(fmt.Sprintf(`CREATE TABLE accounts AS
		SELECT n::bigint AS id, left(md5(n::text), 12) || '@example.com' AS email, '회원 ' || n AS name, 'active' AS status,
		       now() - interval '3 years' AS created_at,
		       now() - CASE WHEN n %% 10 = 0 THEN 340 ELSE n %% 300 END * interval '1 day' AS last_login_at
		FROM generate_series(1, %d) AS n`, t.Size), "ALTER TABLE accounts ADD PRIMARY KEY (id)", "VACUUM ANALYZE accounts")
	if err != nil {
		return nil, err
	}
	setup := withJob("dormancy", "")
	setup.Closed = true
	sample, err := timeJob(t, s, setup, "dormancy")
	if err != nil {
		return nil, err
	}
	return sample, expectCount(t, t.Size/10, "haru.messages WHERE status = 'queued'")
}
