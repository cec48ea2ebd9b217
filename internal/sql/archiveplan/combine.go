package archiveplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// SQLite groups rows by sorting them all, so GROUP BY would hold a row for every object. Instead, each row of the scan is made
// a partial result: that of a group with one member. A second query, Combine, merges those a few thousand at a time,
// and the statement merges what is left. Accumulating in Go would do as well, but would have to copy SQLite's rules for
// comparing and adding values of every type.

// mergeable has those of SQLite's aggregates whose partial results can be merged.
var mergeable = []string{"count", "sum", "total", "avg", "min", "max"}

// canCombine reports whether the SELECT has groups that can be merged in parts.
func (c *cutter) canCombine() bool {
	if len(c.arm.GroupBy) == 0 { // SQLite keeps only the totals of a single group.
		return false
	}
	inputs := slices.Clone(c.arm.GroupBy)
	for _, call := range c.aggregates {
		if !slices.Contains(mergeable, call.Text) && call.Function(c.Stream).Accumulate == nil {
			return false
		}
		inputs = append(inputs, call.Args...)
	}
	// A collation passes from the filter to the statement only if it is that of a whole key or argument.
	return !slices.ContainsFunc(inputs, func(e *tree.Expr) bool {
		e, _ = uncollated(e)
		return e.Find(isCollation) != nil
	})
}

// partial has the filter compute an expression, or NULL unless a condition holds, and returns the expression that reads it from the scan.
// The condition may be nil.
func (c *cutter) partial(e, condition *tree.Expr, wanted column) *tree.Expr {
	e, wanted.collation = uncollated(e)
	wanted.typed = e.Kind == tree.Column && (wanted.isKey || wanted.merge == "min" || wanted.merge == "max")
	return collated(c.add(when(condition, e), wanted), wanted.collation)
}

// when returns an expression that gives a value if the condition of an aggregate's FILTER holds, and otherwise NULL.
func when(condition, e *tree.Expr) *tree.Expr {
	if condition == nil {
		return e
	}
	chosen := tree.NewOperator(tree.OpCase, condition, e, tree.Constant(value.Null))
	chosen.Type = e.Type
	return chosen
}

// merged returns the expression that gives the result of an aggregate from its partial results.
func (c *cutter) merged(call *tree.Expr) *tree.Expr {
	filter := call.Aggregate.Filter
	switch {
	case call.Aggregate.Distinct: // Rows are merged only if they have the same argument.
		merged := aggregate(call.Text, c.partial(call.Args[0], filter, column{isKey: true}))
		merged.Aggregate.Distinct = true
		return merged
	case call.Text == "count":
		return c.mergedCount(call)
	case call.Text == "avg":
		return tree.NewOperator("/", aggregate("total", c.partial(call.Args[0], filter, column{merge: "total"})), c.mergedCount(call))
	}
	return aggregate(call.Text, c.partial(call.Args[0], filter, column{merge: call.Text}))
}

// mergedCount returns the expression that counts the values, other than NULL, that an aggregate is given.
func (c *cutter) mergedCount(call *tree.Expr) *tree.Expr {
	counted := number(1)
	if len(call.Args) > 0 {
		counted = call.Args[0]
	}
	isNull := tree.NewOperator(tree.OpIs, when(call.Aggregate.Filter, counted), tree.Constant(value.Null))
	return aggregate("sum", c.add(tree.NewOperator(tree.OpNot, isNull), column{merge: "sum"}))
}

func aggregate(name string, arg *tree.Expr) *tree.Expr {
	return &tree.Expr{Kind: tree.Call, Text: name, Args: []*tree.Expr{arg}, Aggregate: &tree.Aggregate{}}
}

// planCombine plans the query that merges the rows of the scan's table.
func (c *cutter) planCombine(table *catalog.Table) *filterplan.Query {
	from := tree.TableOf(&catalog.Stream{Name: c.across.Name, Functions: c.across.Functions, Tables: []*catalog.Table{table}}, table)
	arm := &tree.Select{From: []*tree.Table{from}}
	for i, col := range c.columns {
		e := collated(from.Rows.Read(i), col.collation)
		if col.isKey {
			arm.GroupBy = append(arm.GroupBy, e)
		}
		if col.merge != "" {
			e = aggregate(col.merge, e)
		}
		arm.Items = append(arm.Items, tree.Item{Expr: e})
	}
	return planOver(tree.QueryOf(arm))
}
