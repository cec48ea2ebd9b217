package worker

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/registry"
)

func counter(name, help string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Namespace: "skysieve", Name: name, Help: help}, []string{"stream"})
}

var (
	alertsTotal      = counter("alerts_total", "Alerts that have been filtered.")
	resultsTotal     = counter("results_total", "Results that Kafka has acknowledged.")
	failuresTotal    = counter("failures_total", "Times that a filter gave no answer for an alert.")
	deadLettersTotal = counter("dead_letters_total", "Records that could not be read.")
)

// reportEvery is how often trouble is logged and passed on to the filters' owners.
const reportEvery = 500 * time.Millisecond

// reporter tells people about batches. The full account is on Kafka by then, so it sums up,
// and works apart from the loops, which must not wait for NATS.
type reporter struct {
	registry *registry.Registry
	log      *slog.Logger

	mu       sync.Mutex
	failures map[*engine.Filter]registry.Failure
	streams  map[string]*streamNews
}

// streamNews is a stream's status, and whether the registry has yet to hear of it.
type streamNews struct {
	registry.StreamStatus
	unsent bool
}

func newReporter(reg *registry.Registry, log *slog.Logger) *reporter {
	return &reporter{registry: reg, log: log, failures: map[*engine.Filter]registry.Failure{}, streams: map[string]*streamNews{}}
}

func (r *reporter) note(stream string, o *engine.Outcome) {
	alertsTotal.WithLabelValues(stream).Add(float64(o.Alerts))
	resultsTotal.WithLabelValues(stream).Add(float64(len(o.Results)))
	deadLettersTotal.WithLabelValues(stream).Add(float64(len(o.Unreadable)))
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streams[stream] == nil {
		r.streams[stream] = &streamNews{}
	}
	news := r.streams[stream]
	for _, table := range o.Filled {
		if !slices.Contains(news.Filled, table) {
			news.Filled, news.unsent = append(news.Filled, table), true
		}
	}
	if len(o.Unreadable) > 0 {
		first := o.Unreadable[0]
		news.Unreadable, news.UnreadableAt, news.unsent = fmt.Sprintf("%s: %.500s", first.Message.Origin, first.Err.Error()), time.Now().UTC(), true
		r.log.Warn("unreadable records went to the dead-letter topic", "records", len(o.Unreadable), "first", first.Message.Origin, "error", first.Err)
	}
	for _, f := range o.Failures {
		failuresTotal.WithLabelValues(stream).Add(float64(len(f.Alerts)))
		r.failures[f.Filter] = registry.Failure{
			Version: f.Filter.Version, Time: time.Now().UTC(), Error: fmt.Sprintf("%.2000s", f.Err.Error()),
			Alerts: r.failures[f.Filter].Alerts + len(f.Alerts),
		}
	}
}

func (r *reporter) run(ctx context.Context) {
	for tick := time.Tick(reportEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		r.sendFailures(ctx)
		r.sendStreams(ctx)
	}
}

func (r *reporter) sendFailures(ctx context.Context) {
	r.mu.Lock()
	failures := r.failures
	r.failures = map[*engine.Filter]registry.Failure{}
	r.mu.Unlock()
	for filter, failure := range failures {
		r.log.Warn("a filter gave no answer", "filter", filter.Name, "alerts", failure.Alerts, "error", failure.Error)
		if err := r.registry.ReportFailure(ctx, filter.UID, failure); err != nil && ctx.Err() == nil {
			r.log.Warn("cannot record a filter's failure", "filter", filter.Name, "error", err)
		}
	}
}

func (r *reporter) sendStreams(ctx context.Context) {
	unsent := map[string]registry.StreamStatus{}
	r.mu.Lock()
	for stream, news := range r.streams {
		if news.unsent {
			unsent[stream], news.unsent = news.StreamStatus, false
		}
	}
	r.mu.Unlock()
	for stream, status := range unsent {
		if r.registry.ReportStream(ctx, stream, status) != nil {
			r.mu.Lock()
			r.streams[stream].unsent = true // for when NATS is back
			r.mu.Unlock()
		}
	}
}
