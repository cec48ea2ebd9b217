package filterplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// value returns a node that computes e, or nil if only SQLite can.
func (d *deriver) value(e *tree.Expr) *condition.Node {
	switch f := e.Function(d.Stream); {
	case d.isFull() || e.Aggregate != nil:
		return nil
	case e.Kind == tree.Column:
		return d.column(e)
	case e.Is(tree.Operator, tree.OpNegate):
		return condition.Negative(d.value(e.Args[0]))
	case e.Is(tree.Operator, "+", "-", "*", "/", "%"):
		return condition.Apply(e.Text, d.values(e.Args)...)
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
