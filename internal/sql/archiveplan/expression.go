package archiveplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// The filter computes as little as it can: the columns, the subqueries, and the calls that need the object or reference data.
// The expressions around those stay as they were written, so they keep their collations and the types of their results.

// rewritten returns an expression as one over the scan's rows, and adds what that needs to the filter.
func (c *cutter) rewritten(e *tree.Expr) *tree.Expr {
	return tree.Rewriter{Query: c.query, Expr: func(part *tree.Expr) *tree.Expr {
		f := part.Function(c.Stream)
		switch {
		case c.combining && isAggregate(part):
			return c.merged(part)
		case len(c.aggregates) > 0 && part.Query != nil && c.isConstantQuery(part.Query):
			return nil // It must stay in the statement, which gives a row even if the filter has given none.
		case callNeedsObject(f) && combinesRows(part):
			panic(part.Errorf("%s() reads the %s, so it cannot take the result of an aggregate", f.Name, f.Uses).
				WithHint("Call it for each row, inside the aggregate."))
		case callNeedsObject(f) || part.Kind == tree.Column || part.Query != nil:
			return c.add(part, column{typed: f == nil})
		}
		return nil
	}}.OfExpr(e)
}

// isConstantQuery reports whether a subquery needs nothing of an object, and no column of an outer query.
func (c *cutter) isConstantQuery(q *tree.Query) bool {
	q = q.Enclosed()
	needsObject := func(e *tree.Expr) bool { return callNeedsObject(e.Function(c.Stream)) }
	return !dependsOnObject(q) && tree.Find(q, needsObject) == nil && tree.OuterColumn(q) == nil
}

// laterExprs returns the expressions that are computed from the rows that have passed WHERE, other than the keys of the groups.
func (c *cutter) laterExprs() (exprs []*tree.Expr) {
	for _, item := range c.arm.Items {
		exprs = append(exprs, item.Expr)
	}
	if c.arm.Having != nil {
		exprs = append(exprs, c.arm.Having)
	}
	for _, term := range c.orderBy {
		exprs = append(exprs, term.Expr)
	}
	return exprs
}

func (c *cutter) findAggregates() {
	for _, e := range c.laterExprs() {
		e.Walk(func(part *tree.Expr) bool {
			if isAggregate(part) {
				c.aggregates = append(c.aggregates, part)
			}
			return true
		})
	}
}

// isAggregate reports whether an expression is a call that combines a group of rows.
func isAggregate(e *tree.Expr) bool { return e.Aggregate != nil && e.Aggregate.Over == nil }

// combinesRows reports whether an expression has an aggregate or a window function.
func combinesRows(e *tree.Expr) bool {
	return e.Find(func(part *tree.Expr) bool { return part.Aggregate != nil }) != nil
}

func isCollation(e *tree.Expr) bool { return e.Is(tree.Operator, tree.OpCollate) }

// uncollated returns an expression without the COLLATE clause after it, and the name in that clause.
func uncollated(e *tree.Expr) (_ *tree.Expr, collation string) {
	if isCollation(e) {
		return e.Args[0], e.Args[1].Text
	}
	return e, ""
}

// collated is the inverse of uncollated.
func collated(e *tree.Expr, collation string) *tree.Expr {
	if collation == "" {
		return e
	}
	return tree.NewOperator(tree.OpCollate, e, &tree.Expr{Kind: tree.Word, Text: collation})
}

// unfolded returns an expression without the calls with which MariaDB's dialect makes it a key to compare or to sort by.
func (p *planner) unfolded(e *tree.Expr) *tree.Expr {
	f := e.Function(p.Stream)
	isOrNull := e.Is(tree.Call, "coalesce") && len(e.Args) == 2 && e.Args[1].IsNull()
	if isOrNull || f != nil && f.Folds && len(e.Args) > 0 {
		return p.unfolded(e.Args[0])
	}
	return e
}

// storedColumn returns the item of the SELECT's own FROM whose column an expression is, if that is one of the survey's tables. Otherwise it returns nil.
func (c *cutter) storedColumn(e *tree.Expr) *tree.Table {
	i := slices.IndexFunc(c.arm.From, func(t *tree.Table) bool { return t.Rows == e.Relation && namedTable(t) != nil })
	if e.Kind != tree.Column || i < 0 || e.Index >= len(e.Relation.Stored.Columns) { // The last is the rowid.
		return nil
	}
	return c.arm.From[i]
}
