package statefulplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file compiles the queries that keep the leading rows of each key: deduplication, Top-N, and ORDER BY with LIMIT.

var rankings = map[string]dataflow.Ranking{"row_number": dataflow.RowNumber, "rank": dataflow.Rank, "dense_rank": dataflow.DenseRank}

// ranked compiles the block, if a selected value is a rank by which it keeps only some rows. Otherwise it returns nil.
// limit is what the block's reader lets that value be, and may be nil.
func (s *sliding) ranked(call *tree.Expr, limit *rankLimit) *relation {
	if _, ranks := rankings[call.Text]; !ranks || !isOver(call) {
		return nil
	}
	w := call.Aggregate.Over
	order := tree.Order{Expr: eventTime()}
	if w.OrderBy != nil {
		order = w.OrderBy[0]
	}
	by := s.in.item(unwrapped(order.Expr))
	first := limit != nil && limit.first
	isSimple := call.Text == "row_number" && len(w.OrderBy) <= 1 && !s.in.updating
	// Stored queries keep the first row by a time from a nested subquery as they would by any other value.
	isTime := s.impliesTime(by.time) && (!first || !by.time.nested || s.Meaning.Strict)
	rises := isSimple && isTime && !order.Descending
	mayBeID := rises && by.expr.Type.Base == value.Integer && by.time.isOrdinaryColumn()
	waitsForWindow := s.wanted.final && s.windowEndIn(w) >= 0
	switch {
	case rises && !mayBeID && first:
		return s.firstInTime(call, limit, by)
	case isSimple && first && !waitsForWindow && isNullLeast(order) && by.expr.Type.Base != value.Decimal:
		return s.bestSoFar(call, limit, by, order.Descending)
	case rises && !mayBeID:
		return nil // Each row's number is known as soon as the watermark has passed it.
	case mayBeID && !first && (limit == nil || s.isStream) && s.windowEndIn(w) < 0:
		s.warn(by.expr.Errorf("%.100s is taken for a time in milliseconds", by.spelling).
			WithHint("To rank rows by it, keep the leading ones in a MATERIALIZED VIEW, with WHERE n <= 10 around this SELECT."))
		return nil
	}
	return s.topN(call, limit)
}

// isNullLeast reports whether an order takes NULL for the least value, as it does by default.
func isNullLeast(o tree.Order) bool { return o.Nulls == "" || (o.Nulls == "FIRST") != o.Descending }

// windowEndIn returns the index of the term of a PARTITION BY that is the end of the rows' window, or -1.
func (s *sliding) windowEndIn(w *tree.Window) int {
	return slices.IndexFunc(w.Partition, func(e *tree.Expr) bool {
		t := s.in.timing(e)
		return t != nil && t.endsWindow && !s.in.updating
	})
}

// firstInTime keeps the earliest row of each key. That row never changes, so the result is a stream.
func (s *sliding) firstInTime(call *tree.Expr, limit *rankLimit, by item) *relation {
	rows, items, index := s.keyedRows(call, limit, by)
	if !by.time.arrival {
		rows = s.then(s.timeBy(rows, index, by), &dataflow.Sort{})
	}
	return s.finish(s.then(rows, &dataflow.First{}), items)
}

// bestSoFar keeps the leading row of each key. A later row may take its place, so the result is updating.
func (s *sliding) bestSoFar(call *tree.Expr, limit *rankLimit, by item, descending bool) *relation {
	rows, items, index := s.keyedRows(call, limit, by)
	rows = s.then(rows, &dataflow.Best{Column: index, Descending: descending})
	rows.updating = true
	return s.finish(rows, items)
}

// keyedRows begins a block that keeps one row of each key. It returns the arguments with that key,
// the block's select list, and the index of the argument by.
func (s *sliding) keyedRows(call *tree.Expr, limit *rankLimit, by item) (*relation, []item, int) {
	limit.used = true
	s.rank, s.rankValue = call, one().expr
	items := s.selectList(s.selected)
	keys := s.partition(call.Aggregate.Over)
	index := s.args.add(by)
	return s.keyBy(s.project(s.in, s.args.items, s.terms), keys, s.keys), items, index
}

// topN keeps the rows whose rank is within a limit, which may be nil.
func (s *sliding) topN(call *tree.Expr, limit *rankLimit) *relation {
	w := call.Aggregate.Over
	windowEnd := s.windowEndIn(w)
	op := &dataflow.TopN{Ranking: rankings[call.Text], Limit: dataflow.AllRanks, Numbered: true, Retracts: s.in.updating, Windowed: windowEnd >= 0}
	switch {
	case limit != nil && limit.most > maxRows:
		panic(call.Errorf("a Top-N can keep up to %d rows of each key", maxRows))
	case limit != nil:
		limit.used = true
		op.Limit = max(limit.most, 1) // The reader's own WHERE drops the rest.
		op.Numbered = limit.numbered
	case !op.Windowed && (!s.isVirtual || s.outermost.Verb == parse.Application):
		// A virtual view is compiled again for each of its readers, who may set a limit.
		panic(call.Errorf("on a stream, this rank needs a limit").
			WithHint("Select it in a subquery, and keep the leading rows: SELECT * FROM (SELECT *, %s() OVER (...) AS n ...) WHERE n <= 10",
				strings.ToUpper(call.Text)))
	}
	s.rank, s.rankValue = call, one().expr
	if op.Numbered {
		s.rankValue = s.results.read(0, call)
	}
	items := s.selectList(s.selected)
	op.Keys = s.partition(w)
	for _, o := range w.OrderBy {
		op.Order = append(op.Order, s.orderTerm(o))
	}
	if s.args.items == nil {
		s.args.add(one())
	}
	rows := s.project(s.in, s.args.items, s.terms)
	if op.Windowed {
		index := op.Keys[windowEnd]
		rows = s.timeBy(rows, index, s.args.items[index])
	}
	rows = s.then(rows, op)
	rows.node.Key = strings.Join(s.keys, ", ")
	rows.keyed, rows.updating = true, !op.Windowed
	for i, item := range items {
		if !op.Windowed || item.time == nil || !item.time.endsWindow {
			items[i].time = nil // A row may be given long after its own time.
		}
	}
	return s.finish(rows, items)
}

// orderTerm compiles a term of an ORDER BY, and adds its value to the arguments.
func (s *sliding) orderTerm(o tree.Order) dataflow.Order {
	e := unwrapped(o.Expr)
	return dataflow.Order{Column: s.args.add(s.in.item(e)), Type: e.Type.Base, Descending: o.Descending, NullsFirst: isNullLeast(o) != o.Descending}
}

// keepsBest reports whether a query's ORDER BY and LIMIT ask for a view of the leading rows.
// Unless the statement plainly wants a result that changes, they are more likely meant for a table that has an end.
func (u *unit) keepsBest(q *tree.Query) bool {
	return q.OrderBy != nil && q.Limit != nil && (u.wantsUpdates || u.isFlink())
}

// sorted compiles a query that has ORDER BY or LIMIT, as a Top-N with no key.
func (c *compiler) sorted(q *tree.Query, d demand) *relation {
	switch {
	case q.OrderBy == nil:
		panic(q.Limit.Errorf("LIMIT is not supported on a stream").WithHint("To see only a few results, pipe them through head."))
	case !c.current.keepsBest(q):
		panic(q.OrderBy[0].Expr.Errorf("a stream has no end, so it cannot be sorted").
			WithHint("Store it as a MATERIALIZED VIEW, and sort when you select from that. With a LIMIT, such a view keeps only the leading rows."))
	}
	unsorted, places := withSortColumns(q)
	b := c.blockOver(c.query(unsorted, demand{final: d.final}), q.Span)
	call := tree.NewCall(value.Integer, "row_number").At(q.Limit.Span)
	call.Aggregate = &tree.Aggregate{Over: &tree.Window{OrderBy: slices.Clone(q.OrderBy)}}
	for i, place := range places {
		c.warnOfCollation(unsorted.Arms[0].Items[place].Expr)
		call.Aggregate.Over.OrderBy[i].Expr = b.core.Items[place].Expr
	}
	width := len(q.Arms[0].Items)
	b.core.Items = b.core.Items[:width]
	if q.Offset == nil && rowCount(q.Limit) > 0 {
		return (&sliding{block: b}).topN(call, &rankLimit{most: rowCount(q.Limit)})
	}
	skipped := rowCount(cmp.Or(q.Offset, tree.Constant(value.Int(0))))
	last := skipped + rowCount(q.Limit)
	b.core.Items = append(b.core.Items, tree.Item{Expr: call, Name: tree.Named("#rank")})
	b = c.blockOver((&sliding{block: b}).topN(call, &rankLimit{most: last, numbered: true}), q.Span)
	b.terms = []*tree.Expr{tree.NewOperator(tree.OpBetween, b.core.Items[width].Expr, tree.Constant(value.Int(skipped+1)), tree.Constant(value.Int(last)))}
	b.core.Items = b.core.Items[:width]
	return b.plain()
}

// withSortColumns returns a query without its ORDER BY and LIMIT, and the index of a column of it for each term of that ORDER BY.
func withSortColumns(q *tree.Query) (_ *tree.Query, places []int) {
	first := *q.Arms[0]
	for _, o := range q.OrderBy {
		e := unwrapped(o.Expr)
		place := slices.IndexFunc(first.Items, func(selected tree.Item) bool { return tree.Equal(selected.Expr, e) })
		switch {
		case e.Kind == tree.Output:
			place = e.Index
		case place < 0 && (len(q.Arms) > 1 || first.Distinct || e.Find(func(part *tree.Expr) bool { return part.Kind == tree.Output }) != nil):
			panic(o.Expr.Errorf("on a stream, this term of ORDER BY must be a selected column"))
		case place < 0:
			place = len(first.Items)
			first.Items = append(slices.Clip(first.Items), tree.Item{Expr: e, Name: tree.Named("#order")})
		}
		places = append(places, place)
	}
	return &tree.Query{Span: q.Span, With: q.With, Arms: append([]*tree.Select{&first}, q.Arms[1:]...)}, places
}
