package statefulplan

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// A SELECT with OVER is cut in three, as one that groups is. SQLite computes some arguments from each row, an operator
// appends the results of its calls, and SQLite computes the select list.

// sliding compiles a block that has OVER.
type sliding struct {
	*block
	op   dataflow.Over
	args arguments
	// carried reads the arguments once they have passed through the operator, and results reads what it has appended.
	carried tree.Relation
	results resultsTable
	// time is what the rows are ordered by.
	time item
	// keys is the spelling of everything that any of the calls partitions by.
	keys []string
	// rank is the call by which the block keeps only the leading rows of each key, if it does. rankValue is what stands for that call.
	rank, rankValue *tree.Expr
}

// over compiles a block that has OVER.
func (b *block) over() *relation {
	s := &sliding{block: b}
	for i, selected := range b.core.Items {
		if r := s.ranked(selected.Expr, b.wanted.ranks[i]); r != nil {
			return r
		}
	}
	if b.in.updating {
		panic(b.core.Errorf("OVER is for a stream, and these rows change"))
	}
	items := b.selectList(s.selected)
	timeIndex := s.args.add(s.time)
	rows := b.project(b.in, s.args.items, b.terms)
	rows = b.then(b.timeBy(rows, timeIndex, s.time), &dataflow.Sort{})
	for i := range s.op.Calls {
		call := &s.op.Calls[i]
		call.Type = rows.columns()[call.Column].typ.Base
	}
	rows = b.then(rows, &s.op)
	rows.node.Key = strings.Join(s.keys, ", ")
	rows.keyed = false
	return s.finish(rows, items)
}

// finish computes the select list from the rows that the operator gives.
func (s *sliding) finish(rows *relation, items []item) *relation {
	rows = rows.named(&s.carried)
	rows.tables = append(rows.tables, s.results.table())
	return s.project(rows, items, nil)
}

// selected rewrites a selected value as one over the operator's rows.
func (s *sliding) selected(selected tree.Item) item {
	e := selected.Expr
	if selected.Starred && e.Kind == tree.Column {
		return item{expr: s.carry(s.in.starred(e)), time: s.in.timing(e)}
	}
	return item{expr: tree.Rewrite(e, s.resultFor), time: s.in.timing(e)}
}

// resultFor returns what stands for a part of a selected expression, once the operator has run.
// It returns nil if SQLite can compute the part from its operands.
func (s *sliding) resultFor(part *tree.Expr) *tree.Expr {
	switch {
	case part == s.rank:
		return s.rankValue
	case isOver(part) && s.rank != nil:
		panic(part.Errorf("the SELECT that keeps the first rows of each key can have no other OVER").WithHint("Put this one in a subquery."))
	case isOver(part):
		s.op.Calls = append(s.op.Calls, s.overCall(part))
		return s.results.read(len(s.op.Calls)-1, part)
	case isTruthTest(part):
		return rewriteTruthTest(part, s.resultFor, s.carry)
	case isStoredWhole(part):
		return s.carry(s.in.bare(part))
	}
	return nil
}

// carry has a value of the input pass through the operator, and returns an expression that reads it afterwards.
func (s *sliding) carry(of item) *tree.Expr {
	index := s.args.add(of)
	for _, arg := range s.args.items[len(s.carried.Columns):] {
		s.carried.Columns = append(s.carried.Columns, arg.expr.Type.Column(""))
	}
	return withType(s.carried.Read(index), of.expr.Type).At(of.expr.Span)
}

// partition adds the values of a window's PARTITION BY to the arguments, and returns their indexes.
func (s *sliding) partition(w *tree.Window) (indexes []int) {
	for _, e := range w.Partition {
		key := s.in.item(e)
		indexes = append(indexes, s.args.add(key))
		if !slices.Contains(s.keys, key.spelling) {
			s.keys = append(s.keys, key.spelling)
		}
	}
	return indexes
}

// overCall compiles one call that has OVER.
func (s *sliding) overCall(call *tree.Expr) dataflow.OverCall {
	w := call.Aggregate.Over
	var order *tree.Expr
	if len(w.OrderBy) > 1 {
		panic(w.OrderBy[1].Expr.Errorf("on a stream, a window is ordered by one value"))
	}
	if w.OrderBy != nil {
		order = w.OrderBy[0].Expr
		if w.OrderBy[0].Descending {
			panic(order.Errorf("a stream's rows come in rising order of time").
				WithHint("For the latest row of each key, keep those with ROW_NUMBER() = 1."))
		}
	}
	// All the calls share one order. It is that of the last ORDER BY, or else the event time.
	if order != nil || s.op.Calls == nil {
		s.orderBy(order)
	}
	keys := s.partition(w)
	_, isAggregate := aggregates[call.Text]
	switch {
	case call.Text == "row_number":
		count := dataflow.Call{Function: dataflow.Count, Column: s.args.add(one())}
		return dataflow.OverCall{Call: count, Keys: keys, Rows: true, Preceding: unbounded}
	case call.Text == "lag" && !call.Aggregate.IgnoreNulls:
		return s.lag(call, keys)
	case isAggregate:
		c := dataflow.OverCall{Call: s.aggregateCall(call, &s.args), Keys: keys}
		c.Rows, c.Preceding = s.frame(w, order)
		return c
	}
	panic(call.Errorf("%s() OVER is not supported on a stream", call.Text).
		WithHint("There are the aggregates, LAG, FIRST_VALUE, LAST_VALUE and ROW_NUMBER. RANK and DENSE_RANK work in a Top-N."))
}

// orderBy sets the time by which all the block's OVER windows go. order is nil for the event time.
func (s *sliding) orderBy(order *tree.Expr) {
	next := s.in.timeItem(order)
	if was, now := s.time.time, next.time; s.op.Calls != nil && now != nil && (was == nil || was.sourceColumn() != now.sourceColumn()) {
		s.warn(order.Errorf("all the OVER windows of one SELECT go by one order, and this one replaces %.100s", s.time.spelling).
			WithHint("Order them all by the same time."))
	}
	s.time = next
}

// lag compiles LAG(value, offset, default), whose last two arguments are optional.
func (s *sliding) lag(call *tree.Expr, keys []int) dataflow.OverCall {
	c := dataflow.OverCall{Keys: keys, Rows: true, Preceding: 1}
	if len(call.Args) > 1 {
		c.Preceding = rowCount(call.Args[1])
	}
	otherwise := tree.Constant(value.Null)
	if len(call.Args) > 2 {
		otherwise = call.Args[2]
	}
	c.Call = dataflow.Call{Function: dataflow.Lag, Column: s.args.add(s.in.item(call.Args[0]))}
	c.Default = s.args.add(s.in.item(otherwise))
	return c
}

// maxRows bounds the rows of a frame, and those that a Top-N keeps for one key.
const maxRows = 100_000

// rowCount returns the value of an expression that must be a number of rows.
func rowCount(e *tree.Expr) int64 {
	n, ok := wholeNumber(e)
	if !ok || n < 0 || n > maxRows {
		panic(e.Errorf("expected a number of rows, up to %d", maxRows))
	}
	return n
}

// wholeNumber returns the value of an expression, and whether that is a literal integer.
func wholeNumber(e *tree.Expr) (int64, bool) {
	return e.Value.Int(), e.Kind == tree.Literal && e.Value.Kind() == value.KindInt
}

// unbounded is the Preceding of a frame that reaches back to the first row.
const unbounded = -1

// frame returns the Rows and the Preceding of a dataflow.OverCall. order is what the window is ordered by, and may be nil.
func (s *sliding) frame(w *tree.Window, order *tree.Expr) (rows bool, preceding int64) {
	f := w.Frame
	if f == nil {
		return false, unbounded
	}
	excludes := f.Exclude != "" && f.Exclude != "NO OTHERS"
	if f.Unit == "GROUPS" || excludes || f.End.Side != "CURRENT ROW" || f.Start.Side == "FOLLOWING" {
		panic(w.Errorf("on a stream, a frame is ROWS or RANGE up to the CURRENT ROW"))
	}
	rows = f.Unit == "ROWS"
	switch {
	case f.Start.Side == "CURRENT ROW":
		return rows, 0
	case f.Start.Distance == nil:
		return rows, unbounded
	case rows:
		return rows, rowCount(f.Start.Distance)
	}
	preceding, ok := s.in.length(order, f.Start.Distance)
	if !ok || preceding < 0 {
		panic(f.Start.Distance.Errorf(expectedInterval))
	}
	return rows, preceding
}
