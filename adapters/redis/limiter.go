package redis

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/domain"
	"github.com/haru/haru/tasks/email"
)

//go:embed limiter.lua
var limiterSource string

// limitsPrefix has a hash tag, since one call touches a transport and its senders.
const limitsPrefix = "haru:{limits}:"

// Limiter holds throttles and concurrency in one Redis Function.
type Limiter struct {
	client redis.UniversalClient
	// name follows from the source, so two releases can share a Redis during a deploy.
	name string
}

// NewLimiter returns a Limiter, which loads its function whenever Redis lacks it.
func NewLimiter(client redis.UniversalClient) *Limiter {
	digest := sha256.Sum256([]byte(limiterSource))
	return &Limiter{client: client, name: fmt.Sprintf("haru_grant_%x", digest[:6])}
}

// Grant implements email.Limiter.
func (l *Limiter) Grant(ctx context.Context, request email.GrantRequest) ([]email.Grant, error) {
	holder := strconv.FormatInt(request.Holder, 36)
	keys := []string{limitsPrefix + "answer:" + holder, limitsPrefix + "transport:" + request.Transport}
	args := []any{holder, request.Serial, intervalMicros(request.Rate), email.Slack.Microseconds(), email.LeaseTime.Microseconds()}
	for _, ask := range request.Asks {
		keys = append(keys, limitsPrefix+"sender:"+ask.Sender, limitsPrefix+"slots:"+ask.Sender)
		args = append(args, ask.Rank, intervalMicros(ask.Rate), ask.Concurrency, ask.Mails, ask.Unused,
			ask.KeepSlots, ask.MaxSlots, ask.Held, ask.PerSlot)
	}
	answer, err := l.client.FCall(ctx, l.name, keys, args...).Int64Slice()
	if redis.HasErrorPrefix(err, "Function not found") {
		if err = l.Load(ctx); err == nil {
			answer, err = l.client.FCall(ctx, l.name, keys, args...).Int64Slice()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("ask the limits in Redis: %w", err)
	}
	grants := make([]email.Grant, len(request.Asks))
	for i := range grants {
		a := answer[4*i:]
		grants[i] = email.Grant{Mails: int(a[0]), Slots: int(a[1]), Bound: email.Bound(a[2]), Wait: time.Duration(a[3]) * time.Microsecond}
	}
	return grants, nil
}

// Load puts the function on every master. It fails if the Redis user may not load functions.
func (l *Limiter) Load(ctx context.Context) error {
	code := "#!lua name=" + l.name + "\n" + strings.Replace(limiterSource, "FUNCTION_NAME", l.name, 1)
	if cluster, ok := l.client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
			return master.FunctionLoadReplace(ctx, code).Err()
		})
	}
	return l.client.FunctionLoadReplace(ctx, code).Err()
}

func intervalMicros(rate domain.Rate) float64 {
	return float64(rate.Interval()) / float64(time.Microsecond)
}
