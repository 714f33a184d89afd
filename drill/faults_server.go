package main

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

func serverFaults() []fault {
	return []fault{
		{name: "redis-restart", outage: true, inject: func(ctx context.Context, i *injection) error {
			i.losesTasks = true
			i.redis.master.server.Kill()
			pause(ctx, outageTime)
			return i.redis.master.restartEmpty(ctx)
		}},
		{name: "redis-flush", mild: true, inject: flushRedis},
		{name: "redis-full", outage: true, mild: true, inject: func(ctx context.Context, i *injection) error {
			admin := i.redis.master.admin
			if err := admin.ConfigSet(ctx, "maxmemory", "1").Err(); err != nil {
				return err
			}
			pause(ctx, outageTime)
			return admin.ConfigSet(ctx, "maxmemory", "0").Err()
		}},
		{name: "redis-failover", needsSentinel: true, inject: func(ctx context.Context, i *injection) error {
			replica, err := i.addReplica(ctx)
			if err != nil {
				return err
			}
			i.losesTasks = true
			i.redis.master.server.Kill()
			i.redis.master.link.Close()
			return i.redis.promote(ctx, replica)
		}},
		{name: "postgres-restart", outage: true, mild: true, inject: func(ctx context.Context, i *injection) error {
			i.loadWire(ctx)
			if err := i.postgres.Stop(); err != nil {
				return err
			}
			// Half of these outlast every lease.
			pause(ctx, pick(i.random, outageTime, freezeTime))
			return i.postgres.Restart(ctx)
		}},
		{name: "postgres-crash", outage: true, inject: func(ctx context.Context, i *injection) error {
			i.loadWire(ctx)
			i.postgres.Kill()
			pause(ctx, outageTime)
			return i.postgres.Restart(ctx)
		}},
	}
}

func flushRedis(ctx context.Context, i *injection) error {
	i.losesTasks = true
	admin := i.redis.master.admin
	for range 3 {
		pause(ctx, time.Duration(i.random.IntN(2000))*time.Millisecond)
		if _, err := admin.Pipelined(ctx, func(p redis.Pipeliner) error {
			p.FlushAll(ctx)
			p.FunctionFlush(ctx)
			p.ScriptFlush(ctx)
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
