package main

import (
	"context"
	"regexp"
	"time"

	"github.com/haru/haru/internal/faultproxy"
)

func linkFaults() []fault {
	lost, silent := faultproxy.Fault{LoseReplies: true}, faultproxy.Fault{Silence: true}
	delayed := faultproxy.Fault{Delay: 1200 * time.Millisecond}
	// Accepting and claiming mail are single statements, each its own commit.
	commits := faultproxy.Fault{LoseReplyTo: regexp.MustCompile(`COMMIT|haru\.(exchange|accept|replace_lease)\(`)}

	onRedis := func(f faultproxy.Fault) func(context.Context, *injection) error {
		return func(ctx context.Context, i *injection) error { return breakLinks(ctx, f, i.redis.master.link) }
	}
	onPostgres := func(f faultproxy.Fault) func(context.Context, *injection) error {
		return func(ctx context.Context, i *injection) error {
			// A worker that waits for a reply that never comes is, to the others, frozen.
			i.partitions = f.Silence
			return breakLinks(ctx, f, i.postgresLink)
		}
	}
	onHTTP := func(f faultproxy.Fault) func(context.Context, *injection) error {
		return func(ctx context.Context, i *injection) error { return breakLinks(ctx, f, i.httpLinks...) }
	}
	return []fault{
		{name: "redis-lost", outage: true, mild: true, inject: onRedis(lost)},
		{name: "redis-silent", outage: true, inject: onRedis(silent)},
		{name: "redis-delayed", mild: true, inject: onRedis(delayed)},
		{name: "postgres-cut-commit", mild: true, inject: onPostgres(commits)},
		{name: "postgres-lost", outage: true, mild: true, inject: onPostgres(lost)},
		{name: "postgres-silent", outage: true, inject: onPostgres(silent)},
		{name: "postgres-delayed", mild: true, inject: onPostgres(delayed)},
		{name: "http-lost", mild: true, inject: onHTTP(lost)},
		{name: "http-delayed", mild: true, inject: onHTTP(delayed)},
		{name: "relay-lost", outage: true, mild: true, inject: func(ctx context.Context, i *injection) error {
			// Only the connections that were open get as far as a mail.
			i.cuts = workers * connections
			return breakLinks(ctx, lost, i.relayLink)
		}},
		{name: "relay-delayed", mild: true, inject: func(ctx context.Context, i *injection) error {
			i.delaysWire = true
			return breakLinks(ctx, delayed, i.relayLink)
		}},
	}
}

func breakLinks(ctx context.Context, f faultproxy.Fault, links ...*faultproxy.Proxy) error {
	for _, link := range links {
		link.Set(f)
		defer link.Set(faultproxy.Fault{})
	}
	pause(ctx, outageTime)
	return ctx.Err()
}
