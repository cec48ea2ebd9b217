package archiveplan

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file recognises the object's id in a statement. That serves only to choose warnings and refusals.

// comparedColumn returns an expression without whatever only says how it is compared.
func (p *planner) comparedColumn(e *tree.Expr) *tree.Expr {
	e, _ = uncollated(e)
	return p.unfolded(e)
}

// isColumn reports whether an expression is a column that has one of some names, or had it before a subquery renamed it.
func (p *planner) isColumn(e *tree.Expr, names ...string) bool {
	e = p.comparedColumn(e)
	if e.Kind != tree.Column {
		return false
	}
	if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, e.Column().Name) }) {
		return true
	}
	q := p.queries[e.Relation]
	return q != nil && p.isColumn(q.Arms[0].Items[e.Index].Expr, names...)
}

// isID reports whether an expression is a column that holds the object's id.
func (p *planner) isID(e *tree.Expr) bool { return p.isColumn(e, p.Stream.Identity.Object[0]) }

// isLink reports whether rows that agree in a column belong to one object. That also holds for the id of an alert.
func (p *planner) isLink(e *tree.Expr) bool {
	return p.isColumn(e, p.Stream.Identity.Object...) || p.isColumn(e, p.Stream.Identity.Alert)
}

// linkedTables returns the tables on both sides of each condition by which a SELECT requires two ids to be equal.
func (p *planner) linkedTables(arm *tree.Select) (tables []*tree.Relation) {
	terms := tree.Conjuncts(arm.Where)
	for _, t := range tree.Flattened(arm.From) {
		terms = append(terms, tree.Conjuncts(t.On)...)
	}
	for _, e := range terms {
		if e.Is(tree.Operator, "=") && p.isLink(e.Args[0]) && p.isLink(e.Args[1]) {
			tables = append(tables, p.comparedColumn(e.Args[0]).Relation, p.comparedColumn(e.Args[1]).Relation)
		}
	}
	return tables
}

// isCorrelated reports whether a subquery, or one in its FROM, asks for the id of an outer query, and so says that it is about one object.
func (p *planner) isCorrelated(sub *tree.Select) bool {
	from := tree.Flattened(sub.From)
	isOuter := func(rows *tree.Relation) bool {
		return !slices.ContainsFunc(from, func(t *tree.Table) bool { return t.Rows == rows })
	}
	return slices.ContainsFunc(p.linkedTables(sub), isOuter) ||
		slices.ContainsFunc(from, func(t *tree.Table) bool { return t.Query != nil && p.isCorrelated(t.Query.Arms[0]) })
}

// hasIDKey reports whether the id is among the keys of a SELECT's groups.
func (p *planner) hasIDKey(arm *tree.Select) bool { return slices.ContainsFunc(arm.GroupBy, p.isID) }
