// Package metrics exposes haru to Prometheus. Workers count what they do; schedulers report the state of the record.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/haru/haru/tasks/email"
)

func newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

func handlerFor(registry *prometheus.Registry) http.Handler {
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// Worker is an email.Meter and the handler of a worker's /metrics.
type Worker struct {
	http.Handler
	outcomes  *prometheus.CounterVec
	deferrals *prometheus.CounterVec
	sendTime  *prometheus.HistogramVec
}

// NewWorker starts every series at zero, so that a rate sees its first event.
func NewWorker(transports []string) *Worker {
	registry := newRegistry()
	with := promauto.With(registry)
	w := &Worker{
		Handler: handlerFor(registry),
		outcomes: with.NewCounterVec(prometheus.CounterOpts{
			Name: "haru_mail_outcomes_total", Help: "Tries of mail by what came of them; retry is a try that will be repeated.",
		}, []string{"transport", "outcome"}),
		deferrals: with.NewCounterVec(prometheus.CounterOpts{
			Name: "haru_mail_deferrals_total", Help: "Times that a pre-check re-delayed a lane.",
		}, []string{"reason"}),
		sendTime: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "haru_mail_send_seconds", Help: "Time from handing a mail to its connection until the relay's answer.",
			Buckets: prometheus.ExponentialBuckets(0.001, 3, 11),
		}, []string{"transport"}),
	}
	for _, transport := range transports {
		w.sendTime.WithLabelValues(transport)
		for _, outcome := range []email.Status{email.Sent, email.Failed, email.Skipped, email.Expired, email.Unknown, retry} {
			w.outcomes.WithLabelValues(transport, string(outcome))
		}
	}
	for _, kind := range email.HoldKinds() {
		w.deferrals.WithLabelValues(string(kind))
	}
	return w
}

const retry = "retry"

// Tried implements email.Meter.
func (w *Worker) Tried(transport string, took time.Duration) {
	w.sendTime.WithLabelValues(transport).Observe(took.Seconds())
}

// Recorded implements email.Meter. Mail that was only given back had no try.
func (w *Worker) Recorded(transport string, result email.Result) {
	if result.Status != email.Queued {
		w.outcomes.WithLabelValues(transport, string(result.Status)).Inc()
	} else if result.Cost != email.Free {
		w.outcomes.WithLabelValues(transport, retry).Inc()
	}
}

// Deferred implements email.Meter.
func (w *Worker) Deferred(kind email.HoldKind) {
	w.deferrals.WithLabelValues(string(kind)).Inc()
}
