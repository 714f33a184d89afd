package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/haru/haru/bench/workload"
)

type mailArgs struct{ workload.Mail }

func (mailArgs) Kind() string { return "email" }

// riverDriver has a pool of its own, so that fetching never waits behind the jobs.
func riverDriver(ctx context.Context) (*riverpgxv5.Driver, error) {
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL")+"&pool_max_conns=8")
	return riverpgxv5.New(pool), err
}

func startRiver(ctx context.Context, m *mailer) error {
	driver, err := riverDriver(ctx)
	if err != nil {
		return err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[mailArgs]) error {
		return m.deliver(ctx, job.Args.Mail)
	}))
	client, err := river.NewClient(driver, &river.Config{
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 500}},
		Workers: workers, FetchCooldown: time.Millisecond, FetchPollInterval: 100 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	return client.Start(ctx)
}

func fillRiver(ctx context.Context, lines io.Reader) error {
	var jobs []river.InsertManyParams
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var args mailArgs
		if err := decoder.Decode(&args); err != nil {
			return err
		}
		jobs = append(jobs, river.InsertManyParams{Args: args})
	}
	driver, err := riverDriver(ctx)
	if err != nil {
		return err
	}
	migrator, err := rivermigrate.New(driver, nil)
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	client, err := river.NewClient(driver, &river.Config{})
	if err != nil {
		return err
	}
	if _, err := client.InsertManyFast(ctx, jobs); err != nil {
		return err
	}
	// A table in use would have statistics.
	return driver.GetExecutor().Exec(ctx, "ANALYZE river_job")
}
