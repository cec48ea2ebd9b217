package filterplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Direct is an output that the batch already holds. SQLite decides which rows match, and the runner then reads such an output
// from the matching row itself. That spares the value a copy into SQLite and another out of it.
type Direct struct {
	// Output is an index into the query's Outputs.
	Output int
	Column catalog.Ref
	// Field is set if the output is a field of that column, which is then a ROW.
	Field *Field
}

// Field says how to read a field of a ROW.
type Field struct {
	// Member is the column index of the field's catalog.Member.
	Member int
	// Where the member is NULL, Read gives the field. Its arguments are the ROW and then Path.
	Read *catalog.Function
	Path []value.Value
}

// withoutDirect lists the direct outputs of a query in p.Direct, and returns a copy of the query that selects NULL in their places.
// Only a flat query of one table has any, since only there is it plain which row of the batch a result comes from.
func (p *planner) withoutDirect(q *tree.Query) *tree.Query {
	arm := *q.Arms[0]
	if !p.Flat || len(arm.From) != 1 || arm.From[0].Stored() == nil {
		return q
	}
	arm.Items = slices.Clone(arm.Items)
	for i, item := range arm.Items {
		if direct, ok := p.direct(i, item.Expr); ok {
			p.Direct = append(p.Direct, direct)
			arm.Items[i].Expr = tree.Constant(value.Null)
		}
	}
	rest := *q
	rest.Arms = []*tree.Select{&arm}
	return &rest
}

// direct reports whether an output is direct. A column that a feature computes is not, since computing it may fail.
func (p *planner) direct(output int, e *tree.Expr) (Direct, bool) {
	d := Direct{Output: output}
	if member := e.Member(); member >= 0 {
		d.Field = &Field{Member: member, Read: e.Function(p.Stream)}
		for _, name := range e.Args[1:] {
			d.Field.Path = append(d.Field.Path, name.Value)
		}
		e = e.Args[0]
	}
	if e.Kind != tree.Column || e.Column().Feature != nil {
		return d, false
	}
	table := e.Relation.Stored
	d.Column = catalog.Ref{Table: p.indexOf(table), Column: e.Index}
	return d, e.Index < len(table.Columns) // rowid comes after the table's own columns
}
