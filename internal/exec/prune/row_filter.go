package prune

import (
	"maps"
	"runtime"
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
)

// rowFilter prunes the typed rows of a declared stream before they are put in a batch, which costs far more than the test.
type rowFilter struct {
	test   *condition.Node
	reads  []int
	pruner *Pruner
	// batch shows the source's own vectors. Its alerts are blank, and are kept while their number stays the same.
	batch *batch.Batch
}

// NewRowFilter returns a filter that keeps each row which may meet any of some conditions. It returns nil if that could rule nothing out.
func NewRowFilter(stream *catalog.Stream, conditions []condition.Condition) batch.RowFilter {
	var tests []*condition.Node
	for _, c := range conditions {
		tests = append(tests, onCarriedColumns(stream, c.Root))
	}
	test := condition.Or(tests...)
	if test == nil {
		return nil
	}
	reads := map[int]bool{}
	addColumns(reads, test)
	f := &rowFilter{test: test, reads: slices.Sorted(maps.Keys(reads)), pruner: New(), batch: batch.New(stream, nil)}
	runtime.AddCleanup(f, (*Pruner).Close, f.pruner)
	return f
}

// onCarriedColumns returns a test that follows from another, and needs nothing but the values that a source gives. It may be nil.
func onCarriedColumns(stream *catalog.Stream, test *condition.Node) *condition.Node {
	if test == nil || needsOnlyCarried(stream, test) {
		return test
	}
	var parts []*condition.Node
	switch test.Op {
	case condition.OpAnd, condition.OpOr:
		for _, arg := range test.Args {
			parts = append(parts, onCarriedColumns(stream, arg))
		}
	default:
		return nil
	}
	if test.Op == condition.OpAnd {
		return condition.And(parts...)
	}
	return condition.Or(parts...)
}

func needsOnlyCarried(stream *catalog.Stream, n *condition.Node) bool {
	switch n.Op {
	case condition.OpColumn:
		return n.Column.Table == 0 && stream.Tables[0].Columns[n.Column.Column].Carried()
	case condition.OpCell, condition.OpHasRows, condition.OpSome, condition.OpAggregate:
		return false
	case condition.OpCall:
		if n.Function.Call == nil { // it reads the clock, or reference data
			return false
		}
	}
	return !slices.ContainsFunc(n.Args, func(arg *condition.Node) bool { return !needsOnlyCarried(stream, arg) })
}

func addColumns(columns map[int]bool, n *condition.Node) {
	if n.Op == condition.OpColumn {
		columns[n.Column.Column] = true
	}
	for _, arg := range n.Args {
		addColumns(columns, arg)
	}
}

func (f *rowFilter) Reads() []int { return f.reads }

func (f *rowFilter) MayMatch(extent func(column int) batch.Extent) bool {
	return mayHold(f.test, extent)
}

func (f *rowFilter) Select(columns []*value.Vector, count int) []int {
	defer runtime.KeepAlive(f)
	table := f.batch.Tables[0]
	if len(f.batch.Alerts) != count {
		f.batch.Reset()
		f.batch.Alerts = slices.Grow(f.batch.Alerts, count)[:count]
		table.EndSingleRows(count)
	}
	table.Columns = columns
	f.pruner.Begin(f.batch)
	return f.pruner.Candidates(&Prepared{root: f.test}, "")
}
