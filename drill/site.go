package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	_ "github.com/lib/pq"

	"github.com/haru/haru/adapters/localservers"
	"github.com/haru/haru/internal/faultproxy"
)

// site is one seed's deployment. haru reaches each server through a link that can be broken.
type site struct {
	dir      string
	postgres *localservers.Server
	// db goes straight to the server.
	db    *sql.DB
	redis *redisSetup
	sink  *sink
	fleet *fleet
	http  *http.Client

	postgresLink, relayLink *faultproxy.Proxy
	httpLinks               []*faultproxy.Proxy

	adminToken, sendToken string
	limits                limits
	closers               []func()
}

func (s *site) onClose(do func()) { s.closers = append(s.closers, do) }

func (s *site) close() {
	for _, do := range slices.Backward(s.closers) {
		do()
	}
}

func (s *site) link(url string) (*faultproxy.Proxy, error) {
	link, err := faultproxy.Start(url)
	if err == nil {
		s.onClose(link.Close)
	}
	return link, err
}

func (s *site) secrets() []string {
	return []string{s.adminToken, s.sendToken, s.postgres.Password(), s.redis.password, s.sink.password}
}

func (s *site) start(ctx context.Context, p plan, bin string) (err error) {
	s.adminToken, s.sendToken = rand.Text(), rand.Text()
	s.http = &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{}}
	s.onClose(s.http.CloseIdleConnections)
	if err := s.startPostgres(ctx, p); err != nil {
		return err
	}
	if err := s.startRedis(ctx, slices.ContainsFunc(p.faults, func(f fault) bool { return f.needsSentinel })); err != nil {
		return err
	}
	if s.sink, err = startSink(); err != nil {
		return err
	}
	s.onClose(s.sink.relay.Stop)
	if s.relayLink, err = s.link(s.sink.relay.URL()); err != nil {
		return err
	}
	s.limits = p.limits(time.Now())
	settings := filepath.Join(s.dir, "settings")
	if err := writeSettings(settings, p, s.limits, s.relayLink.URL()); err != nil {
		return err
	}
	s.fleet = &fleet{bin: bin, dir: s.dir, http: s.http, env: []string{
		"HARU_CONFIG_DIR=" + settings, "HARU_DATABASE_URL=" + s.postgresLink.URL(), "HARU_REDIS_URL=" + s.redis.url,
		"HARU_ADMIN_TOKEN=" + s.adminToken, "HARU_SEND_TOKEN=" + s.sendToken,
	}}
	s.onClose(s.fleet.killAll)
	if err := s.fleet.startAll(ctx); err != nil {
		return err
	}
	for _, scheduler := range s.fleet.schedulers {
		link, err := s.link(scheduler.url)
		if err != nil {
			return err
		}
		s.httpLinks = append(s.httpLinks, link)
	}
	return nil
}

func (s *site) startPostgres(ctx context.Context, p plan) (err error) {
	// Only processes crash here, never the machine, so what is written needs no fsync to survive.
	settings := map[string]string{"fsync": "off", "max_connections": "200"}
	s.postgres, err = localservers.StartPostgres(ctx, localservers.Options{Dir: filepath.Join(s.dir, "postgres"), Settings: settings})
	if err != nil {
		return err
	}
	s.onClose(func() { _ = s.postgres.Stop() })
	if s.db, err = sql.Open("postgres", s.postgres.URL()); err != nil {
		return err
	}
	s.onClose(func() { _ = s.db.Close() })
	if _, err := s.db.ExecContext(ctx, tablesSQL(p)); err != nil {
		return err
	}
	s.postgresLink, err = s.link(s.postgres.URL())
	return err
}
