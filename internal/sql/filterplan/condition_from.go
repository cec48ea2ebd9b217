package filterplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file follows a result back to the rows that it needs: through the arms of a UNION, inner joins, subqueries in FROM and WITH tables.

func (p *planner) deriveCondition() *condition.Node {
	d := &deriver{planner: p, selected: map[*tree.Relation][]*tree.Expr{}, withs: p.definedWiths()}
	return d.someResult(p.Tree, nil, nil)
}

// someResult returns the condition that a query has a result which meets some terms of the queries around it.
// They read that result through a relation, which is nil for the outermost query.
func (d *deriver) someResult(q *tree.Query, through *tree.Relation, outer []*tree.Expr) *condition.Node {
	defer delete(d.selected, through)
	arms := make([]*condition.Node, len(q.Arms))
	for i, arm := range q.Arms {
		if d.isFull() || arm.Values != nil || alwaysHasRow(arm) || tree.KeepsRight(arm.From) {
			return nil
		}
		if through != nil {
			d.selected[through] = selectedBy(q, arm)
		}
		arms[i] = d.arm(arm, outer)
		if arms[i] == nil {
			return nil
		}
	}
	return condition.Or(arms...)
}

// arm is someResult for one arm. Each of its results has passed its WHERE and its inner joins.
func (d *deriver) arm(arm *tree.Select, outer []*tree.Expr) *condition.Node {
	defer func(required []*tree.Relation) { d.required = required }(d.required)
	terms := slices.Concat(outer, tree.Conjuncts(arm.Where))
	inner := slices.DeleteFunc(slices.Clone(arm.From), func(t *tree.Table) bool { return t.Join.KeepsLeft() })
	for _, t := range inner {
		terms = append(terms, tree.Conjuncts(t.On)...)
		if t.Stored() != nil {
			d.required = append(d.required, t.Rows)
		} else if q := d.queryOf(t); q != nil && len(q.Arms) == 1 && alwaysHasRow(q.Arms[0]) {
			d.selected[t.Rows] = asSubqueries(q.Arms[0])
			defer delete(d.selected, t.Rows)
		}
	}
	conditions := d.predicates(terms, false)
	for _, t := range inner {
		switch {
		case t.Stored() == nil:
			conditions = append(conditions, d.derived(t, terms))
		case t.Stored() != d.Stream.Tables[0]:
			conditions = append(conditions, d.joined(t.Rows, terms))
		}
	}
	return condition.And(conditions...)
}

// queryOf returns the query of a subquery in FROM, or of a WITH table that is not read from within itself. Otherwise it returns nil.
func (d *deriver) queryOf(t *tree.Table) *tree.Query {
	if t.Rows == nil || t.Rows.With == nil {
		return t.Query
	}
	if with := d.withs[t.Rows.With.Rows]; with != nil {
		return with.Query
	}
	return nil
}

// derived returns the condition that a subquery in FROM or a WITH table has a row which meets the terms that mention it.
func (d *deriver) derived(t *tree.Table, terms []*tree.Expr) *condition.Node {
	q := d.queryOf(t)
	if q == nil || d.selected[t.Rows] != nil || d.isFull() {
		return nil
	}
	if t.Rows.With != nil {
		with := d.withs[t.Rows.With.Rows]
		delete(d.withs, with.Rows)
		defer func() { d.withs[with.Rows] = with }()
	}
	return d.someResult(q, t.Rows, d.mentioning(t.Rows, terms))
}

// joined returns the condition that a joined table has a row which meets the terms that mention it.
func (d *deriver) joined(rows *tree.Relation, terms []*tree.Expr) *condition.Node {
	return d.overRows(rows, false, func() *condition.Node {
		var test *condition.Node
		if !condition.PerAlert(rows.Stored) {
			test = condition.And(d.predicates(d.mentioning(rows, terms), false)...)
		}
		return condition.Some(d.Extended(), d.indexOf(rows.Stored), 1, test)
	})
}

// mentioning returns the terms that may read a relation, either directly or through what a subquery selects.
func (d *deriver) mentioning(rows *tree.Relation, terms []*tree.Expr) []*tree.Expr {
	mayRead := func(e *tree.Expr) bool { return e.Relation == rows || d.selected[e.Relation] != nil }
	return slices.DeleteFunc(slices.Clone(terms), func(term *tree.Expr) bool { return tree.Find(term, mayRead) == nil })
}

// resolve returns what a column of a subquery stands for, if that is known. It returns any other expression as it is.
func (d *deriver) resolve(e *tree.Expr) *tree.Expr {
	for e.Kind == tree.Column {
		selected := d.selected[e.Relation]
		if e.Index >= len(selected) || selected[e.Index] == nil {
			break
		}
		e = selected[e.Index]
	}
	return e
}

// alwaysHasRow reports whether an arm combines all its rows into one, and so may give a row even if its tables have none.
func alwaysHasRow(arm *tree.Select) bool {
	if arm.GroupBy != nil {
		return false
	}
	return arm.Having != nil || slices.ContainsFunc(arm.Items, func(item tree.Item) bool {
		within := tree.Tables(item.Expr)
		isLifted := func(e *tree.Expr) bool { return isAggregate(e) && isOuterAggregate(e, within) }
		return item.Expr.Find(isAggregate) != nil || tree.Find(item.Expr, isLifted) != nil
	})
}

// asSubqueries returns a subquery for each value that an arm with just one row selects.
func asSubqueries(arm *tree.Select) []*tree.Expr {
	subqueries := make([]*tree.Expr, len(arm.Items))
	for i := range arm.Items {
		only := &tree.Select{Items: arm.Items[i : i+1], From: arm.From, Where: arm.Where}
		subqueries[i] = &tree.Expr{Kind: tree.Subquery, Query: tree.QueryOf(only)}
	}
	return subqueries
}

// selectedBy returns the expression that each column of a query stands for in the results of one arm, or nil for a column that has none.
func selectedBy(q *tree.Query, arm *tree.Select) []*tree.Expr {
	selected := make([]*tree.Expr, len(arm.Items))
	if arm.GroupBy != nil {
		return selected
	}
	for i, item := range arm.Items {
		// A column of a UNION has one affinity and one collation, which may convert or compare an arm's values in another way.
		differs := func(other *tree.Select) bool {
			return i >= len(other.Items) || !areOfOneType(item.Expr, other.Items[i].Expr)
		}
		if len(q.Arms) == 1 || !slices.ContainsFunc(q.Arms, differs) {
			selected[i] = item.Expr
		}
	}
	return selected
}

// areOfOneType reports whether two expressions are columns of the stream's tables that have the same type.
func areOfOneType(x, y *tree.Expr) bool {
	isStored := func(e *tree.Expr) bool { return e.Kind == tree.Column && e.Relation.Stored != nil }
	return isStored(x) && isStored(y) && x.Column().Type == y.Column().Type
}
