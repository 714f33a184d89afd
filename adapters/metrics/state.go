package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/hibiken/asynq"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/haru/haru/tasks/email"
	"github.com/haru/haru/tasks/scheduling"
)

// State reads the record and the queues at each scrape. All schedulers report the same values.
type State struct {
	Desk      email.Desk
	Schedules *scheduling.Service
	Queues    *asynq.Inspector
	Now       func() time.Time
	Log       *slog.Logger
}

// Handler is a scheduler's /metrics.
func (s State) Handler() http.Handler {
	registry := newRegistry()
	registry.MustRegister(s)
	return handlerFor(registry)
}

// Describe describes nothing, since the series come and go with lanes and schedules.
func (State) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. A source that is away leaves the others' series.
func (s State) Collect(out chan<- prometheus.Metric) {
	for source, collect := range map[string]func(context.Context, gauges) error{"mail": s.mail, "schedules": s.schedules, "queues": s.queues} {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		err := collect(ctx, out)
		cancel()
		if err != nil {
			s.Log.Warn("cannot read metrics", "source", source, "error", err)
		}
		gauges(out).set("haru_source_up", "Whether this scrape could read the source.", number(err == nil), prometheus.Labels{"source": source})
	}
}

type gauges chan<- prometheus.Metric

func (g gauges) set(name, help string, value float64, labels prometheus.Labels) {
	g.emit(prometheus.GaugeValue, name, help, value, labels)
}

func (g gauges) emit(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	if metric, err := prometheus.NewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value); err == nil {
		g <- metric
	}
}

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func (s State) mail(ctx context.Context, g gauges) error {
	overview, err := s.Desk.Overview(ctx)
	if err != nil {
		return err
	}
	now, ready := s.Now(), 0
	for _, lane := range overview.Lanes {
		labels := prometheus.Labels{"sender": lane.Sender, "class": string(lane.Class), "calendar": lane.Calendar, "held": string(lane.Hold.Kind)}
		due := !lane.Oldest.IsZero() && !lane.Oldest.After(now)
		g.set("haru_mail_backlog", "Mail that is queued or being sent, and what holds it.", float64(lane.Waiting), labels)
		g.set("haru_mail_backlog_age_seconds", "How long the lane's first mail has been due.", number(due)*now.Sub(lane.Oldest).Abs().Seconds(), labels)
		if due && lane.Hold.Kind == "" {
			ready += lane.Waiting
		}
	}
	g.set("haru_mail_backlog_ready", "Mail in lanes that nothing holds: what more workers would help with.", float64(ready), nil)
	g.set("haru_mail_unknown", "Mail whose outcome waits for an operator.", float64(overview.Unknown), nil)
	g.set("haru_mail_inbox", "Calls of haru.send_email that wait to be accepted.", float64(overview.Inbox), nil)
	g.set("haru_last_sweep_timestamp_seconds", "The last sweep, which needs a scheduler and a worker.", float64(overview.LastSweep.Unix()), nil)
	for _, use := range overview.Limits {
		labels := prometheus.Labels{"scope": use.Scope, "name": use.Name}
		g.set("haru_mail_daily_used", "Mail charged to today.", float64(use.Used), labels)
		if use.Limit > 0 {
			g.set("haru_mail_daily_limit", "The daily limit.", float64(use.Limit), labels)
		}
	}
	return nil
}

func (s State) schedules(ctx context.Context, g gauges) error {
	all, err := s.Schedules.Stats(ctx)
	for _, stats := range all {
		labels := prometheus.Labels{"schedule": stats.ScheduleID}
		g.set("haru_schedule_enabled", "Whether the schedule ticks.", number(stats.Enabled), labels)
		if !stats.LastSuccess.IsZero() {
			g.set("haru_schedule_last_success_timestamp_seconds", "When a run last ended well.", float64(stats.LastSuccess.Unix()), labels)
		}
		if stats.LastStatus != "" {
			failed := stats.LastStatus == scheduling.RunFailed || stats.LastStatus == scheduling.RunTimedOut
			g.set("haru_schedule_last_failed", "Whether the last run failed or ran past max_duration.", number(failed), labels)
			g.set("haru_schedule_last_duration_seconds", "The working time of the last run.", stats.LastDuration.Seconds(), labels)
		}
	}
	return err
}

// queues uses the names of asynq's own exporter, so that its dashboards work.
func (s State) queues(_ context.Context, g gauges) error {
	names, err := s.Queues.Queues()
	for _, name := range names {
		if name != "haru" && !strings.HasPrefix(name, "haru-") {
			continue
		}
		info, err := s.Queues.GetQueueInfo(name)
		if err != nil {
			return err
		}
		for state, tasks := range map[string]int{
			"pending": info.Pending, "active": info.Active, "scheduled": info.Scheduled, "retry": info.Retry, "archived": info.Archived, "completed": info.Completed,
		} {
			g.set("asynq_tasks_enqueued_total", "Tasks by queue and state.", float64(tasks), prometheus.Labels{"queue": name, "state": state})
		}
		labels := prometheus.Labels{"queue": name}
		g.set("asynq_queue_size", "Tasks in the queue.", float64(info.Size), labels)
		g.set("asynq_queue_latency_seconds", "How long the oldest pending task has waited.", info.Latency.Seconds(), labels)
		g.set("asynq_queue_paused_total", "Whether the queue is paused.", number(info.Paused), labels)
		g.emit(prometheus.CounterValue, "asynq_tasks_processed_total", "Tasks that were run.", float64(info.ProcessedTotal), labels)
		g.emit(prometheus.CounterValue, "asynq_tasks_failed_total", "Tasks that failed.", float64(info.FailedTotal), labels)
	}
	return err
}
