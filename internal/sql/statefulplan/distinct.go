package statefulplan

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file compiles what compares whole rows: DISTINCT, UNION, INTERSECT and EXCEPT.

// distinct drops the rows that repeat another.
func (c *compiler) distinct(r *relation, at tree.Span) *relation {
	if r.updating || r.hasWindowEnd() {
		b := c.blockOver(r, at)
		b.core.GroupBy = exprsOf(b.core.Items)
		return b.group()
	}
	var names []string
	for _, column := range r.columns() {
		names = append(names, column.name)
	}
	return c.then(c.keyBy(r, upTo(len(names)), names), &dataflow.First{})
}

// compare compiles the INTERSECT or the EXCEPT of an arm. It marks each row with its side, and groups the rows that are equal.
func (c *compiler) compare(left, right *relation, arm *tree.Select) *relation {
	var marked []*relation
	for side, r := range []*relation{left, right} {
		b := c.blockOver(r, arm.Span)
		b.core.Items = append(b.core.Items, tree.Item{Expr: tree.Constant(value.Int(int64(side))), Name: tree.Named("#side")})
		marked = append(marked, b.plain())
	}
	b := c.blockOver(c.unionAll(marked), arm.Span)
	last := len(b.core.Items) - 1
	side := b.core.Items[last].Expr
	is := func(function string, want int64) *tree.Expr {
		call := tree.NewCall(value.Integer, function, side)
		call.Aggregate = &tree.Aggregate{}
		return tree.NewOperator("=", call, tree.Constant(value.Int(want)))
	}
	b.core.Items = b.core.Items[:last]
	b.core.GroupBy = exprsOf(b.core.Items)
	b.core.Having = is("max", leftSide)
	if arm.Operator == "INTERSECT" {
		b.core.Having = tree.And(is("min", leftSide), is("max", rightSide))
	}
	return b.group()
}

func exprsOf(items []tree.Item) (exprs []*tree.Expr) {
	for _, selected := range items {
		exprs = append(exprs, selected.Expr)
	}
	return exprs
}
