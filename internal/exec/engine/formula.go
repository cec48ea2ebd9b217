package engine

import (
	"sync"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/shortcut"
)

// NewFormula returns a formula that computes what a query selects from one row. The caller says which columns it writes.
// The plan must be over whole tables. If it is at fault, the error is a *diag.Diagnostic.
func NewFormula(plan *filterplan.Query) (*catalog.Formula, error) {
	first, err := newRowQuery(plan)
	if err != nil {
		return nil, err
	}
	f := &formula{plan: plan, width: len(first.reads)}
	f.idle.Put(first)
	shortcuts := func(slotOf func(int) int) []catalog.Shortcut { return shortcutsOf(plan, slotOf) }
	return &catalog.Formula{Reads: first.reads, Compute: f.compute, ComputeAll: f.computeAll, Shortcuts: shortcuts}, nil
}

// formula evaluates a plan for a [catalog.Formula].
type formula struct {
	plan  *filterplan.Query
	width int       // how many values it reads from each record
	idle  sync.Pool // of queries, so that each core has its own
}

func (f *formula) compute(clock time.Time, in, out []value.Value) ([]value.Value, error) {
	return f.run(clock, 1, in, out)
}

func (f *formula) run(clock time.Time, records int, in, out []value.Value) (_ []value.Value, err error) {
	query, ok := f.idle.Get().(*rowQuery)
	if !ok {
		if query, err = newRowQuery(f.plan); err != nil {
			return nil, err
		}
	}
	defer f.idle.Put(query)
	return query.runAll(clock, records, in, out)
}

// computeAll has SQLite pass over many records in one execution. If that fails, it takes them one at a time, to find which are at fault.
func (f *formula) computeAll(clock time.Time, records int, in []value.Value, give func(int, []value.Value, error)) {
	const atOnce = 256
	outputs := len(f.plan.Outputs)
	var out []value.Value
	var err error
	for first := 0; first < records; first += atOnce {
		count := min(atOnce, records-first)
		out, err = f.run(clock, count, in[first*f.width:][:count*f.width], out[:0])
		isComputed := err == nil && len(out) == count*outputs
		for i := range count {
			if isComputed {
				give(first+i, out[i*outputs:][:outputs], nil)
				continue
			}
			out, err = f.compute(clock, in[(first+i)*f.width:][:f.width], out[:0])
			give(first+i, out, err)
		}
	}
}

// These keep the shortcuts of a formula far from SQLite's limits on the size of a value and of a row.
const (
	maxShortcutText = 2048
	maxShortcuts    = 100
)

// shortcutsOf is [catalog.Formula.Shortcuts] for a plan. To start SQLite for one record costs several times as much as to decode it.
func shortcutsOf(plan *filterplan.Query, slotOf func(column int) int) (shortcuts []catalog.Shortcut) {
	c := &shortcut.Compiler{Stream: plan.Stream, SlotOf: slotOf}
	for _, item := range plan.Tree.Arms[0].Items {
		compiled := c.Compile(item.Expr)
		shortcuts = append(shortcuts, func(row []value.Value) (value.Value, bool) {
			v, ok := compiled(row)
			return v, ok && !shortcut.IsLong(v, maxShortcutText)
		})
	}
	if c.Refused() || len(shortcuts) > maxShortcuts {
		return nil
	}
	return shortcuts
}
