package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// scrape returns the metrics without labels.
func (s *site) scrape(ctx context.Context, p *pod) (map[string]float64, error) {
	page, err := call(ctx, s.http, http.MethodGet, p.url+"/metrics", "", nil)
	return numbers(string(page), " "), err
}

func numbers(lines, separator string) map[string]float64 {
	found := map[string]float64{}
	for line := range strings.Lines(lines) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), separator)
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			found[name] = value
		}
	}
	return found
}

// busiestDuring returns the largest share of a core that any of haru's processes used.
func (s *site) busiestDuring(ctx context.Context, do func() error) (share float64, err error) {
	type reading struct {
		at  time.Time
		cpu float64
	}
	read := func() (all []reading, err error) {
		for _, p := range s.fleet.pods() {
			metrics, err := s.scrape(ctx, p)
			cpu, found := metrics["process_cpu_seconds_total"]
			if !found {
				return nil, fmt.Errorf("%s does not report its CPU time: %v", p.name, err)
			}
			all = append(all, reading{time.Now(), cpu})
		}
		return all, nil
	}
	before, err := read()
	if err != nil {
		return 0, err
	}
	if err := do(); err != nil {
		return 0, err
	}
	after, err := read()
	for i := range after {
		share = max(share, (after[i].cpu-before[i].cpu)/after[i].at.Sub(before[i].at).Seconds())
	}
	return share, err
}

// watchGauges samples the use of resources. A server that is away at the moment gives no sample.
func (s *site) watchGauges(ctx context.Context, period time.Duration) map[gauge][]float64 {
	const samples = 120
	series := map[gauge][]float64{}
	note := func(of string, from map[string]float64, names map[string]resource) {
		for name, r := range names {
			g := gauge{of, r}
			if value, found := from[name]; found {
				series[g] = append(series[g], value)
			} else if series[g] == nil {
				series[g] = []float64{}
			}
		}
	}
	for began := time.Now(); time.Since(began) < period && pause(ctx, period/samples); {
		for _, p := range s.fleet.pods() {
			metrics, _ := s.scrape(ctx, p)
			note(p.name, metrics, map[string]resource{
				"go_goroutines": goroutines, "process_open_fds": descriptors,
				"go_memstats_heap_inuse_bytes": heap, "process_resident_memory_bytes": memory,
			})
		}
		info := numbers(s.redis.master.admin.Info(ctx, "clients", "memory").Val(), ":")
		note("Redis", info, map[string]resource{"connected_clients": clients, "used_memory": heap})
		var backends float64
		if s.db.QueryRowContext(ctx, `SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'`).Scan(&backends) == nil {
			g := gauge{"PostgreSQL", clients}
			series[g] = append(series[g], backends)
		}
	}
	return series
}
