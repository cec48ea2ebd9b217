package filterplan

import (
	"math"

	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file derives pruning conditions from subqueries over one table of the alert, such as its light curve.

// someRows returns the condition that at least minRows rows of a subquery's table meet both its WHERE and a further test, which may be nil.
// It returns nil unless the subquery reads just one table of the stream.
func (d *deriver) someRows(q *tree.Query, minRows int, further func() *condition.Node) *condition.Node {
	arm := q.Arms[0]
	if d.rows != nil || len(q.Arms) > 1 || len(arm.From) != 1 || arm.From[0].Stored() == nil {
		return nil
	}
	return d.some(arm.From[0].Rows, minRows, func() *condition.Node {
		if further == nil {
			return d.predicate(arm.Where, false)
		}
		return condition.And(d.predicate(arm.Where, false), further())
	})
}

// exists derives nothing from NOT EXISTS. A condition may hold for a row that SQLite would reject,
// so it cannot show that a subquery has a row.
func (d *deriver) exists(q *tree.Query, not bool) *condition.Node {
	// A query with an aggregate gives a row even if its table has none.
	if not || tree.Find(q, func(e *tree.Expr) bool { return e.Aggregate != nil }) != nil {
		return nil
	}
	return d.someRows(q, 1, nil)
}

// compareSubquery derives a condition from the comparison of a subquery with another value. A count needs a certain
// number of rows. A column, its min and its max are each the value of some row, so some row must pass the comparison.
func (d *deriver) compareSubquery(c condition.Comparison, q *tree.Query, other *tree.Expr) *condition.Node {
	items := q.Arms[0].Items
	selected := items[0].Expr
	isGroup := selected.Aggregate != nil && selected.Aggregate.Over == nil
	switch {
	case len(items) > 1:
		return nil
	case isGroup && selected.Text == "count":
		return d.someRows(q, minCount(c, other), nil)
	case isGroup && selected.Is(tree.Call, "min", "max"):
		selected = selected.Args[0]
	case selected.Kind != tree.Column:
		return nil
	}
	y := d.value(other)
	return d.someRows(q, 1, func() *condition.Node { return condition.Compare(c, d.value(selected), y) })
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
