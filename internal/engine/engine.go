// Package engine turns messages into results: it joins a batcher to a runner for one stream.
// Workers, files and live queries all go through it, so they cannot disagree.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/skysieve/skysieve/batcher"
	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/decode"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/prune"
	"github.com/skysieve/skysieve/sqlrunner"
)

// Filter is one version of a query. The engine tells filters apart by address, so a change is a new Filter.
type Filter struct {
	// UID and Version go into the id of each result.
	UID     string
	Version int
	// Owner, if set, has a limit on the time that all their filters take together.
	Owner string
	// Name is how results and messages refer to it.
	Name string
	// Topic and Subject are where a worker sends its results.
	Topic, Subject string
	// Plan is called when the filter is first set.
	Plan func() (*plan.Query, error)
}

// Unstored returns a filter for a query that has only a name.
func Unstored(name string, p *plan.Query) *Filter {
	return &Filter{UID: name, Version: 1, Name: name, Plan: func() (*plan.Query, error) { return p, nil }}
}

// Options configure an Engine.
type Options struct {
	Schemas decode.Schemas
	Limits  batch.Limits
	// TimeLimit is how long one filter may take over one batch.
	TimeLimit time.Duration
	// Unpruned has SQLite asked about every alert. The results are the same, which is what it is there to show.
	Unpruned bool
	// Reference, if set, gives each batch its reference data, for the tables that some filter reads.
	Reference func(reads func(table string) bool) (any, error)
}

// Engine runs filters over one stream. It is not safe for concurrent use.
type Engine struct {
	stream     *catalog.Stream
	opts       Options
	sink       func(*Outcome) error
	runner     *sqlrunner.Runner
	batcher    *batcher.Batcher
	needs      catalog.Needs
	filters    []*Filter
	compiled   map[*Filter]compiled
	unreadable []Unreadable
}

// compiled is a filter's query, or why it has none. A filter that cannot be compiled fails on every alert.
type compiled struct {
	query     *sqlrunner.Query
	payload   *catalog.Feature
	condition *prune.Node
	user      string
	err       error
	overran   bool
}

// ownerShare is how many filters' time limits one owner has. Otherwise many filters, each just within its own, could stall everyone.
const ownerShare = 3

// An outcome is delivered early when it reaches one of these, so that memory does not grow with the number of filters.
const (
	outcomeBytes   = 16 << 20
	mostUnreadable = 100
)

// New returns an engine with no filters, which hands all that comes of each batch to sink.
func New(stream *catalog.Stream, opts Options, sink func(*Outcome) error) (*Engine, error) {
	runner, err := sqlrunner.New(stream)
	if err != nil {
		return nil, err
	}
	return &Engine{stream: stream, opts: opts, sink: sink, runner: runner, batcher: batcher.New(stream, nil, opts.Schemas, opts.Limits)}, nil
}

// Close frees the engine's database.
func (e *Engine) Close() { e.runner.Close() }

// Check has SQLite compile a query, and returns all that it needs. If the query is at fault, the error is a *diag.Diagnostic.
func Check(p *plan.Query) (catalog.Needs, error) {
	runner, err := sqlrunner.New(p.Stream)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	query, err := runner.Prepare(p)
	if err != nil {
		return nil, err
	}
	return query.Reads(), nil
}

// SetFilters replaces the filters, and compiles only those that are new. The batch must be empty.
// It returns the first error of a filter, which does not keep the others from running.
func (e *Engine) SetFilters(filters []*Filter) (first error) {
	old, needs := e.compiled, catalog.Needs{}
	e.filters, e.compiled = filters, make(map[*Filter]compiled, len(filters))
	for _, f := range filters {
		c, known := old[f]
		if delete(old, f); !known {
			c = e.compile(f)
		}
		if e.compiled[f] = c; c.err == nil {
			maps.Copy(needs, c.query.Reads())
		}
		if c.payload != nil {
			needs.AddNamed(e.stream, c.payload.Reads...)
		}
		first = cmp.Or(first, c.err)
	}
	for _, c := range old {
		if c.err == nil {
			c.query.Close()
		}
	}
	if !maps.Equal(needs, e.needs) {
		e.needs, e.batcher = needs, batcher.New(e.stream, needs, e.opts.Schemas, e.opts.Limits)
	}
	return first
}

func (e *Engine) compile(f *Filter) compiled {
	p, err := f.Plan()
	if err != nil {
		return compiled{err: err}
	}
	query, err := e.runner.Prepare(p)
	c := compiled{query: query, payload: p.Payload, user: p.User, err: err}
	if !e.opts.Unpruned {
		c.condition = p.Condition
	}
	return c
}

// Add puts a message in the batch, and flushes whenever that is full.
// An error is the sink's, or that of ctx if it ended a wait for a schema.
func (e *Engine) Add(ctx context.Context, m batch.Message) error {
	unreadable, err := e.batcher.Add(ctx, m, e.Flush)
	if unreadable != nil && err == nil {
		if e.unreadable = append(e.unreadable, Unreadable{Message: m, Err: unreadable}); len(e.unreadable) >= mostUnreadable {
			return e.Flush()
		}
	}
	return err
}

// Flush runs every filter over the batch, hands the outcome to the sink, and starts the next batch.
func (e *Engine) Flush() error {
	b := e.batcher.Batch()
	defer e.batcher.Reset()
	alerts := slices.Clone(b.Alerts)
	out := &Outcome{Alerts: len(alerts), Unreadable: e.unreadable}
	e.unreadable = nil
	for i, t := range b.Tables {
		if t.Filled {
			out.Filled = append(out.Filled, e.stream.Tables[i].Name)
		}
	}
	if e.opts.Reference != nil && len(alerts) > 0 {
		var err error
		if b.Reference, err = e.opts.Reference(func(table string) bool { return e.needs.Table(e.stream.Table(table)) }); err != nil {
			return err
		}
	}
	sieve, payloads, spent := prune.NewSieve(b), payloads{batch: b}, map[string]time.Duration{}
	for i := 0; i < len(e.filters) && len(alerts) > 0; i++ {
		f := e.filters[i]
		c, run, started := e.compiled[f], Run{Filter: f, Alerts: len(alerts)}, time.Now()
		if limit := ownerShare * e.opts.TimeLimit; f.Owner != "" && spent[f.Owner] > limit && c.err == nil {
			c = compiled{err: fmt.Errorf("its owner's filters together reached their time limit of %s for one batch", limit), overran: true}
		}
		costly := b.Costly
		for part := range e.answer(c, b, sieve) {
			out.add(f, alerts, payloads.attach(c.payload, part))
			run.Time = time.Since(started)
			spent[f.Owner], costly = spent[f.Owner]+run.Time-(b.Costly-costly), b.Costly
			out.Runs, run = append(out.Runs, run), Run{Filter: f}
			if out.bytes >= outcomeBytes {
				if err := e.deliver(out); err != nil {
					return err
				}
				out, payloads.rendered = &Outcome{}, nil
			}
			started = time.Now()
		}
	}
	return e.deliver(out)
}

func (e *Engine) deliver(out *Outcome) error {
	// In the order of the input, so that it too is the same at any batch size.
	slices.SortStableFunc(out.Results, func(a, b Result) int { return a.order - b.order })
	return e.sink(out)
}

// answer yields at least one part.
func (e *Engine) answer(c compiled, b *batch.Batch, sieve *prune.Sieve) iter.Seq[batch.Answer] {
	var only batch.Answer
	if c.err != nil {
		only.Failures = []batch.Failure{{Err: c.err, Overran: c.overran, Alerts: sieve.Candidates(nil, "")}}
	} else if alerts := sieve.Candidates(c.condition, c.user); len(alerts) > 0 {
		return c.query.Run(b, alerts, e.opts.TimeLimit)
	}
	return func(yield func(batch.Answer) bool) { yield(only) }
}
