package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// settleTime outlasts the 85 seconds that asynq takes to give back a dead worker's task.
const settleTime = 150 * time.Second

// perform runs one seed in dir and returns what there is to judge.
func perform(ctx context.Context, p plan, bin, dir string) (*evidence, error) {
	s := &site{dir: dir}
	defer s.close()
	if err := s.start(ctx, p, bin); err != nil {
		return nil, err
	}
	if err := s.startSchedules(ctx); err != nil {
		return nil, err
	}
	producer, err := newProducer(s, p)
	if err != nil {
		return nil, err
	}
	e := &evidence{began: time.Now(), limits: s.limits, secrets: s.secrets(), stayingRows: p.stayingRows(), expiredRows: p.expiredRows(), soak: p.soak}
	defer func() { _ = os.WriteFile(filepath.Join(dir, "faults.log"), []byte(timeline(e.incidents)), 0o600) }()

	load, loading := errgroup.WithContext(ctx)
	load.Go(func() error { return producer.run(loading) })
	load.Go(func() error { return s.injectAll(loading, p, producer, e) })
	if p.soak {
		load.Go(func() error {
			e.gauges = s.watchGauges(loading, p.load)
			return nil
		})
	}
	if err := load.Wait(); err != nil {
		return nil, err
	}
	if err := s.settle(ctx, producer, e); err != nil {
		return nil, err
	}
	end(syscall.SIGTERM, s.fleet.pods()...)

	for _, b := range producer.batches {
		e.offers = append(e.offers, b.messages...)
	}
	e.vanished, e.arrivals, e.badExits = producer.vanished, s.sink.since(0), s.fleet.badExits
	e.logs = map[string]string{}
	for _, pod := range s.fleet.pods() {
		log, err := os.ReadFile(s.fleet.logPath(pod))
		if err != nil {
			return nil, err
		}
		e.logs[pod.name] = string(log)
	}
	return e, readRecord(ctx, s.db, e)
}

func (s *site) injectAll(ctx context.Context, p plan, producer *producer, e *evidence) error {
	random, slot := newRandom(p.seed), p.load/time.Duration(len(p.faults))
	for n, f := range p.faults {
		jitter := time.Second + time.Duration(random.Int64N(int64(2*time.Second)))
		if !pause(ctx, max(0, time.Until(e.began.Add(time.Duration(n)*slot)))+jitter) {
			return context.Cause(ctx)
		}
		i := &injection{site: s, producer: producer, random: random, incident: &incident{name: f.name}}
		inject := func() error {
			i.began = time.Now()
			defer func() { i.ended = time.Now() }()
			return f.inject(ctx, i)
		}
		var err error
		if f.outage {
			i.cpu, err = s.busiestDuring(ctx, inject)
		} else {
			err = inject()
		}
		e.incidents = append(e.incidents, *i.incident)
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		s.awaitRecovery(ctx, i.ended)
	}
	return nil
}

// awaitRecovery keeps the next fault out of the time in which this one's recovery is measured.
// If that time runs out, it is for the judge to say so.
func (s *site) awaitRecovery(ctx context.Context, since time.Time) {
	_ = await(ctx, runsMoveWithin+time.Second, "recovery", func() bool {
		return s.holds(ctx, `SELECT `+ticksTaken+`
			AND NOT EXISTS (SELECT FROM haru.runs WHERE status = 'pending')
			AND (EXISTS (SELECT FROM deletions WHERE from_table = 'products' AND at > $1) OR `+purged+`)
			AND NOT EXISTS (SELECT FROM haru.lanes l WHERE waiting > 0 AND sender IN ($2, $3) AND NOT EXISTS (
				SELECT FROM haru.deliveries WHERE lane_id = l.id AND status = 'sent' AND finished_at > $1::timestamptz + interval '1 s'))`,
			since, shop, news)
	})
}

const (
	ticksTaken = `NOT EXISTS (SELECT FROM haru.schedules WHERE look_at <= now())`
	purged     = `NOT EXISTS (SELECT FROM products WHERE NOT must_stay)`
)

// settle waits until the window has closed and haru has nothing left to do. What is left after settleTime is judged as stuck.
func (s *site) settle(ctx context.Context, producer *producer, e *evidence) (err error) {
	pause(ctx, time.Until(s.limits.windowCloses))
	// However early the load ended, some mail meets the closed window.
	late := &batch{route: byHTTP, messages: []message{newMessage("after-hours", stream{sender: office, class: "business"}, "hold")}}
	pause(ctx, time.Until(s.limits.windowCloses.Add(windowTolerance)))
	if err := producer.offer(ctx, late); err != nil {
		return err
	}
	producer.batches = append(producer.batches, late)

	_ = await(ctx, settleTime, "quiet", func() bool {
		var complete bool
		if complete, err = producer.reconcile(ctx); err != nil {
			return true
		}
		e.ended = time.Now()
		return complete && s.holds(ctx, `SELECT `+ticksTaken+` AND NOT EXISTS (SELECT FROM haru.inbox)
			AND NOT EXISTS (SELECT FROM haru.runs WHERE status IN ('pending', 'running'))
			AND NOT EXISTS (SELECT FROM haru.deliveries WHERE status = 'queued' AND claim <> 0)
			AND NOT EXISTS (SELECT FROM haru.lanes WHERE waiting > 0 AND (hold_kind = '' OR wake_at < now() + interval '10 min'))`)
	})
	if err != nil {
		return err
	}
	return context.Cause(ctx)
}

// holds is for pacing the drill, never for judging. A query that fails counts as "not yet".
func (s *site) holds(ctx context.Context, query string, args ...any) (yes bool) {
	return s.db.QueryRowContext(ctx, query, args...).Scan(&yes) == nil && yes
}

func timeline(incidents []incident) string {
	var lines strings.Builder
	for _, i := range incidents {
		fmt.Fprintf(&lines, "%s to %s %s %v\n", clock(i.began), clock(i.ended), i.name, i.silenced)
	}
	return lines.String()
}

func clock(t time.Time) string { return t.Local().Format("15:04:05.000") }
