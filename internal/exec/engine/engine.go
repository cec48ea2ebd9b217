// Package engine runs many filters over one stream, a batch at a time, on one core.
//
// It decodes only the fields that some filter reads (package batcher), rules out the alerts that a filter cannot match
// (package prune), and asks SQLite about the rest (package sqlrunner). All that comes of a batch, including failures and
// unreadable messages, is reported in an [Outcome]. Package pipeline connects engines to their input and output.
package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/skysieve/skysieve/batcher"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/prune"
	"github.com/skysieve/skysieve/internal/format/decode"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/sqlrunner"
)

// Options configure an Engine.
type Options struct {
	Schemas decode.Schemas
	Limits  batch.Limits
	// TimeLimit is how much processor time one filter may use on one batch.
	TimeLimit time.Duration
	// Unpruned turns pruning off, so that tests and benchmarks can show that it changes no result.
	Unpruned bool
	// Reference, if set, returns the reference data, such as watchlists, for a batch.
	// reads says whether some filter needs a table, or the data that a function or a feature names in its Uses.
	Reference func(reads func(table string) bool) (any, error)
	// Finder makes the look-ups of look-up joins. If it is nil, they fail.
	Finder Finder
	// Restriction, if set, hides the alerts of some topics from some filters.
	Restriction Restriction
	// BeforeFilter, if set, is called before each filter runs, and may block to let other work run. An error abandons the batch.
	BeforeFilter func() error
}

// Engine runs filters over one stream. It is not safe for concurrent use.
type Engine struct {
	stream     *catalog.Stream
	opts       Options
	sink       func(*Outcome) error
	runner     *sqlrunner.Runner
	pruner     *prune.Pruner
	batcher    *batcher.Batcher
	needs      catalog.Needs
	uses       map[string]bool // the uses of all filters
	filters    []*compiled
	owners     []owner // the first stands for none
	schedule   Schedule
	unreadable []Unreadable
	keys       keySet       // of the look-up join that is being fetched
	flush      func() error // Flush, bound once so that passing it does not allocate
	omitted    int          // the rows of the batch's messages that their source has ruled out
}

// compiled is a filter with its prepared query, or with the reason why it has none.
// A filter that cannot be compiled fails on every alert.
type compiled struct {
	*Filter
	// pruning is the condition, as the engine's pruner has prepared it. It is near the start, since it is all that most batches read.
	pruning prune.Prepared
	// isPlain is set if a batch from which pruning leaves no alert needs nothing more of the filter.
	isPlain bool

	plan      *filterplan.Query
	query     *sqlrunner.Query
	payload   *catalog.Feature
	condition condition.Condition
	user      string
	raw       bool
	err       error
	// fetches has the tables that must be fetched for an alert before the query and its payload can be evaluated.
	fetches []int
	// joins has the look-up joins, by the indexes of their tables.
	joins map[int]*lookupJoin
	// owner numbers the filters' owners. It is zero for a filter that has none.
	owner int
	// uses names the reference data, other than tables, that the query and its payload read.
	uses []string
	// ignores says, of reference data that has been unreadable, whether the filter does without it.
	ignores map[catalog.Rows]bool
	// missingKeys are the JSON keys that no row has had yet. checkedTime is set once an event time has been seen. See [Doubt].
	missingKeys []*keySearch
	checkedTime bool
}

// maxUnreadable is how many unreadable messages are held before a batch is cut.
const maxUnreadable = 100

// New returns an engine with no filters. It calls sink with the outcomes of each batch.
func New(stream *catalog.Stream, opts Options, sink func(*Outcome) error) (*Engine, error) {
	runner, err := sqlrunner.New(stream)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		stream:  stream,
		opts:    opts,
		sink:    sink,
		runner:  runner,
		pruner:  prune.New(),
		batcher: batcher.New(stream, nil, opts.Schemas, opts.Limits),
	}
	e.flush = e.Flush
	return e, nil
}

// Close frees the engine's database.
func (e *Engine) Close() {
	e.runner.Close()
	e.pruner.Close()
}

// SetFilters replaces the filters, and compiles only those that are new. The batch must be empty.
// It returns the error of the first filter that does not compile. That does not keep the others from running.
func (e *Engine) SetFilters(filters []*Filter) error {
	unused := make(map[*Filter]*compiled, len(e.filters))
	for _, c := range e.filters {
		unused[c.Filter] = c
	}
	var firstErr error
	owners := map[string]int{"": 0}
	e.owners = []owner{{}}
	e.uses = map[string]bool{}
	e.filters = make([]*compiled, len(filters))
	for i, f := range filters {
		c := unused[f]
		delete(unused, f)
		if c == nil {
			c = e.compile(f)
		}
		if _, known := owners[f.Owner]; !known {
			owners[f.Owner] = len(owners)
			e.owners = append(e.owners, owner{name: f.Owner})
		}
		c.owner = owners[f.Owner]
		e.owners[c.owner].filters++
		e.filters[i] = c
		for _, name := range c.uses {
			e.uses[name] = true
		}
		firstErr = cmp.Or(firstErr, c.err)
	}
	for _, c := range unused {
		if c.err == nil {
			c.close()
		}
	}
	if needs := e.filtersNeeds(); !maps.Equal(needs, e.needs) {
		e.needs = needs
		e.batcher = batcher.New(e.stream, needs, e.opts.Schemas, e.opts.Limits)
	}
	e.batcher.Batch().SetCalled(e.calledTables())
	e.preparePruning()
	return firstErr
}

// preparePruning has the pruner choose its indexes for the current filters.
func (e *Engine) preparePruning() {
	conditions := make([]condition.Condition, len(e.filters))
	for i, c := range e.filters {
		conditions[i] = c.condition
	}
	for i, prepared := range e.pruner.Prepare(conditions) {
		e.filters[i].pruning = prepared
	}
}

// SetSchedule says how time is shared out in the batches that follow.
func (e *Engine) SetSchedule(s Schedule) { e.schedule = s }

// filtersNeeds returns the tables and columns that must be decoded for the current filters.
func (e *Engine) filtersNeeds() catalog.Needs {
	needs := catalog.Needs{}
	for _, c := range e.filters {
		if c.err == nil {
			for ref := range c.query.Reads() {
				if ref.Table < len(e.stream.Tables) { // the others are the query's own, from table functions
					needs[ref] = true
				}
			}
			for _, table := range c.plan.Called() {
				e.uses[table.Call.Uses] = true
			}
		}
		if ref, ok := e.timeColumn(c.Source); ok {
			needs.Add(e.stream, ref)
		}
		if c.payload != nil {
			needs.AddNamed(e.stream, c.payload.Reads...)
		}
	}
	return needs
}

func (e *Engine) compile(f *Filter) *compiled {
	p, err := f.Plan()
	if err != nil {
		return &compiled{Filter: f, err: err}
	}
	query, err := e.runner.Prepare(p)
	c := &compiled{Filter: f, plan: p, query: query, payload: p.Payload, user: p.User, raw: p.Raw, err: err}
	if !e.opts.Unpruned {
		c.condition = p.Condition
	}
	if err == nil {
		c.err = e.prepareJoins(c)
	}
	if c.err == nil {
		c.fetches = e.fetchesOf(c)
		c.uses = e.usesOf(c)
		c.missingKeys = keySearches(p)
		c.isPlain = f.Source == nil && len(c.missingKeys) == 0
	}
	return c
}

// Add decodes a message into the batch, and flushes the batch whenever it is full. A message that cannot be decoded is reported
// in an outcome. An error comes from the sink, or from ctx if that ended a wait for a schema.
func (e *Engine) Add(ctx context.Context, m batch.Message) error {
	if m.Rows != nil {
		e.omitted += m.Rows.Omitted
	}
	decodeErr, err := e.batcher.Add(ctx, m, e.flush)
	if err != nil || decodeErr == nil {
		return err
	}
	if rows, ok := errors.AsType[batcher.BadRows](decodeErr); ok {
		for _, row := range rows {
			e.AddUnreadable(Unreadable{Message: batch.Message{Origin: row.Origin, Time: m.Time}, Err: row.Err})
		}
	} else {
		e.AddUnreadable(Unreadable{Message: m, Err: decodeErr})
	}
	if len(e.unreadable) >= maxUnreadable {
		return e.Flush()
	}
	return nil
}

// AddUnreadable has the next outcome report messages that could not be read.
func (e *Engine) AddUnreadable(messages ...Unreadable) {
	e.unreadable = append(e.unreadable, messages...)
}

// Flush runs every filter over the batch, hands the outcome to the sink, and starts the next batch.
func (e *Engine) Flush() error {
	b := e.batcher.Batch()
	defer e.batcher.Reset()
	out := &Outcome{Alerts: len(b.Alerts) + e.omitted, Unreadable: e.unreadable}
	e.unreadable, e.omitted = nil, 0
	for i, t := range b.Tables {
		if t.Filled {
			out.Filled = append(out.Filled, e.stream.Tables[i].Name)
		}
	}
	if len(b.Alerts) == 0 {
		return e.sink(out)
	}
	if e.opts.Reference != nil {
		reads := func(table string) bool { return e.needs.Table(e.stream.Table(table)) || e.uses[table] }
		reference, err := e.opts.Reference(reads)
		if err != nil {
			return err
		}
		b.Reference = reference
		defer func() { b.Reference = nil }() // an idle engine must not keep data that has since been replaced
	}
	return e.pass(b, out)
}
