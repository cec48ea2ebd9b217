package dialect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// maxColumns is the most that SQLite selects.
const maxColumns = 2000

// arm binds one SELECT of the query q, whose tables are in scope, and adds it to a selection. joins are conditions to go before its own.
func (t *translator) arm(to *selection, s *tree.Select, q *tree.Query, joins []join, outermost bool) {
	bound := &tree.Select{Span: s.Span, Operator: s.Operator, Distinct: s.Distinct}
	t.scope.mayAggregate = true
	outputs := t.items(s.Items)
	values := operands(outputs)

	t.scope.mayAggregate = false
	where := each(joins, func(j join) *tree.Expr { return j.test })
	if s.Where != nil {
		where = append(where, toTruth(t.expr(s.Where)).expr)
	}
	t.scope.selected = outputs
	groups := groupOrder(s)
	bound.GroupBy = each(groups, func(o tree.Order) *tree.Expr { return t.term(o.Expr, values) })
	t.scope.mayAggregate = true
	if having := t.having(s.Having, groups); t.scope.aggregated || len(s.GroupBy) > 0 {
		bound.Having = having
	} else if having != nil {
		where = append(where, having) // without groups, HAVING is a WHERE that can use an alias
	}
	if len(q.Arms) == 1 {
		order := t.orders(q.OrderBy, values)
		if q.OrderBy == nil { // MariaDB sorts its groups
			order = t.orders(groups, values)
		}
		if !outermost || q.Limit != nil || t.streams.Archive {
			to.OrderBy = order
		}
	}
	if s.Distinct {
		if !t.scope.aggregated && len(s.GroupBy) == 0 { // DISTINCT alone would tell 'a' from 'A'
			bound.GroupBy = exprs(each(values, t.sortKey))
		}
		t.checkDistinctGroups(s, values)
	}
	if outermost {
		t.remember(s, joins)
	}
	bound.From, bound.Where = t.scope.from, tree.And(where...)
	to.Arms, to.selected = append(to.Arms, bound), append(to.selected, outputs)
}

// groupOrder returns the terms of GROUP BY, which may have directions in MariaDB.
func groupOrder(s *tree.Select) []tree.Order {
	return each(s.GroupBy, func(e *tree.Expr) tree.Order {
		if e.Is(tree.Operator, "desc") {
			return tree.Order{Expr: e.Args[0], Descending: true}
		}
		return tree.Order{Expr: e}
	})
}

// having binds the condition of a HAVING. It returns nil if there is none.
func (t *translator) having(condition *tree.Expr, groups []tree.Order) *tree.Expr {
	if condition == nil {
		return nil
	}
	isKey := func(name string) bool {
		return slices.ContainsFunc(groups, func(o tree.Order) bool { return len(o.Expr.Path) == 1 && o.Expr.Path[0].Is(name) })
	}
	return toTruth(t.exprPreferringColumns(condition, isKey)).expr
}

// checkDistinctGroups warns of a DISTINCT over the archive's groups, which is left to SQLite, if its texts could differ only in case.
func (t *translator) checkDistinctGroups(s *tree.Select, values []operand) {
	hasText := slices.ContainsFunc(values, func(x operand) bool { return x.kind == kindText })
	hasID := slices.ContainsFunc(values, func(x operand) bool { return x.objectID })
	if t.streams.Archive && len(s.GroupBy) > 0 && hasText && !hasID {
		t.warn(s.Errorf("together with GROUP BY, DISTINCT keeps texts apart that differ only in case").
			WithHint("To merge them, SELECT DISTINCT from a subquery that has the GROUP BY."))
	}
}

func (t *translator) items(items []tree.Item) (outputs []output) {
	for _, item := range items {
		switch e := item.Expr; {
		case len(outputs) > maxColumns:
			panic(e.Errorf("a query can select at most %d columns", maxColumns))
		case e.Kind == tree.Star:
			outputs = append(outputs, t.star(e)...)
		default:
			o := output{operand: t.expr(e), name: item.Name.Text}
			if item.Aliased {
				t.aliases = append(t.aliases, strings.ToLower(o.name))
			} else if e.Kind == tree.Name {
				if r := holder(t.scope.relations, nameOf(e)); r != nil {
					o.table = r.Name
				}
			}
			outputs = append(outputs, o)
		}
	}
	return outputs
}

// term returns the key for a term of ORDER BY or GROUP BY. There, a whole number counts the selected values.
func (t *translator) term(e *tree.Expr, selected []operand) *tree.Expr {
	n, err := strconv.Atoi(e.Text)
	if !isNumber(e) || err != nil {
		isWithinExpression := func(string) bool { return e.Kind != tree.Name }
		return t.sortKey(t.exprPreferringColumns(e, isWithinExpression)).expr
	} else if n < 1 || n > len(selected) {
		panic(e.Errorf("there is no selected column number %d", n))
	}
	return t.sortKey(selected[n-1]).expr
}

func (t *translator) orders(terms []tree.Order, selected []operand) []tree.Order {
	return each(terms, func(o tree.Order) tree.Order {
		return tree.Order{Expr: t.term(o.Expr, selected), Descending: o.Descending}
	})
}
