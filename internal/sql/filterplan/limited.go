package filterplan

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// lookup is one use of a table of reference data, with the conditions that its rows must meet.
type lookup struct {
	rows  *tree.Relation
	terms []*tree.Expr
}

// addLookups notes the tables of reference data in a SELECT's FROM.
func (p *planner) addLookups(arm *tree.Select) {
	var add func(from []*tree.Table, where *tree.Expr)
	add = func(from []*tree.Table, where *tree.Expr) {
		for _, t := range from {
			add(t.Nested, nil)
			if t.Stored() == nil || t.Stored().Lookup == nil {
				continue
			}
			use := lookup{rows: t.Rows}
			for _, term := range slices.Concat(tree.Conjuncts(t.On), tree.Conjuncts(where)) {
				mentions := term.Find(func(e *tree.Expr) bool { return e.Relation == t.Rows }) != nil
				if mentions && !tree.KeepsRight(from) {
					use.terms = append(use.terms, term)
				}
			}
			p.lookups = append(p.lookups, use)
		}
	}
	add(arm.From, arm.Where)
}

// Ignores reports whether the query's answer cannot depend on the rows of a table of reference data in which a column has some value.
// That is so if, wherever the query names the table, it requires that column to equal another constant, as in wl_id = 3.
// If in doubt, Ignores returns false.
func (q *Query) Ignores(table, column string, v value.Value) bool {
	isNamed := false
	for _, use := range q.lookups {
		if !strings.EqualFold(use.rows.Stored.Name, table) {
			continue
		}
		row := partialRow{q, use.rows, use.rows.Stored.Column(column), v}
		if !slices.ContainsFunc(use.terms, row.fails) {
			return false
		}
		isNamed = true
	}
	return isNamed
}

// partialRow is a row of which only one column's value is known.
type partialRow struct {
	query  *Query
	rows   *tree.Relation
	column int
	value  value.Value
}

// fails reports whether a condition requires the known column to equal one of some constants, none of which is its value.
func (r partialRow) fails(e *tree.Expr) bool {
	switch {
	case e.Is(tree.Operator, tree.OpAnd):
		return slices.ContainsFunc(e.Args, r.fails)
	case e.Is(tree.Operator, tree.OpOr):
		return !slices.ContainsFunc(e.Args, func(arg *tree.Expr) bool { return !r.fails(arg) })
	case e.Is(tree.Operator, "="):
		return r.differs(e.Args[0], e.Args[1]) || r.differs(e.Args[1], e.Args[0])
	case e.Is(tree.Operator, tree.OpIn):
		return r.differs(e.Args[0], e.Args[1:]...)
	}
	return false
}

// differs reports whether an expression has a known value, and each of some others is another constant of the same kind.
func (r partialRow) differs(e *tree.Expr, others ...*tree.Expr) bool {
	v := r.valueOf(e)
	mayEqual := func(other *tree.Expr) bool {
		constant := exactValue(withoutNoCase(other))
		return constant.Kind() != v.Kind() || strings.EqualFold(constant.Text(), v.Text())
	}
	return !v.IsNull() && len(others) > 0 && !slices.ContainsFunc(others, mayEqual)
}

// valueOf returns the value of the known column, or of a function that folds it, as MariaDB's comparisons of text do.
// For any other expression it returns NULL.
func (r partialRow) valueOf(e *tree.Expr) value.Value {
	if e.Kind == tree.Column && e.Relation == r.rows && e.Index == r.column {
		return r.value
	}
	f := e.Function(r.query.Stream)
	if f == nil || !f.Folds || len(e.Args) == 0 {
		return value.Null
	}
	args := []value.Value{r.valueOf(e.Args[0])}
	for _, option := range e.Args[1:] {
		args = append(args, exactValue(option))
	}
	if slices.ContainsFunc(args, value.Value.IsNull) {
		return value.Null
	}
	folded, err := f.Call(args)
	if err != nil {
		return value.Null
	}
	return folded
}
