package purge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/haru/haru/internal/testtables"
)

// fill makes every fifth row due.
func fill(s *testtables.Site, rows int, indexed bool) {
	s.Exec(fmt.Sprintf(`DROP TABLE IF EXISTS products;
		CREATE TABLE products (id bigint, name text, stock int, deleted_at timestamptz);
		INSERT INTO products SELECT i, md5(i::text), 0, CASE WHEN i %% 5 = 0 THEN %s END FROM generate_series(1, %d) i;
		ALTER TABLE products ADD PRIMARY KEY (id)`, old, rows))
	if indexed {
		s.Exec(`CREATE INDEX ON products (deleted_at)`)
	}
	s.Exec(`VACUUM ANALYZE products`)
	s.Exec(`CHECKPOINT`)
}

// BenchmarkPurge sets the job, with no pause, against one DELETE of the same rows. Use -benchtime 3x.
func BenchmarkPurge(b *testing.B) {
	for _, rows := range []int{200_000, 2_000_000} {
		for _, indexed := range []bool{false, true} {
			b.Run(fmt.Sprintf("rows=%d/index=%t", rows, indexed), func(b *testing.B) {
				s := testtables.NewDurable(b, ``)
				s.Deploy("purge", `"pause": 0`)
				var plain, job time.Duration
				for b.Loop() {
					fill(s, rows, indexed)
					began := time.Now()
					s.Exec(`DELETE FROM products WHERE deleted_at < now() - interval '7 days'`)
					plain += time.Since(began)

					fill(s, rows, indexed)
					job += time.Duration(s.Succeed("purge", counts{"deleted": int64(rows / 5)}).Worked)
				}
				b.ReportMetric(float64(job.Nanoseconds())/float64(b.N), "ns/op")
				b.ReportMetric(plain.Seconds()*1000/float64(b.N), "DELETE-ms")
				b.ReportMetric(job.Seconds()/plain.Seconds(), "x-DELETE")
			})
		}
	}
}

// BenchmarkWriteLatency times the application's updates on the table, idle and during a purge at the default pause.
func BenchmarkWriteLatency(b *testing.B) {
	const rows = 500_000
	s := testtables.NewDurable(b, ``)
	s.Deploy("purge", ``)
	write := func(took []time.Duration) []time.Duration {
		for end := time.Now().Add(8 * time.Second); time.Now().Before(end); time.Sleep(time.Millisecond) {
			began := time.Now()
			s.Exec(`UPDATE products SET stock = stock + 1 WHERE id = $1`, 5*rand.IntN(rows/5)+1)
			took = append(took, time.Since(began))
		}
		return took
	}
	var idle, busy []time.Duration
	for b.Loop() {
		fill(s, rows, false)
		idle = write(idle)
		run := s.Start("purge", false)
		s.AwaitState(run, "the first batch", started)
		busy = write(busy)
		s.Await(run)
	}
	p99 := func(took []time.Duration) float64 {
		slices.Sort(took)
		return took[len(took)*99/100].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(p99(idle), "idle-p99-ms")
	b.ReportMetric(p99(busy), "purge-p99-ms")
}
