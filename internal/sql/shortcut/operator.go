package shortcut

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

func (c *Compiler) operator(e *tree.Expr) catalog.Shortcut {
	args := c.compileAll(e.Args)
	switch {
	case c.Refused():
	case e.IsComparison():
		return comparison(e.Text, e.Args[0], e.Args[1], args[0], args[1])
	case e.Text == tree.OpBetween:
		lower := comparison(">=", e.Args[0], e.Args[1], args[0], args[1])
		upper := comparison("<=", e.Args[0], e.Args[2], args[0], args[2])
		c.compileAll(e.Args[:1]) // it is evaluated twice, so its parts count twice
		return junction(0, lower, upper)
	case isShortList(e):
		return inList(e, args)
	case e.Text == tree.OpAnd:
		return junction(0, args...)
	case e.Text == tree.OpOr:
		return junction(1, args...)
	case e.Text == tree.OpNot:
		return negation(args[0])
	case e.Text == tree.OpCase:
		return caseOf(args)
	case e.Text == tree.OpIs && e.Args[1].IsNull():
		return isNull(args[0])
	case e.Is(tree.Operator, "+", "-", "*", "/", "%"):
		return arithmetic(e.Text[0], args[0], args[1])
	}
	return c.refuse()
}

// isShortList reports whether an operator is IN with a few constants.
// SQLite has an index for a long list. It takes a list of one for =, and may then propagate the constant.
func isShortList(e *tree.Expr) bool {
	const longest = 16
	if e.Text != tree.OpIn {
		return false
	}
	list := e.Args[1:]
	return len(list) > 1 && len(list) <= longest && !slices.ContainsFunc(list, func(item *tree.Expr) bool { return item.Kind != tree.Literal })
}

// inList is IN. It evaluates its first operand once, and compares that with each of the others.
func inList(e *tree.Expr, operands []catalog.Shortcut) catalog.Shortcut {
	var comparisons []catalog.Shortcut
	for i := 1; i < len(operands); i++ {
		comparisons = append(comparisons, comparison("=", e.Args[0], e.Args[i], read(0), operands[i]))
	}
	equalsAny := junction(1, comparisons...)
	sought := make([]value.Value, 1) // the row of the comparisons
	return func(row []value.Value) (_ value.Value, ok bool) {
		if sought[0], ok = operands[0](row); !ok {
			return value.Null, false
		}
		return equalsAny(sought)
	}
}

// junction is AND if the truth value that decides it is 0, and OR if that is 1.
// It evaluates all its terms. SQLite may take them in any order, and so may come to one that fails.
func junction(decisive int64, terms ...catalog.Shortcut) catalog.Shortcut {
	return func(row []value.Value) (value.Value, bool) {
		isDecided, hasNull := false, false
		for _, term := range terms {
			v, ok := term(row)
			switch {
			case !ok || v.Kind() > value.KindInt:
				return value.Null, false
			case v.IsNull():
				hasNull = true
			case (v.Int() != 0) == (decisive != 0):
				isDecided = true
			}
		}
		switch {
		case isDecided:
			return value.Int(decisive), true
		case hasNull:
			return value.Null, true
		}
		return value.Int(1 - decisive), true
	}
}

func negation(operand catalog.Shortcut) catalog.Shortcut {
	return func(row []value.Value) (value.Value, bool) {
		v, ok := operand(row)
		if v.IsNull() {
			return v, ok
		}
		return value.Bool(v.Int() == 0), ok && v.Kind() == value.KindInt
	}
}

func isNull(operand catalog.Shortcut) catalog.Shortcut {
	return func(row []value.Value) (value.Value, bool) {
		v, ok := operand(row)
		return value.Bool(v.IsNull()), ok
	}
}

// caseOf takes pairs of a test and a result, and then the result of ELSE.
func caseOf(parts []catalog.Shortcut) catalog.Shortcut {
	return func(row []value.Value) (value.Value, bool) {
		rest := parts
		for ; len(rest) > 1; rest = rest[2:] {
			test, ok := rest[0](row)
			if !ok || test.Kind() > value.KindInt {
				return value.Null, false
			}
			if test.Int() != 0 {
				return rest[1](row)
			}
		}
		return rest[0](row)
	}
}

// arithmetic applies + - * / or % to two integers. It gives up well before they could overflow.
func arithmetic(operator byte, left, right catalog.Shortcut) catalog.Shortcut {
	const safe = 1 << 61
	return func(row []value.Value) (value.Value, bool) {
		x, hasX := left(row)
		y, hasY := right(row)
		switch {
		case !hasX || !hasY || x.IsNull() || y.IsNull():
			return value.Null, hasX && hasY
		case x.Kind() != value.KindInt || y.Kind() != value.KindInt || max(math.Abs(x.Real()), math.Abs(y.Real())) > safe:
		case operator == '+':
			return value.Int(x.Int() + y.Int()), true
		case operator == '-':
			return value.Int(x.Int() - y.Int()), true
		case operator == '*':
			return value.Int(x.Int() * y.Int()), math.Abs(x.Real()*y.Real()) <= safe
		case y.Int() == 0:
		case operator == '/':
			return value.Int(x.Int() / y.Int()), true
		default:
			return value.Int(x.Int() % y.Int()), true
		}
		return value.Null, false
	}
}
