package dialect

import (
	"strings"

	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// aggregates translate the aggregate functions, by name.
var aggregates = map[string]func(t *translator, distinct bool, x operand) operand{
	"count": func(t *translator, distinct bool, x operand) operand {
		if distinct {
			x = t.sortKey(x)
		}
		return fold(integerType, "count", distinct, x)
	},
	"sum": sum, "avg": average, "min": extremum("min"), "max": extremum("max"),
	"variance": spread(0, ""), "var_pop": spread(0, ""), "var_samp": spread(1, ""),
	"std": spread(0, "sqrt"), "stddev": spread(0, "sqrt"), "stddev_pop": spread(0, "sqrt"), "stddev_samp": spread(1, "sqrt"),
}

func (t *translator) aggregate(e *tree.Expr) operand {
	if !t.scope.mayAggregate {
		panic(e.Errorf("the aggregate %s cannot be used here", strings.ToUpper(e.Text)).WithHint("Put it in a subquery, or in HAVING."))
	}
	t.scope.aggregated, t.scope.mayAggregate = true, false
	defer func(s *scope) { s.mayAggregate = true }(t.scope)
	if e.Text == "group_concat" {
		return t.groupConcat(e)
	}
	if e.Text == "count" && len(e.Args) == 0 {
		return fold(integerType, "count", false)
	}
	t.checkArity(e, 1, 1)
	x := t.expr(e.Args[0])
	if isDistinct(e) {
		return aggregates[e.Text](t, true, shown(x))
	}
	return aggregates[e.Text](t, false, x)
}

func sum(t *translator, distinct bool, x operand) operand {
	switch x = toNumber(x); {
	case x.kind.exact() && t.streams.Archive: // a list of all the values could be too long, and SQLite's sum could overflow
		return fold(decimalType(x.scale), mariadb.Prefix+"decimal_total", distinct, x)
	case x.kind == kindInteger:
		return fold(decimalType(0), "sum", distinct, x)
	case x.kind == kindDecimal:
		return helper(x.typ, "decimal_sum", fold(typ{}, "group_concat", distinct, x))
	}
	return fold(toDouble(x).typ, "sum", distinct, x)
}

func average(t *translator, distinct bool, x operand) operand {
	x = toNumber(x)
	return divide(sum(t, distinct, x), fold(integerType, "count", distinct, x))
}

func extremum(name string) func(*translator, bool, operand) operand {
	return func(t *translator, _ bool, x operand) operand {
		if x.form = ordinary; x.kind != kindText && x.kind != kindDecimal {
			return fold(x.typ, name, false, x)
		}
		x = shown(x)
		return shown(helper(x.typ, "untag", fold(typ{}, name, false, helper(typ{}, "tag", t.sortKey(x), x))))
	}
}

// spread returns the translator of a variance. lost is 1 for a sample and 0 for a population.
// then, if it is not empty, names a function that is applied to the variance, such as sqrt for a standard deviation.
func spread(lost int, then string) func(*translator, bool, operand) operand {
	return func(t *translator, distinct bool, x operand) operand {
		if distinct {
			panic(x.pos.Errorf("a variance takes no DISTINCT"))
		}
		result := typ{kind: kindDouble, scale: min(toNumber(x).scale+mariadb.DivisionScale, mariadb.AnyScale)}
		variance := helper(result, "variance", fold(typ{}, "group_concat", false, toText(toDouble(x).as(doubleType))), whole(lost))
		if t.streams.Archive { // a list of all the values could be too long
			variance = helper(result, "variance_of", fold(typ{}, mariadb.Prefix+"moments", false, toDouble(x)), whole(lost))
		}
		if then == "" {
			return variance
		}
		return native(result, then, variance)
	}
}

func (t *translator) groupConcat(e *tree.Expr) operand {
	if isDistinct(e) {
		panic(e.Errorf("GROUP_CONCAT with DISTINCT is not supported").WithHint("Read from a subquery that has SELECT DISTINCT."))
	}
	values, separator := e.Args, literal(",")
	if n := len(values); n > 0 && values[n-1].Is(tree.Operator, "separator") {
		values, separator = values[:n-1], toText(t.expr(values[n-1].Args[0]))
	}
	t.checkArity(e, 1, many)
	args := each(values, t.expr)
	text := concat(t, args)
	joined := fold(text.typ, "group_concat", false, text, separator)
	if e.Aggregate != nil {
		joined.expr.Aggregate.OrderBy = t.orders(e.Aggregate.OrderBy, args)
	}
	return joined
}

func isDistinct(call *tree.Expr) bool { return call.Aggregate != nil && call.Aggregate.Distinct }
