package filterplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// value returns a node that computes e, or nil if only SQLite can.
func (d *deriver) value(e *tree.Expr) *condition.Node {
	e = d.resolve(e)
	switch f := e.Function(d.Stream); {
	case d.isFull():
		return nil
	case e.Aggregate != nil:
		return d.aggregate(e)
	case e.Is(tree.Subquery, ""):
		return d.subquery(e.Query)
	case isTest(e):
		return d.truth(e)
	case e.Is(tree.Operator, tree.OpCase) || e.Is(tree.Call, "iif") && len(e.Args) == 3:
		return d.caseOf(e.Args, func(when *tree.Expr) *condition.Node { return d.predicate(when, false) })
	case e.Is(tree.Operator, tree.OpCaseOf):
		return d.caseOf(e.Args[1:], func(when *tree.Expr) *condition.Node { return d.compare(condition.Equal, e.Args[0], when, false) })
	case e.Kind == tree.Column:
		return d.column(e)
	case e.Is(tree.Operator, tree.OpNegate):
		return condition.Negative(d.value(e.Args[0]))
	case e.Is(tree.Operator, "+", "-", "*", "/", "%"):
		return condition.Apply(e.Text, d.values(e.Args)...)
	case e.Kind == tree.Cast:
		return condition.Apply("cast as "+e.Text, d.value(e.Args[0]))
	case f != nil:
		return condition.Call(f, d.values(e.Args)...)
	}
	return condition.Constant(exactValue(e))
}

func (d *deriver) values(args []*tree.Expr) []*condition.Node {
	nodes := make([]*condition.Node, len(args))
	for i, arg := range args {
		nodes[i] = d.value(arg)
	}
	return nodes
}

// truth returns the value of a test, which is 1, 0 or NULL.
func (d *deriver) truth(test *tree.Expr) *condition.Node {
	return d.exactly(func() *condition.Node {
		one, zero := condition.Constant(value.Int(1)), condition.Constant(value.Int(0))
		return condition.Case(d.predicate(test, false), one, d.predicate(test, true), zero, condition.NullResult)
	})
}

// caseOf returns the value of a CASE, from its pairs of WHEN and THEN, and its ELSE. test derives the test of a WHEN.
func (d *deriver) caseOf(args []*tree.Expr, test func(when *tree.Expr) *condition.Node) *condition.Node {
	nodes := make([]*condition.Node, len(args))
	for i, arg := range args {
		switch {
		case i%2 == 0 && i < len(args)-1:
			nodes[i] = d.exactly(func() *condition.Node { return test(arg) })
		case arg.IsNull():
			nodes[i] = condition.NullResult
		default:
			nodes[i] = d.value(arg)
		}
	}
	return condition.Case(nodes...)
}

// column returns a node that reads a column. It returns nil unless every result has a row of that column's table.
func (d *deriver) column(e *tree.Expr) *condition.Node {
	isTested := e.Relation == d.rows
	if !isTested && !slices.Contains(d.required, e.Relation) {
		return nil
	}
	if e.Index >= len(e.Relation.Stored.Columns) { // It is the rowid.
		return nil
	}
	ref := catalog.Ref{Table: d.indexOf(e.Relation.Stored), Column: e.Index}
	if isTested {
		return condition.Cell(d.Extended(), ref)
	}
	return condition.Column(d.Extended(), ref)
}
