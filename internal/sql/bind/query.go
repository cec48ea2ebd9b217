package bind

import (
	"math"
	"slices"
	"strconv"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// query binds a query whose names may be those of an outer scope. If afterFirst is not nil, it is given the first arm before the others are bound.
func (b *binder) query(q *tree.Query, outer *scope, afterFirst func(*tree.Query)) *tree.Query {
	bound := &tree.Query{Span: q.Span}
	defer b.defineWiths(q.With, bound)()
	scopes := make([]*scope, len(q.Arms))
	for i, arm := range q.Arms {
		scopes[i] = &scope{outer: outer, windows: arm.Windows}
		bound.Arms = append(bound.Arms, b.arm(arm, scopes[i]))
		if have, want := len(bound.Arms[i].Items), len(bound.Arms[0].Items); have != want {
			panic(arm.Errorf("this SELECT has %d columns, and the first has %d", have, want))
		}
		if i == 0 && afterFirst != nil {
			afterFirst(bound)
		}
	}
	for i, term := range q.OrderBy {
		term.Expr = b.orderTerm(term.Expr, i, scopes)
		bound.OrderBy = append(bound.OrderBy, term)
	}
	if len(q.Arms) > 1 {
		unifyArms(bound)
	}
	bound.Limit, bound.Offset = b.expr(q.Limit, &scope{}), b.expr(q.Offset, &scope{})
	return bound
}

// arm binds one SELECT, and fills its scope.
func (b *binder) arm(s *tree.Select, in *scope) *tree.Select {
	bound := &tree.Select{Span: s.Span, Operator: s.Operator, Distinct: s.Distinct, Stream: s.Stream}
	if s.Values != nil {
		b.values(s, bound, in)
		return bound
	}
	in.isWindowed = s.TimeWindow != nil || slices.ContainsFunc(s.GroupBy, b.isWindowCall) ||
		s.GroupBy != nil && slices.ContainsFunc(s.Items, func(item tree.Item) bool { return b.isWindowCall(item.Expr) })
	f := &from{binder: b, in: in}
	bound.From = f.tables(s.From)
	if s.From != nil {
		in.exploded = &elements{}
	}
	bound.Items = b.items(s.Items, in)
	if s.From != nil && in.exploded.table != nil {
		bound.From = append(bound.From, in.exploded.table)
	}
	in.items = bound.Items
	f.finish()
	bound.TimeWindow = b.timeWindow(s.TimeWindow, in)
	b.adjustItems(bound)
	bound.Where = b.where(s.Where, bound, in)
	terms := s.GroupBy
	if len(terms) == 1 && terms[0].Is(tree.Operator, tree.OpRow) { // GROUP BY (a, b)
		terms = terms[0].Args
	}
	for i, term := range terms {
		bound.GroupBy = append(bound.GroupBy, b.groupTerm(term, i, in))
	}
	bound.Having = b.condition(s.Having, in)
	return bound
}

// where binds the WHERE of an arm. In a join of three or more streams, stored queries may have a name there that is ambiguous,
// and that stands for the column of one of the first two.
func (b *binder) where(e *tree.Expr, arm *tree.Select, in *scope) *tree.Expr {
	if len(in.sources) <= 2 || !keepsState(tree.QueryOf(&tree.Select{From: arm.From})) {
		return b.condition(e, in)
	}
	e.Walk(func(name *tree.Expr) bool {
		if name.Is(tree.Name) && len(name.Path) == 1 {
			if _, isAmbiguous := findColumn(in.sources, nil, name.Path[0].Text); isAmbiguous {
				b.warn(name.Span, "several tables have a column "+name.Path[0].Text+", and this is that of the first", "Put the table's name or alias before it.")
			}
		}
		return true
	})
	in.joined = 2
	defer func() { in.joined = 0 }()
	return b.condition(e, in)
}

// values binds the rows of a VALUES.
func (b *binder) values(s, bound *tree.Select, in *scope) {
	for _, row := range s.Values {
		if len(row) != len(s.Values[0]) {
			panic(row[0].Errorf("all VALUES must have the same number of terms"))
		}
		bound.Values = append(bound.Values, b.exprs(row, in))
	}
	for i := range bound.Values[0] {
		var column []*tree.Expr
		for _, row := range bound.Values {
			column = append(column, row[i])
		}
		common := unify(column)
		for j, row := range bound.Values {
			row[i] = column[j]
		}
		name := tree.Named("column" + strconv.Itoa(i+1))
		bound.Items = append(bound.Items, tree.Item{Expr: typed(column[0], common), Name: name, Aliased: true})
	}
	in.items = bound.Items
}

// unifyArms gives the items of a compound query's first arm the types that all the arms have in common.
func unifyArms(q *tree.Query) {
	keepsFirstType := !keepsState(q)
	for i, first := range q.Arms[0].Items {
		column := make([]*tree.Expr, len(q.Arms))
		for j, arm := range q.Arms {
			column[j] = arm.Items[i].Expr
		}
		common := unify(column)
		for j, arm := range q.Arms {
			arm.Items[i].Expr = column[j]
		}
		// These types say how a value is written. In a filter the first arm decides that, as it does the column's name.
		if keepsFirstType && common.Base == value.Any && isOf(first.Expr, value.Boolean, value.Float, value.JSON) {
			common = catalog.TypeOf(first.Expr.Type.Base)
		}
		q.Arms[0].Items[i].Expr = typed(column[0], common)
	}
}

// groupTerm binds the term of GROUP BY that has an index. It may be the number of a selected column.
func (b *binder) groupTerm(term *tree.Expr, index int, in *scope) *tree.Expr {
	return underCollations(term, func(e *tree.Expr) *tree.Expr {
		if i := numberedItem(e, index, "GROUP BY", in); i >= 0 {
			return b.repeat(in.items[i].Expr, e.Span)
		}
		return b.expr(e, in)
	})
}

// orderTerm binds the term of ORDER BY that has an index. Here an alias comes before a column. arms has the scope of each arm.
func (b *binder) orderTerm(term *tree.Expr, index int, arms []*scope) *tree.Expr {
	return underCollations(term, func(e *tree.Expr) *tree.Expr {
		first := arms[0]
		i := numberedItem(e, index, "ORDER BY", first)
		for _, in := range arms {
			if i < 0 && e.Is(tree.Name) && len(e.Path) == 1 {
				i = aliased(in.items, e.Path[0])
			}
			if i < 0 && len(arms) > 1 {
				i = b.equalItem(e, in)
			}
		}
		switch {
		case i < 0 && len(arms) > 1:
			panic(e.Errorf("%s ORDER BY term does not match any column in the result set", ordinal(index+1)))
		case i < 0:
			return b.sortTerm(b.expr(e, first))
		case len(arms) == 1 && isLongDecimal(first.items[i].Expr):
			return sortKey(b.repeat(first.items[i].Expr, e.Span))
		case isLongDecimal(first.items[i].Expr):
			b.warn(e.Span, "here, values of over 15 digits are sorted as text", "Put the compound query in a subquery, and sort that.")
		}
		b.quotedTrap(first.items[i].Expr)
		return &tree.Expr{Span: e.Span, Kind: tree.Output, Index: i, Type: first.items[i].Expr.Type}
	})
}

// equalItem returns the index of the item that is the same as a parsed expression, or -1. The expression may not be valid in this scope.
func (b *binder) equalItem(e *tree.Expr, in *scope) int {
	bound, _ := b.attempt(e.Span, func() *tree.Expr { return b.expr(e, in) })
	return slices.IndexFunc(in.items, func(item tree.Item) bool {
		return tree.Equal(item.Expr, bound) || item.Expr.Is(tree.Operator, tree.OpCollate) && tree.Equal(item.Expr.Args[0], bound)
	})
}

// underCollations binds what stands before any COLLATE at the end of a term.
func underCollations(term *tree.Expr, bind func(*tree.Expr) *tree.Expr) *tree.Expr {
	if !term.Is(tree.Operator, tree.OpCollate) {
		return bind(term)
	}
	inner := underCollations(term.Args[0], bind)
	return operator(inner.Type, tree.OpCollate, inner, term.Args[1]).At(term.Span)
}

// numberedItem returns the index of the item that a term of some clause gives the number of. It returns -1 if the term is no whole number.
func numberedItem(term *tree.Expr, index int, clause string, in *scope) int {
	e, sign := term, int64(1)
	for ; e.Is(tree.Operator, tree.OpPlus, tree.OpNegate); e = e.Args[0] {
		if e.Text == tree.OpNegate {
			sign = -sign
		}
	}
	if !isConstant(e, value.KindInt) || e.Value.Int() > math.MaxInt32 {
		return -1
	}
	n := sign * e.Value.Int()
	if n < 1 || n > int64(len(in.items)) {
		panic(term.Errorf("there is no selected column number %d", n).
			WithHint("The %s term of %s should be between 1 and %d.", ordinal(index+1), clause, len(in.items)))
	}
	return int(n - 1)
}

func ordinal(n int) string {
	suffix := "th"
	if digit := n % 10; digit >= 1 && digit <= 3 && n/10%10 != 1 {
		suffix = [...]string{"st", "nd", "rd"}[digit-1]
	}
	return strconv.Itoa(n) + suffix
}
