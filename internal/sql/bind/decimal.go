package bind

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// SQLite has no exact fractions, so arithmetic on a DECIMAL is done by hidden functions. The result's size follows Flink's rules,
// which are also ksqlDB's. See [value.Exact] for how the values are held.

func isDecimal(e *tree.Expr) bool { return isOf(e, value.Decimal) }
func isExact(e *tree.Expr) bool   { return isDecimal(e) || isWhole(e) || e.IsNull() }

// isLongDecimal reports whether a DECIMAL may be held as text, which SQLite cannot compare or sort as a number.
func isLongDecimal(e *tree.Expr) bool {
	return isDecimal(e) && (e.Type.Precision == 0 || e.Type.Precision > value.ShortDigits)
}

func decimalType(precision, scale int) catalog.Type {
	return catalog.Type{Base: value.Decimal, Detail: catalog.Detail{Precision: precision, Scale: scale}}
}

// exactLiteral makes a DECIMAL of a number such as 0.908 or -1.5, which has no exponent. It returns any other expression as it is.
func exactLiteral(e *tree.Expr) *tree.Expr {
	if e.Is(tree.Operator, tree.OpNegate) && isConstant(e.Args[0], value.KindReal) {
		return negated(exactLiteral(e.Args[0])).At(e.Span)
	}
	if !isConstant(e, value.KindReal) || strings.ContainsAny(e.Text, "eE") {
		return e
	}
	spelling := strings.ReplaceAll(e.Text, "_", "")
	whole, fraction, _ := strings.Cut(spelling, ".")
	precision := max(len(strings.TrimLeft(whole, "0")), 1) + len(fraction)
	d, ok := value.String(spelling).Exact()
	if !ok || precision > value.MaxDigits {
		return e
	}
	return &tree.Expr{Span: e.Span, Kind: tree.Literal, Value: value.Exact(d), Type: decimalType(precision, len(fraction))}
}

// inexact converts a DECIMAL to a DOUBLE. It returns any other expression as it is.
func inexact(e *tree.Expr) *tree.Expr {
	if !isDecimal(e) {
		return e
	}
	if d, ok := e.Value.Exact(); ok && e.Kind == tree.Literal {
		return tree.Constant(value.Real(d.InexactFloat64())).At(e.Span)
	}
	return sqliteCast(e, value.Double)
}

// spelt converts a DECIMAL to text, with all the digits of its scale. It returns any other expression as it is.
func spelt(e *tree.Expr) *tree.Expr {
	if !isDecimal(e) {
		return e
	}
	return tree.NewCall(value.Text, "decimal_text", e, integer(e.Type.Scale))
}

// sortTerm returns a value that SQLite sorts as a bound expression ought to be sorted.
func (b *binder) sortTerm(e *tree.Expr) *tree.Expr {
	b.quotedTrap(e)
	if !isLongDecimal(e) {
		return e
	}
	return sortKey(e)
}

func sortKey(e *tree.Expr) *tree.Expr { return tree.NewCall(value.Text, "decimal_key", e).At(e.Span) }

// unify returns the type of a value that may be any of some choices. If only some are exact, it changes the others or those in place.
func unify(choices []*tree.Expr) catalog.Type {
	if !slices.ContainsFunc(choices, isDecimal) {
		return commonType(choices)
	}
	apply(choices, exactLiteral)
	if !all(choices, isExact) {
		apply(choices, inexact)
	}
	return commonType(choices)
}

// apply replaces each expression of a list with what a function makes of it.
func apply(exprs []*tree.Expr, change func(*tree.Expr) *tree.Expr) {
	for i, e := range exprs {
		exprs[i] = change(e)
	}
}

func all(exprs []*tree.Expr, test func(*tree.Expr) bool) bool {
	return !slices.ContainsFunc(exprs, func(e *tree.Expr) bool { return !test(e) })
}

var decimalFunctions = map[string]string{
	"+": "decimal_add", "-": "decimal_subtract", "*": "decimal_multiply", "/": "decimal_divide", "%": "decimal_remainder",
}

// decimalArithmetic takes two exact numbers.
func decimalArithmetic(op string, x, y *tree.Expr) *tree.Expr {
	t := resultSize(op, x, y)
	return call(t, decimalFunctions[op], x, y, integer(t.Precision), integer(t.Scale))
}

// resultSize returns the type of x op y. It has no size if an operand has none.
func resultSize(op string, x, y *tree.Expr) catalog.Type {
	const leastScale = 6
	p1, s1 := sizeOf(x)
	p2, s2 := sizeOf(y)
	if p1 == 0 || p2 == 0 {
		return decimalType(0, 0)
	}
	whole, scale := max(p1-s1, p2-s2)+1, max(s1, s2)
	switch op {
	case "*":
		whole, scale = p1-s1+p2-s2+1, s1+s2
	case "/":
		whole, scale = p1-s1+s2, max(leastScale, s1+p2+1)
	case "%":
		whole = min(p1-s1, p2-s2)
	}
	if whole+scale <= value.MaxDigits {
		return decimalType(max(whole+scale, 1), scale)
	}
	// The fraction gives way to the whole part, but keeps a few digits.
	return decimalType(value.MaxDigits, max(value.MaxDigits-whole, min(scale, leastScale)))
}

// sizeOf returns the precision and the scale of an exact number.
func sizeOf(e *tree.Expr) (precision, scale int) {
	const intDigits, bigintDigits = 10, 19
	switch {
	case isDecimal(e):
		return e.Type.Precision, e.Type.Scale
	case e.Kind == tree.Literal && e.Value.Int() <= math.MaxInt32:
		return intDigits, 0
	}
	return cmp.Or(e.Type.Digits, bigintDigits), 0
}
