package main

import (
	"context"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/haru/haru/adapters/config"
	"github.com/haru/haru/adapters/postgres"
)

type migrateCmd struct{}

func (migrateCmd) Run(ctx context.Context, c *console) error {
	env, err := c.environment()
	if err != nil {
		return err
	}
	db, err := openDatabase(ctx, env)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := postgres.Migrate(ctx, db); err != nil {
		return err
	}
	c.printf("Schema haru is up to date.")
	return nil
}

// openDatabase is for commands that need neither Redis nor haru.yaml.
func openDatabase(ctx context.Context, env config.Env) (*sqlx.DB, error) {
	if err := env.RequireDatabase(); err != nil {
		return nil, err
	}
	db, err := postgres.Open(ctx, env.DatabaseURL, 2)
	if err != nil {
		return nil, fmt.Errorf("HARU_DATABASE_URL: %w", withRemedy(err))
	}
	return db, nil
}
