package bind

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file has the rules in which Flink's and ksqlDB's expressions differ from SQLite's, other than those of functions and decimals.

// adjustItems applies ksqlDB's rules to a bound select list.
func (b *binder) adjustItems(arm *tree.Select) {
	isSession := b.meaning.Dialect == catalog.KSQL && arm.TimeWindow != nil && arm.TimeWindow.Kind == tree.Session
	for i, item := range arm.Items {
		arm.Items[i].Expr = b.twoValued(item.Expr)
		if end := item.Expr.Find(func(e *tree.Expr) bool { return e.Is(tree.Call, "windowend") }); end != nil && isSession {
			b.warn(end.Span, "a session ends one gap after its last row here, but at that row in ksqlDB", "For ksqlDB's answer, select max(ROWTIME).")
		}
	}
}

// sized applies the size in a cast to VARCHAR(n) or TIMESTAMP(n). e is the parsed cast.
func (b *binder) sized(e, bound *tree.Expr) *tree.Expr {
	size := int(e.Value.Int())
	switch {
	case e.Value.IsNull() || b.meaning.Dialect != catalog.Flink:
	case isOf(bound, value.Text) && b.follows(e.Span, "CAST", "a text is cut to the length of its type"):
		return call(bound.Type, "substr", bound, integer(1), integer(size))
	case isOf(bound, value.Timestamp) && size < 3 && b.follows(e.Span, "CAST", "a time is cut to the precision of its type"):
		return call(bound.Type, "time_floor", bound, length([]int64{1000, 100, 10}[size]))
	}
	return bound
}

// twoValued takes a condition that is selected or negated, where NULL does not act as false. In ksqlDB a comparison is never NULL.
func (b *binder) twoValued(e *tree.Expr) *tree.Expr {
	if b.meaning.Dialect != catalog.KSQL || !hasComparison(e) || !b.follows(e.Span, "a comparison", "it is false if a side is NULL") {
		return e
	}
	return operator(e.Type, tree.OpIsTrue, e).At(e.Span)
}

func hasComparison(e *tree.Expr) bool {
	if e.Is(tree.Operator, tree.OpAnd, tree.OpOr) {
		return slices.ContainsFunc(e.Args, hasComparison)
	}
	return e.Is(tree.Operator, "=", "<>", "<", "<=", ">", ">=", tree.OpBetween, tree.OpIn)
}

// divided prepares an operand of a division. SQLite divides a choice between an integer and a real as whichever it turns out to be.
func (b *binder) divided(e *tree.Expr) *tree.Expr {
	isChoice := e.Is(tree.Operator, tree.OpCase, tree.OpCaseOf) || e.Is(tree.Call, "coalesce", "ifnull", "iif", "if")
	if isChoice && isOf(e, value.Any) && slices.ContainsFunc(e.Args, isReal) && b.follows(e.Span, "this value", "it is a DOUBLE even if it is whole") {
		return sqliteCast(e, value.Double)
	}
	return e
}

// keepingDate takes the sum of a time and an INTERVAL. In Flink a DATE plus whole days is a DATE.
func (b *binder) keepingDate(sum *tree.Expr, at tree.Span) *tree.Expr {
	addsDays := sum.Is(tree.Call, "time_add") && isOf(sum.Args[0], value.Date) && sum.Args[1].Is(tree.Interval) && sum.Args[1].Value.Int()%millisPerDay == 0
	if addsDays && b.follows(at, "a DATE plus days", "it is a DATE") {
		return tree.NewCall(value.Date, "date", sum)
	}
	return sum
}

// isNested reports whether an expression is an ARRAY, a MAP or a STRUCT.
func isNested(e *tree.Expr) bool { return e.Type.Element != nil || e.Type.Fields != nil }

// respelt returns a nested value in the one spelling that it has as a value of some type, so that equal values are equal texts.
func respelt(e *tree.Expr, t catalog.Type) *tree.Expr {
	return call(t, "json_respelt", e, text(function.Template(t))).At(e.Span)
}
