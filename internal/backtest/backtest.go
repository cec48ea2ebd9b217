// Package backtest runs queries over records that Kafka still holds. It joins no group, and writes nothing.
package backtest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/flow"
	"github.com/skysieve/skysieve/internal/kafka"
	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/source"
)

// Span chooses records by their Kafka timestamps.
type Span struct {
	Last int       `json:"last,omitempty" minimum:"0" doc:"At most so many of the newest records of each stream."`
	From time.Time `json:"from,omitzero" required:"false"`
	To   time.Time `json:"to,omitzero" required:"false"`
}

// Headway counts records.
type Headway struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// Coverage says what a test went over.
type Coverage struct {
	Alerts     int       `json:"alerts"`
	Unreadable int       `json:"unreadable,omitempty" doc:"Records that could not be read."`
	From       time.Time `json:"from,omitzero" doc:"When the oldest arrived."`
	To         time.Time `json:"to,omitzero"`
	More       bool      `json:"more,omitempty" doc:"Set if the span has older records than were taken."`
	Stopped    bool      `json:"stopped,omitempty" doc:"Set if the test ran out of time before it had read them all."`
}

// Test is some queries, and where they run.
type Test struct {
	Scope     *source.Scope
	Cluster   *kafka.Cluster
	Reference func(reads func(table string) bool) (any, error)
	// Turns is shared by all tests. A batch is filtered only while it holds a place there, so together they use no more cores than that.
	Turns    chan struct{}
	Progress func(Headway)
	Sink     func(*engine.Outcome)

	filters map[string][]*engine.Filter
	jobs    []*flow.Job
	machine *flow.Machine
	covered Coverage
	done    Headway
}

// AddFilters adds filters, by the names of their streams.
func (t *Test) AddFilters(filters map[string][]*engine.Filter) {
	if t.filters == nil {
		t.filters = map[string][]*engine.Filter{}
	}
	for stream, some := range filters {
		t.filters[stream] = append(t.filters[stream], some...)
	}
}

// AddQuery adds a query whose results and failures will have a UID. The views that it reads are worked out afresh from the same records.
func (t *Test) AddQuery(uid string, q *source.Query) error {
	if q.Graph == nil {
		t.AddFilters(map[string][]*engine.Filter{q.Stream.Name: {engine.Unstored(uid, q.Query)}})
		return nil
	}
	record := &registry.Filter{UID: uid, Name: uid}
	t.Scope.Remember(record, q)
	job, err := t.Scope.Job(record)
	if err != nil {
		return err
	}
	known := len(t.jobs)
	t.jobs = job.AppendWithImports(t.jobs)
	for _, added := range t.jobs[known:] {
		for _, tap := range added.Taps {
			t.AddFilters(map[string][]*engine.Filter{tap.Tap.Stream: {tap}})
		}
	}
	return nil
}

// Sources returns those that the test reads, with changelogs first.
func (t *Test) Sources() (sources []*source.Source) {
	for _, name := range slices.Sorted(maps.Keys(t.filters)) {
		if src := t.Scope.Find(name); src.Stream.Key != nil {
			sources = slices.Insert(sources, 0, src)
		} else {
			sources = append(sources, src)
		}
	}
	return sources
}

// Timeline calls look with what a source's topics hold.
func (t *Test) Timeline(ctx context.Context, src *source.Source, look func(*kafka.Timeline) error) error {
	client, err := t.Cluster.Of(src.Stream).Client()
	if err != nil {
		return err
	}
	defer client.Close()
	timeline, err := kafka.NewTimeline(ctx, client, src.Stream.Topic, src.Reads)
	if err != nil {
		return err
	}
	return look(timeline)
}

// Run reads a span, whose Last must be set, for no longer than a limit. A changelog is read whole, up to most records.
func (t *Test) Run(ctx context.Context, span Span, most int, limit time.Duration) (Coverage, error) {
	sources, ranges := t.Sources(), map[*source.Source]batch.Ranges{}
	for _, src := range sources {
		chosen := span
		if src.Stream.Key != nil {
			chosen = Span{Last: most}
		}
		err := t.Timeline(ctx, src, func(timeline *kafka.Timeline) (err error) {
			var cut bool
			ranges[src], cut, err = timeline.Between(ctx, chosen.From, chosen.To, int64(chosen.Last))
			t.covered.More, t.done.Total = t.covered.More || cut, t.done.Total+ranges[src].Count()
			return err
		})
		if err != nil {
			return t.covered, err
		}
	}
	t.Progress(t.done)
	t.start()
	defer t.machine.Close()
	reading, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, src := range sources {
		if err := t.read(reading, src, ranges[src]); errors.Is(reading.Err(), context.DeadlineExceeded) {
			t.covered.Stopped = true
		} else if err != nil {
			return t.covered, err
		}
		_ = t.machine.End(src.Stream.Name) // its sink cannot fail
	}
	return t.covered, t.machine.Flush()
}

func (t *Test) start() {
	limits, start := t.Scope.Flow(), &flow.Envelope{}
	limits.StateBytes /= 4 // as for a live query
	t.machine = flow.NewMachine(limits)
	t.machine.Sink = func(o *engine.Outcome) error { t.Sink(o); return nil }
	t.machine.SetJobs(t.jobs)
	for _, job := range t.jobs {
		start.Start = append(start.Start, job.ID)
	}
	_ = t.machine.Apply(start)
}

func (t *Test) read(ctx context.Context, src *source.Source, ranges batch.Ranges) error {
	var splitter flow.Splitter
	for _, r := range ranges {
		splitter.Roster = append(splitter.Roster, flow.Place{Topic: r.Topic, Partition: r.Partition})
	}
	opts := src.Engine
	opts.Reference = t.Reference
	e, err := engine.New(src.Stream, opts, func(o *engine.Outcome) error {
		envelopes := splitter.Split(o)
		if src.Stream.Key == nil {
			t.covered.add(o)
		}
		t.Sink(o)
		for _, envelope := range envelopes {
			_ = t.machine.Apply(envelope)
		}
		t.machine.Written()
		return t.machine.Flush()
	})
	if err != nil {
		return err
	}
	defer e.Close()
	_ = e.SetFilters(t.filters[src.Stream.Name]) // one that does not compile fails on each alert
	return t.Cluster.Of(src.Stream).Reread(ctx, ranges, opts.Limits.Alerts, func(part batch.Ranges, records []*kgo.Record) error {
		select {
		case t.Turns <- struct{}{}:
			defer func() { <-t.Turns }()
		case <-ctx.Done():
			return ctx.Err()
		}
		for _, r := range records {
			if err := e.Add(ctx, kafka.Message(r)); err != nil {
				return err
			}
		}
		t.done.Done += part.Count()
		defer t.Progress(t.done)
		return e.Flush()
	})
}

func (c *Coverage) add(o *engine.Outcome) {
	c.Alerts, c.Unreadable = c.Alerts+o.Alerts, c.Unreadable+len(o.Unreadable)
	for _, alert := range o.Batch {
		if c.From.IsZero() || alert.Clock.Before(c.From) {
			c.From = alert.Clock.UTC()
		}
		if alert.Clock.After(c.To) {
			c.To = alert.Clock.UTC()
		}
	}
}
