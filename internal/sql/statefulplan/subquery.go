package statefulplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// A subquery in an expression usually reads the alert's own light curve, and SQLite runs it. One that reads another stream
// or a view needs state. This file turns such a subquery into a table that has one row for each key, and joins that by the key.

// crossesStreams reports whether an expression is a subquery over rows other than those of the current alert of a stream.
// stream is nil if the current row is no alert.
func (u *unit) crossesStreams(e *tree.Expr, stream *catalog.Stream) bool {
	if e.Kind != tree.Subquery {
		return false
	}
	s := u.ofQuery(e.Query)
	return s.main && (s.stream == nil || s.stream != stream || stream.Identity == nil)
}

// joinableExprs returns the expressions of a SELECT whose subqueries can become joins.
func joinableExprs(s *tree.Select) []*tree.Expr {
	if isGrouped(s) {
		return tree.Conjuncts(s.Where)
	}
	return append(tree.Conjuncts(s.Where), exprsOf(s.Items)...)
}

// hasCrossingSubquery reports whether a SELECT, whose FROM has some sides, has a subquery that must become a join.
func (u *unit) hasCrossingSubquery(s *tree.Select, sides []side) bool {
	return slices.ContainsFunc(joinableExprs(s), func(e *tree.Expr) bool {
		return e.Find(func(part *tree.Expr) bool { return u.crossesAll(part, sides) }) != nil
	})
}

// crossesAll reports whether an expression is a subquery over rows that none of some sides has. One of those must read a stream or a view.
func (u *unit) crossesAll(e *tree.Expr, sides []side) bool {
	readsRows := slices.ContainsFunc(sides, func(s side) bool { return s.main || s.stream != nil })
	return readsRows && !slices.ContainsFunc(sides, func(s side) bool { return !u.crossesStreams(e, s.stream) })
}

// subqueriesAsJoins returns a SELECT in which joins take the place of the subqueries that read other streams.
func (u *unit) subqueriesAsJoins(s *tree.Select) *tree.Select {
	sides := u.sides(s.From)
	if !u.hasCrossingSubquery(s, sides) {
		return s
	}
	joined := *s
	join := func(e *tree.Expr, kind tree.Join) *tree.Expr {
		table, result := asTable(e)
		table.Join = kind
		u.subqueries = append(u.subqueries, table)
		joined.From = append(slices.Clip(joined.From), table)
		return result
	}
	replace := func(part *tree.Expr) *tree.Expr {
		if !u.crossesAll(part, sides) {
			return nil
		}
		if part.Text == tree.OpIn {
			panic(part.Errorf("on a stream, IN with such a subquery must be a whole term of WHERE").WithHint("Write EXISTS or NOT EXISTS in its place."))
		}
		return join(part, tree.Left)
	}
	var terms []*tree.Expr
	for _, term := range tree.Conjuncts(s.Where) {
		if term.Text != "" && u.crossesAll(term, sides) { // IN or EXISTS
			join(term, tree.Inner)
		} else {
			terms = append(terms, tree.Rewrite(term, replace))
		}
	}
	joined.Where = tree.And(terms...)
	if !isGrouped(s) {
		joined.Items = slices.Clone(s.Items)
		for i, selected := range s.Items {
			joined.Items[i].Expr = tree.Rewrite(selected.Expr, replace)
		}
	}
	return &joined
}

// subqueryTable builds the table that stands for a subquery.
type subqueryTable struct {
	inner tree.Select
	rows  *tree.Relation
	on    []*tree.Expr
}

// asTable returns the table that stands for a subquery, and the expression that gives the subquery's value once that is joined.
func asTable(e *tree.Expr) (*tree.Table, *tree.Expr) {
	q := e.Query
	s := q.Arms[0]
	isTotal := hasAggregate(s) && s.GroupBy == nil && s.Having == nil
	isCut := q.Limit != nil
	if isCut && e.Text == tree.OpExists && q.Offset == nil { // One row is all that EXISTS asks for.
		most, isNumber := wholeNumber(q.Limit)
		isCut = !isNumber || most == 0
	}
	if len(q.Arms) > 1 || isCut || hasOver(s) || isGrouped(s) && (e.Text != "" || !isTotal) {
		rows := &tree.Relation{Columns: q.Columns()}
		s = &tree.Select{Span: s.Span, Items: allColumns(rows), From: []*tree.Table{{Span: q.Span, Query: q, Rows: rows}}}
	}
	t := &subqueryTable{inner: tree.Select{Span: s.Span, From: s.From}, rows: &tree.Relation{}}
	t.takeKeys(s)

	var result *tree.Expr
	switch {
	case e.Text == tree.OpIn:
		looked := e.Args[:1]
		if looked[0].Is(tree.Operator, tree.OpRow) {
			looked = looked[0].Args
		}
		for i, x := range looked[:min(len(looked), len(s.Items))] {
			t.addKey(s.Items[i].Expr, x)
		}
		t.inner.Distinct = true
	case e.Text == tree.OpExists:
		result = isNotNull(t.add(one().expr))
		t.inner.Distinct = true
	case hasAggregate(s):
		t.inner.GroupBy = exprsOf(t.inner.Items)
		result = tree.Rewrite(s.Items[0].Expr, t.total)
	default:
		panic(e.Errorf("on a stream, a subquery that gives a value must be an aggregate with no GROUP BY").WithHint("To look a value up, use LEFT JOIN."))
	}
	table := &tree.Table{Span: e.Span, Query: &tree.Query{Span: q.Span, With: q.With, Arms: []*tree.Select{&t.inner}}, Rows: t.rows, On: tree.And(t.on...)}
	if outer := tree.OuterColumn(table.Query); outer != nil {
		panic(outer.Errorf("on a stream, such a subquery can use the outer row only in WHERE, in terms of the form inner = outer").
			WithHint("Write it as a join."))
	}
	if result == nil {
		return table, nil
	}
	return table, withType(result, e.Type).At(e.Span)
}

// takeKeys makes keys of the terms of a subquery's WHERE that equate one of its values with one of the outer row.
func (t *subqueryTable) takeKeys(s *tree.Select) {
	var own []*tree.Relation
	for _, table := range tree.Tables(s) {
		own = append(own, table.Rows)
	}
	reads := func(e *tree.Expr, inner bool) bool {
		return tree.Find(e, func(part *tree.Expr) bool {
			return part.Relation != nil && slices.Contains(own, part.Relation) == inner
		}) != nil
	}
	var terms []*tree.Expr
	for _, term := range tree.Conjuncts(s.Where) {
		outer := slices.IndexFunc(term.Args, func(arg *tree.Expr) bool { return reads(arg, false) && !reads(arg, true) })
		if term.Is(tree.Operator, "=") && outer >= 0 {
			t.addKey(term.Args[1-outer], term.Args[outer])
		} else {
			terms = append(terms, term)
		}
	}
	t.inner.Where = tree.And(terms...)
}

func (t *subqueryTable) addKey(inner, outer *tree.Expr) {
	t.on = append(t.on, tree.NewOperator("=", t.add(inner), outer))
}

// add makes a value a column of the table, and returns an expression that reads it.
func (t *subqueryTable) add(e *tree.Expr) *tree.Expr {
	t.inner.Items = append(t.inner.Items, tree.Item{Expr: e, Name: tree.Named(spelling(e))})
	t.rows.Columns = append(t.rows.Columns, e.Type.Column(spelling(e)))
	return t.rows.Read(len(t.rows.Columns) - 1)
}

// total makes an aggregate a column of the table. A key that has no rows has no row there either, so its count must be made zero.
func (t *subqueryTable) total(part *tree.Expr) *tree.Expr {
	switch {
	case part.Is(tree.Call, "count", "count_distinct", "total"):
		return tree.NewCall(part.Type.Base, "coalesce", t.add(part), tree.Constant(value.Int(0)))
	case isAggregate(part):
		return t.add(part)
	case part.Kind == tree.Column && slices.ContainsFunc(t.inner.From, func(from *tree.Table) bool { return from.Rows == part.Relation }):
		panic(part.Errorf("%s must be inside an aggregate", spelling(part)))
	}
	return nil
}
