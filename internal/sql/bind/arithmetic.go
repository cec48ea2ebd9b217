package bind

import (
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// arithmetic binds +, -, *, / and %. e is the parsed operator.
func (b *binder) arithmetic(e, x, y *tree.Expr) *tree.Expr {
	op := e.Text
	if bound := timeArithmetic(op, x, y); bound != nil {
		return b.keepingDate(bound, e.Span)
	}
	if op == "/" {
		x, y = b.divided(x), b.divided(y)
	}
	if op == "+" && b.joinsTexts(x, y) {
		return concatenation(x, y)
	}
	x, y = unquoted(x), unquoted(y)
	if isDecimal(x) || isDecimal(y) {
		x, y = exactLiteral(x), exactLiteral(y)
		if isExact(x) && isExact(y) {
			return decimalArithmetic(op, x, y)
		}
		x, y = inexact(x), inexact(y)
	}
	if op == "%" && (isReal(x) || isReal(y)) && b.isStrict() {
		return tree.NewCall(value.Double, "mod", x, y)
	}
	b.arithmeticTraps(e, x, y)
	result := value.Any
	switch {
	case isWhole(x) && isWhole(y):
		result = value.Integer
	case isReal(x) || isReal(y):
		result = value.Double
	}
	return operator(catalog.TypeOf(result), op, x, y)
}

// joinsTexts reports whether x + y joins texts, as it does in ksqlDB. In other queries it does so only if a sum would make no sense,
// because one side has a constant that is no number. '5' + '3' is still 8 there.
func (b *binder) joinsTexts(x, y *tree.Expr) bool {
	if b.meaning.Dialect == catalog.KSQL && isOf(x, value.Text) && isOf(y, value.Text) {
		return true
	}
	return (hasWords(x) || hasWords(y)) && !isClock(x) && !isClock(y)
}

// hasWords reports whether an expression is a text constant that is no number, or has been joined from one.
func hasWords(e *tree.Expr) bool {
	if e.Is(tree.Operator, "||") {
		return hasWords(e.Args[1]) || hasWords(e.Args[0])
	}
	return isConstant(e, value.KindText) && !function.BeginsWithNumber(e.Value.Text())
}

func concatenation(x, y *tree.Expr) *tree.Expr {
	return operator(catalog.TypeOf(value.Text), "||", spelt(x), spelt(y))
}

func negated(e *tree.Expr) *tree.Expr {
	result := catalog.Type{}
	switch {
	case e.Kind == tree.Interval:
		return length(-e.Value.Int())
	case isLongDecimal(e):
		return call(e.Type, "decimal_subtract", integer(0), e, integer(0), integer(0))
	case isOf(e, value.Boolean) || e.Type.Truth:
		result.Base = value.Integer
	case isNumber(e):
		result = e.Type
	}
	return operator(result, tree.OpNegate, unquoted(e))
}
