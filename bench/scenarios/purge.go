package scenarios

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/systems"
)

const (
	// One product in five has expired.
	productsPerExpired = 5
	expiredProducts    = "products WHERE deleted_at < now() - interval '7 days'"
)

func purge() Scenario {
	return Scenario{
		Name: "purge", Size: 400_000, Rounds: 3,
		About: "Deleting %s rows, scattered over five times as many, with no pause, without and with an index on the column. " +
			"haru is timed from the request to start it.",
		Entries: []Entry{
			{"haru", purgeByJob(seedProducts)}, {"delete", purgeByDelete(seedProducts)},
			{"haru-indexed", purgeByJob(seedIndexedProducts)}, {"delete-indexed", purgeByDelete(seedIndexedProducts)},
		},
		Targets: []report.Target{
			{Of: "haru", Metric: metric(seconds), Against: []string{"delete"}, AtMost: 1.5},
			{Of: "haru-indexed", Metric: metric(seconds), Against: []string{"delete-indexed"}, AtMost: 1.5},
		},
	}
}

func purgeWrites() Scenario {
	return Scenario{
		Name: "purge-writes", Size: 50_000, Rounds: 3,
		About:   "An application updates a row every 2 ms: with nothing else going on, and while %s rows of its table are purged at the default pause.",
		Entries: []Entry{{"idle", writing(false)}, {"haru", writing(true)}},
		Targets: []report.Target{{Of: "haru", Metric: metric(p99Latency), Against: []string{"idle"}, AtMost: 2}},
	}
}

func seedProducts(t *rig.Trial) error {
	return t.Exec(fmt.Sprintf(`CREATE TABLE products AS
		SELECT n::bigint AS id, 'product ' || n AS name, n %% 1000 AS stock, now() AS updated_at,
		       CASE WHEN n %% %d = 0 THEN now() - interval '30 days' END AS deleted_at
		FROM (SELECT generate_series(1, %d)) AS numbers (n)`, productsPerExpired, t.Size*productsPerExpired),
		"ALTER TABLE products ADD PRIMARY KEY (id)", "VACUUM ANALYZE products")
}

func seedIndexedProducts(t *rig.Trial) error {
	if err := seedProducts(t); err != nil {
		return err
	}
	return t.Exec("CREATE INDEX ON products (deleted_at)")
}

func checkProducts(t *rig.Trial) error {
	return errors.Join(expectCount(t, 0, expiredProducts), expectCount(t, t.Size*(productsPerExpired-1), "products"))
}

// withJob enables a job with further settings. Its cron is half a year away, so it runs only when asked.
func withJob(name, settings string) systems.Setup {
	config := fmt.Sprintf(`{"enabled": true, "cron": "0 0 1 %d *"%s}`, time.Now().AddDate(0, 6, 0).Month(), settings)
	return systems.Setup{Files: map[string]string{"schedules/" + name + "/config.json": config}}
}

// timeJob measures one run of a job that works on t.Size rows.
func timeJob(t *rig.Trial, s *sink.Sink, setup systems.Setup, name string) (report.Sample, error) {
	h, err := startHaru(t, s, setup)
	if err != nil {
		return nil, err
	}
	var worked time.Duration
	usage, err := t.Measure(func() (err error) {
		worked, err = h.RunJob(name)
		return err
	})
	return append(rowFigures(t, usage), figure("seconds on a worker", worked.Seconds())), err
}

func rowFigures(t *rig.Trial, usage rig.Usage) report.Sample {
	return append(report.Sample{
		figure(seconds, usage.Elapsed.Seconds()), figure("rows/s", float64(t.Size)/usage.Elapsed.Seconds()),
	}, costs(usage, t.Size, "row")...)
}

func purgeByJob(seed func(*rig.Trial) error) Measure {
	return func(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
		if err := seed(t); err != nil {
			return nil, err
		}
		sample, err := timeJob(t, s, withJob("purge", `, "pause": "0s"`), "purge")
		return sample, errors.Join(err, checkProducts(t))
	}
}

func purgeByDelete(seed func(*rig.Trial) error) Measure {
	return func(t *rig.Trial, _ *sink.Sink) (report.Sample, error) {
		if err := seed(t); err != nil {
			return nil, err
		}
		usage, err := t.Measure(func() error { return t.Exec("DELETE FROM " + expiredProducts) })
		return rowFigures(t, usage), errors.Join(err, checkProducts(t))
	}
}

func writing(purging bool) Measure {
	return func(t *rig.Trial, s *sink.Sink) (report.Sample, error) {
		if err := seedProducts(t); err != nil {
			return nil, err
		}
		h, err := startHaru(t, s, withJob("purge", ""))
		if err != nil {
			return nil, err
		}
		if err := t.Exec("CHECKPOINT"); err != nil {
			return nil, err
		}
		done := make(chan error, 1)
		go func() {
			if !purging {
				// As long as the purge pauses in all: 100 ms after each 1,000 rows.
				done <- t.Sleep(time.Duration(t.Size) * 100 * time.Microsecond)
				return
			}
			_, err := h.RunJob("purge")
			done <- err
		}()
		var ms []float64
		err = t.Poll(2*time.Millisecond, func() (bool, error) {
			id, began := rand.IntN(t.Size)*productsPerExpired+1, time.Now()
			_, err := t.DB.Exec(t.Ctx, "UPDATE products SET stock = stock + 1, updated_at = now() WHERE id = $1", id)
			ms = append(ms, milliseconds(time.Since(began)))
			return len(done) > 0, err
		})
		if err = errors.Join(err, <-done); err == nil && purging {
			err = checkProducts(t)
		}
		return latencies(ms), err
	}
}
