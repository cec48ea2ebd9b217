package tree

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
)

// This file finds what a part of a bound tree defines, and what it takes from around it.

// WithsRead returns the WITH tables that a node reads, directly or through each other, and does not define itself.
// Each comes after those that it reads.
func WithsRead(n Node) (outside []*With) {
	defined := map[*Relation]bool{}
	var visit func(Node) bool
	visit = func(n Node) bool {
		switch n := n.(type) {
		case *Query:
			for _, with := range n.With {
				defined[with.Rows] = true
			}
		case *Table:
			if n.Rows != nil && n.Rows.With != nil && !defined[n.Rows.With.Rows] {
				defined[n.Rows.With.Rows] = true
				Walk(n.Rows.With.Query, visit)
				outside = append(outside, n.Rows.With)
			}
		}
		return true
	}
	Walk(n, visit)
	return outside
}

// Enclosed returns a query that also defines the WITH tables which q reads from outside itself.
func (q *Query) Enclosed() *Query {
	whole := *q
	whole.With = slices.Concat(WithsRead(q), q.With)
	return &whole
}

// Tables returns the tables at or under a node, at any depth, in the order of the text. It leaves out the brackets around joins.
func Tables(n Node) (tables []*Table) {
	Walk(n, func(n Node) bool {
		if t, ok := n.(*Table); ok && t.Rows != nil {
			tables = append(tables, t)
		}
		return true
	})
	return tables
}

// QueriesRead returns the query that gives the rows of each subquery in a FROM, and of each use of a WITH table, at any depth.
func QueriesRead(n Node) map[*Relation]*Query {
	queries := map[*Relation]*Query{}
	for _, t := range Tables(n) {
		queries[t.Rows] = t.Query
		if t.Rows.With != nil {
			queries[t.Rows] = t.Rows.With.Query
		}
	}
	return queries
}

// Flattened returns the items of a FROM, each followed by those within its brackets.
func Flattened(from []*Table) (all []*Table) {
	for _, t := range from {
		all = append(append(all, t), Flattened(t.Nested)...)
	}
	return all
}

// OuterColumn returns the first column that a node reads from a table which is not within it, or nil.
func OuterColumn(n Node) *Expr {
	own := map[*Relation]bool{}
	for _, t := range Tables(n) {
		own[t.Rows] = true
	}
	return Find(n, func(e *Expr) bool { return e.Kind == Column && !own[e.Relation] })
}

// Stored returns the table of a stream that an item of a FROM names or calls. For any other item it returns nil.
func (t *Table) Stored() *catalog.Table {
	if t.Rows == nil {
		return nil
	}
	return t.Rows.Stored
}

// KeepsRight reports whether a FROM has a RIGHT JOIN or a FULL JOIN. A result may then lack a row of any table.
func KeepsRight(from []*Table) bool {
	return slices.ContainsFunc(from, func(t *Table) bool { return t.Join.KeepsRight() })
}

// Function returns the function of a stream that an expression calls. For any other expression it returns nil.
func (e *Expr) Function(stream *catalog.Stream) *catalog.Function {
	switch e.Kind {
	case Call:
		return stream.Function(e.Text)
	case Rowtime:
		return stream.Function("rowtime")
	}
	return nil
}
