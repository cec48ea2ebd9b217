package archiveplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file finds the SELECTs that read stored objects. The others, which read only subqueries, stay as they were written.

// query returns what is left of a query once its scans have been cut out.
func (p *planner) query(q *tree.Query) *tree.Query {
	within := p.within()
	rest := &tree.Query{Span: q.Span}
	for _, arm := range q.Arms {
		if !slices.ContainsFunc(tree.Flattened(arm.From), isStored) {
			rest.Arms = append(rest.Arms, within.OfSelect(arm))
			continue
		}
		cut, orderBy := p.cut(q, arm)
		rest.Arms = append(rest.Arms, cut)
		rest.OrderBy = orderBy
	}
	if rest.OrderBy == nil {
		for _, term := range q.OrderBy {
			term.Expr = within.OfExpr(term.Expr)
			rest.OrderBy = append(rest.OrderBy, term)
		}
	}
	rest.Limit, rest.Offset = within.OfExpr(q.Limit), within.OfExpr(q.Offset)
	for _, with := range q.With {
		if kept := p.withs[with.Rows]; kept != nil { // If only scans read it, each has its own copy.
			rest.With = append(rest.With, kept)
		}
	}
	return rest
}

// within cuts the scans out of the subqueries and the WITH tables that a part of the statement reads.
func (p *planner) within() tree.Rewriter {
	return tree.Rewriter{
		Query: p.query,
		Expr: func(e *tree.Expr) *tree.Expr {
			if f := e.Function(p.Stream); callNeedsObject(f) {
				panic(e.Errorf("%s() works only in a SELECT that names a survey's table", f.Name).WithHint("Call it in the subquery."))
			}
			return nil
		},
		Table: func(t *tree.Table) {
			if t.Rows == nil || t.Rows.With == nil || p.withs[t.Rows.With.Rows] != nil {
				return
			}
			kept := *t.Rows.With
			p.withs[kept.Rows] = &kept
			kept.Query = p.query(kept.Query)
		},
	}
}

// callNeedsObject reports whether a function, which may be nil, reads reference data or an alert's time. Only a filter has those.
func callNeedsObject(f *catalog.Function) bool { return f != nil && (f.Uses != "" || f.EventTime) }

// isStored reports whether an item of a FROM is one of the survey's tables, or calls one of its table functions.
func isStored(t *tree.Table) bool { return t.Stored() != nil }

// withInputs returns a part of the statement, and then the queries of the WITH tables that it reads.
func withInputs(part tree.Node) []tree.Node {
	parts := []tree.Node{part}
	for _, with := range tree.WithsRead(part) {
		parts = append(parts, with.Query)
	}
	return parts
}

// dependsOnObject reports whether a part of the statement reads the survey's tables, directly or through WITH tables.
func dependsOnObject(part tree.Node) bool {
	return slices.ContainsFunc(withInputs(part), func(n tree.Node) bool { return tree.Find(n, isStored) != nil })
}
