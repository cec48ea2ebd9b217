package filterplan

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file derives pruning conditions from subqueries over one table of the alert, such as its light curve.

// onlyTable returns the table of the stream that a subquery reads, or nil if it reads anything else.
func onlyTable(q *tree.Query) *tree.Relation {
	arm := q.Arms[0]
	if len(q.Arms) > 1 || len(arm.From) != 1 || arm.From[0].Stored() == nil {
		return nil
	}
	return arm.From[0].Rows
}

// takesAllRows reports whether a subquery reads one table of the stream, and no clause but WHERE leaves out or divides its rows.
func takesAllRows(q *tree.Query) bool {
	arm := q.Arms[0]
	return onlyTable(q) != nil && arm.From[0].On == nil && arm.GroupBy == nil && arm.Having == nil && q.Limit == nil && q.Offset == nil
}

// subquery returns the value of a subquery that combines all its rows into one, such as SELECT max(mag) - min(mag) FROM detections.
func (d *deriver) subquery(q *tree.Query) *condition.Node {
	arm := q.Arms[0]
	if !takesAllRows(q) || len(arm.Items) > 1 || arm.Items[0].Expr.Find(isAggregate) == nil {
		return nil
	}
	if onlyTable(q) == d.rows { // A column outside an aggregate would be taken for one of the row that is being tested.
		return nil
	}
	outer := d.group
	d.group = arm
	defer func() { d.group = outer }()
	return d.value(arm.Items[0].Expr)
}

// isAggregate reports whether an expression is a call that combines rows into one, as a window function does not.
func isAggregate(e *tree.Expr) bool { return e.Aggregate != nil && e.Aggregate.Over == nil }

// aggregate returns the value of a call that combines the rows of the current group.
func (d *deriver) aggregate(call *tree.Expr) *condition.Node {
	f := call.Function(d.Stream)
	if d.group == nil || f == nil || !f.IsBuiltIn() || !isAggregate(call) || call.Aggregate.Distinct || call.Aggregate.OrderBy != nil {
		return nil
	}
	if isOuterAggregate(call, tree.Tables(d.group)) {
		return nil
	}
	return d.aggregateOf(d.group, call.Aggregate.Filter, call.Text, call.Args)
}

// isOuterAggregate reports whether a call reads columns, but none of some tables'. It then combines the rows of a query around them.
func isOuterAggregate(call *tree.Expr, tables []*tree.Table) bool {
	isColumn := func(e *tree.Expr) bool { return e.Kind == tree.Column }
	isOwn := func(e *tree.Expr) bool {
		return isColumn(e) && slices.ContainsFunc(tables, func(t *tree.Table) bool { return t.Rows == e.Relation })
	}
	return tree.Find(call, isColumn) != nil && call.Find(isOwn) == nil
}

// aggregateOf returns an aggregate over the rows of a subquery that also pass a filter, which may be nil.
func (d *deriver) aggregateOf(arm *tree.Select, filter *tree.Expr, name string, args []*tree.Expr) *condition.Node {
	rows := arm.From[0].Rows
	n := d.overRows(rows, true, func() *condition.Node {
		terms := slices.Concat(tree.Conjuncts(arm.Where), tree.Conjuncts(filter))
		test := d.exactly(func() *condition.Node { return d.junction(true, d.predicates(terms, false)...) })
		if test == nil && len(terms) > 0 {
			return nil
		}
		return condition.Aggregated(d.Extended(), d.indexOf(rows.Stored), test, name, d.values(args)...)
	})
	if n == nil || d.rows != nil && !n.HasKey() { // In the test of a row, it would be computed again for each row.
		return nil
	}
	return n
}

// someRows returns the condition that at least minRows rows of a subquery's table meet both its WHERE and a further test, which may be nil.
// It returns nil unless the subquery reads just one table of the stream. The condition is not exact.
func (d *deriver) someRows(q *tree.Query, minRows int, further func() *condition.Node) *condition.Node {
	rows := onlyTable(q)
	if rows == nil || d.rows != nil || d.exact {
		return nil
	}
	return d.overRows(rows, true, func() *condition.Node {
		test := d.predicate(q.Arms[0].Where, false)
		if further != nil {
			test = condition.And(test, further())
		}
		return condition.Some(d.Extended(), d.indexOf(rows.Stored), minRows, test)
	})
}

// exists derives a condition from EXISTS or NOT EXISTS. The second needs an exact count: a test that lets too many rows through
// cannot show that the subquery has one.
func (d *deriver) exists(q *tree.Query, not bool) *condition.Node {
	switch {
	case alwaysHasRow(q.Arms[0]):
		return nil
	case !not && !d.exact:
		return d.someRows(q, 1, nil)
	case !takesAllRows(q):
		return nil
	}
	c := condition.Greater
	if not {
		c = condition.Equal
	}
	return condition.Compare(c, d.aggregateOf(q.Arms[0], nil, "count", nil), condition.Constant(value.Int(0)))
}

// compareSubquery derives a condition from the comparison of a subquery with another value.
func (d *deriver) compareSubquery(c condition.Comparison, q *tree.Query, other *tree.Expr) *condition.Node {
	var comparison *condition.Node
	if x := d.subquery(q); x != nil {
		comparison = condition.Compare(c, x, d.value(other))
	}
	if comparison != nil && onlyTable(q).Stored.Lookup == nil {
		return comparison
	}
	// A test that reference data has some row also tells the archive where to search.
	return condition.And(d.neededRows(c, q, other), comparison)
}

// neededRows returns the condition that a subquery has the rows without which a comparison must fail. A count needs a certain
// number of rows. A column, its min and its max are each the value of some row, so some row must pass the comparison.
func (d *deriver) neededRows(c condition.Comparison, q *tree.Query, other *tree.Expr) *condition.Node {
	items := q.Arms[0].Items
	selected := items[0].Expr
	switch {
	case len(items) > 1:
		return nil
	case isAggregate(selected) && selected.Text == "count":
		return d.someRows(q, minCount(c, other), nil)
	case isAggregate(selected) && selected.Is(tree.Call, "min", "max"):
		selected = selected.Args[0]
	case selected.Kind != tree.Column:
		return nil
	}
	return d.someRows(q, 1, func() *condition.Node { return condition.Compare(c, d.value(selected), d.value(other)) })
}

// minCount returns the smallest count that passes a comparison with a number.
func minCount(c condition.Comparison, other *tree.Expr) int {
	limit := exactValue(other).Real()
	inRange := limit >= 0 && limit < math.MaxInt32
	switch {
	case c&condition.Less != 0 || !inRange:
		return 0
	case c == condition.Greater:
		return int(limit) + 1
	}
	return int(math.Ceil(limit))
}
