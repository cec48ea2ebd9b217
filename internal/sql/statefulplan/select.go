package statefulplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// block compiles one SELECT that is not compound.
type block struct {
	*compiler
	*unit
	core   *tree.Select
	wanted demand
	// in is the rows of the FROM, as far as that has been compiled.
	in *relation
	// terms are the conditions of WHERE that have yet to be applied.
	terms []*tree.Expr
	// tableWindow is the TABLE(TUMBLE(...)) or the like in FROM, if the block groups by it.
	tableWindow *tree.Table
}

// blockOver returns a block that selects all the columns of some rows which are in the graph already. The caller adds its other clauses.
func (c *compiler) blockOver(r *relation, at tree.Span) *block {
	in, rows := r.readable()
	return &block{compiler: c, unit: c.current, core: &tree.Select{Span: at, Items: allColumns(rows)}, wanted: demand{final: true}, in: in}
}

// compile returns the block's rows.
func (b *block) compile() *relation {
	grouped := isGrouped(b.core)
	if !grouped {
		b.checkUngrouped()
	}
	b.warnOfCollations()
	b.from()
	var r *relation
	switch {
	case grouped:
		r = b.group()
	case hasOver(b.core):
		r = b.over()
	default:
		r = b.plain()
	}
	if b.core.Distinct {
		return b.distinct(r, b.core.Span)
	}
	return r
}

// checkUngrouped refuses the clauses that have no meaning without groups.
func (b *block) checkUngrouped() {
	problem := b.core.Errorf("a window or HAVING needs GROUP BY or an aggregate")
	switch windowed := b.core.TimeWindow != nil; {
	case windowed && (b.hasWith || b.core.From[0].Query != nil): // Stored queries may have this form.
		b.warn(problem.WithHint("The window has no effect here."))
	case windowed || b.core.Having != nil:
		panic(problem)
	}
}

// plain compiles a block that takes each row by itself.
func (b *block) plain() *relation {
	items := b.selectList(func(selected tree.Item) item { return b.in.item(selected.Expr) })
	if b.wanted.merges && b.in.stream != nil {
		if r := merged(b.in, items, b.terms); r != nil {
			return r
		}
	}
	return b.project(b.in, items, b.terms)
}

// selectList makes an item of each selected value, and gives each a different name.
func (b *block) selectList(itemOf func(tree.Item) item) (items []item) {
	taken := uniqueNames{}
	for _, selected := range b.core.Items {
		made := itemOf(selected)
		made.name = taken.add(b.nameOf(selected))
		items = append(items, made)
	}
	return items
}

// groupsFirst splits a SELECT that has both groups and OVER. A subquery makes the groups, and the SELECT around it has the OVER.
func groupsFirst(s *tree.Select) *tree.Select {
	inner := *s
	inner.Items, inner.Distinct, inner.Operator = nil, false, ""
	groups := &tree.Relation{}
	outer := &tree.Select{Span: s.Span, Distinct: s.Distinct}
	for _, selected := range s.Items {
		selected.Starred = false
		selected.Expr = tree.Rewrite(selected.Expr, func(part *tree.Expr) *tree.Expr {
			if part.Find(isOver) != nil || part.Find(func(e *tree.Expr) bool { return needsRow(e) || isAggregate(e) }) == nil {
				return nil
			}
			i := slices.IndexFunc(inner.Items, func(known tree.Item) bool { return tree.Equal(known.Expr, part) })
			if i < 0 {
				i = len(inner.Items)
				inner.Items = append(inner.Items, tree.Item{Expr: part, Name: tree.Named(spelling(part))})
				groups.Columns = append(groups.Columns, part.Type.Column(spelling(part)))
			}
			return groups.Read(i).At(part.Span)
		})
		outer.Items = append(outer.Items, selected)
	}
	if inner.Items == nil {
		inner.Items = []tree.Item{{Expr: one().expr}}
	}
	outer.From = []*tree.Table{{Span: s.Span, Query: tree.QueryOf(&inner), Rows: groups}}
	return outer
}
