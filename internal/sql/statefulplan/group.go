package statefulplan

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// A SELECT that groups is cut in three. First, SQLite computes the keys and the aggregates' arguments from each row.
// Then an Aggregate operator folds those, so that the state is a few numbers for each group, and not its rows.
// Last, SQLite computes the select list and HAVING from the operator's results.

// grouping compiles a block that groups.
type grouping struct {
	*block
	op      *dataflow.Aggregate
	args    arguments
	results resultsTable
	// bounds has the columns that a window appends to the results. It is empty unless the block has a window of its own.
	bounds table
	// windowEnd is the key that holds the end of a window which the rows are in already, if the groups are to close with that.
	windowEnd *item
}

func (b *block) group() *relation {
	g := &grouping{block: b, op: &dataflow.Aggregate{Retracts: b.in.updating}}
	window, terms := g.splitKeys()
	if window != nil {
		g.setWindow(window)
	}
	g.addKeys(terms)
	if b.Meaning == (catalog.Meaning{Dialect: catalog.KSQL, Strict: true}) && b.core.From != nil {
		for _, key := range g.args.items[:g.op.Keys] { // ksqlDB leaves out a row that has no key.
			b.terms = append(b.terms, isNotNull(key.expr))
		}
	}
	timeIndex := 0
	switch {
	case window != nil:
		timeIndex = g.args.add(b.windowTime(b.in, window))
	case g.windowEnd != nil:
		g.op.Window = &dataflow.Instant
		timeIndex = g.args.add(*g.windowEnd)
	}
	items := b.selectList(g.selected)
	having := tree.Conjuncts(tree.Rewrite(b.core.Having, g.resultInHaving))

	rows := b.project(b.in, g.args.items, b.terms)
	windowed := g.op.Window != nil
	if windowed {
		rows = b.timeBy(rows, timeIndex, g.args.items[timeIndex])
	}
	if g.op.Staggers {
		rows = b.then(rows, &dataflow.Sort{})
	}
	for i := range g.op.Calls {
		call := &g.op.Calls[i]
		call.Type = rows.columns()[call.Column].typ.Base
	}
	groups := &relation{node: b.add(g.op, rows.node), tables: []table{g.results.table(), g.bounds}, keyed: true, updating: !windowed}
	groups.node.Key = strings.Join(spellings(g.args.items[:g.op.Keys]), ", ")
	return b.project(groups, items, having)
}

// hasWindow reports whether the block groups by a window of its own, other than one in its FROM.
func (b *block) hasWindow() bool {
	return b.core.TimeWindow != nil || slices.ContainsFunc(b.core.GroupBy, b.isWindowCall)
}

// splitKeys returns the block's window, which may be nil, and the other terms by which it groups.
func (g *grouping) splitKeys() (window *tree.TimeWindow, terms []*tree.Expr) {
	windowTerm := -1
	for i, term := range g.core.GroupBy {
		terms = append(terms, g.groupTerm(term))
		// Of two STEP calls, the one on the rows' own time closes the window. The other is just one more key.
		if g.isWindowCall(term) && (windowTerm < 0 || g.isRowTime(term.Args[0])) {
			windowTerm = i
		}
	}
	switch w := g.core.TimeWindow; {
	case g.tableWindow != nil:
		return windowOfTable(g.tableWindow), terms
	case w != nil:
		return w, slices.Concat(w.Partition, terms)
	case windowTerm >= 0:
		window = windowOfCall(terms[windowTerm])
		return window, slices.Delete(terms, windowTerm, windowTerm+1)
	}
	return nil, terms
}

// isRowTime reports whether an expression is the processing time, or has ROWTIME in it.
func (g *grouping) isRowTime(e *tree.Expr) bool {
	t := g.in.timing(e)
	return t != nil && t.arrival || e.Find(isRowtime) != nil
}

func (g *grouping) setWindow(w *tree.TimeWindow) {
	if g.in.updating {
		panic(w.Errorf("a window is for a stream, and these rows change"))
	}
	window, options := g.window(g.in, w)
	g.warnOfOtherWindows(w)
	g.op.Window, g.op.WindowOptions = &window, options
	g.bounds = windowColumns(&timing{endsWindow: true}, options)
}

// addKeys makes the terms by which the block groups the operator's first arguments.
func (g *grouping) addKeys(terms []*tree.Expr) {
	for _, term := range terms {
		if g.windowBound(term) != nil {
			continue
		}
		key := g.in.item(term)
		g.args.items = append(g.args.items, key) // Each key has a column of its own, even if it repeats another.
		closes := key.time != nil && key.time.endsWindow && !g.in.updating && g.op.Window == nil
		if closes && g.wanted.final && g.windowEnd == nil {
			g.windowEnd = &key
		}
	}
	g.op.Keys = len(g.args.items)
	if g.op.Keys == 0 {
		g.args.add(one())
	}
}

// selected rewrites a selected value as one over the operator's results, and adds the calls that it needs to the operator.
func (g *grouping) selected(selected tree.Item) item {
	e := selected.Expr
	bound := g.windowBound(e)
	if g.kinesis && g.bounds.rows != nil && isRowtime(e) {
		bound = g.bounds.column("window_end") // Kinesis stamps the row of a window with the window's end.
	}
	switch {
	case bound != nil:
		return item{expr: bound.read.At(e.Span), time: bound.time}
	case g.windowEnd != nil && tree.Equal(e, g.windowEnd.expr):
		return item{expr: g.resultFor(e), time: g.windowEnd.time}
	case selected.Starred && e.Kind == tree.Column:
		return item{expr: g.latest(g.in.starred(e))}
	}
	return item{expr: tree.Rewrite(e, g.resultFor)}
}

// resultFor returns the result of the operator that stands for a part of an expression.
// It returns nil if SQLite can compute the part from its operands.
func (g *grouping) resultFor(part *tree.Expr) *tree.Expr {
	switch bound := g.windowBound(part); {
	case bound != nil:
		return bound.read.At(part.Span)
	case isAggregate(part):
		if bound := part.Find(func(e *tree.Expr) bool { return isWindowBound(e) && g.in.find(e) == nil }); bound != nil && g.bounds.rows != nil {
			panic(bound.Errorf("%.100s belongs to the whole group, so it cannot be inside an aggregate", spelling(bound)).
				WithHint("Select it as it is. To count the rows, write count(*)."))
		}
		return g.result(g.aggregateCall(part, &g.args), part)
	case isTruthTest(part):
		return rewriteTruthTest(part, g.resultFor, g.latest)
	case isStoredWhole(part) || g.windowEnd != nil && tree.Equal(part, g.windowEnd.expr):
		return g.latest(g.in.bare(part))
	}
	return nil
}

// resultInHaving is resultFor for HAVING. There, an alias of the select list hides a column of the same name.
func (g *grouping) resultInHaving(part *tree.Expr) *tree.Expr {
	if aliased := g.aliased(part); aliased != nil {
		return tree.Rewrite(aliased, g.resultFor).At(part.Span)
	}
	if isTruthTest(part) {
		return rewriteTruthTest(part, g.resultInHaving, g.latest)
	}
	return g.resultFor(part)
}

// latest returns the result that is a value in the group's latest row. That serves for any column outside an aggregate.
func (g *grouping) latest(of item) *tree.Expr {
	return g.result(dataflow.Call{Function: dataflow.Latest, Column: g.args.add(of)}, of.expr)
}

// result returns an expression that reads the result of a call in place of part. It adds the call to the operator if it is new.
func (g *grouping) result(call dataflow.Call, part *tree.Expr) *tree.Expr {
	i := slices.Index(g.op.Calls, call)
	if i < 0 {
		i = len(g.op.Calls)
		g.op.Calls = append(g.op.Calls, call)
	}
	return g.results.read(i, part)
}

// windowBound returns the bound of the block's own window that an expression asks for, as TUMBLE_START(...) and window_start do.
// It returns nil for any other expression.
func (g *grouping) windowBound(e *tree.Expr) *column {
	switch {
	case g.bounds.rows == nil && isWindowBound(e) && g.in.find(e) == nil:
		panic(noWindowFor(e))
	case g.bounds.rows == nil:
		return nil
	case isWindowBound(e):
		return g.bounds.column(boundName(e))
	case g.tableWindow != nil && isAddedBy(g.tableWindow, e):
		return &g.bounds.columns[e.Index-len(g.tableWindow.Input.Rows.Columns)]
	}
	return nil
}
