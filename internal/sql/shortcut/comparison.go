package shortcut

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// outcomes says whether each operator holds when its first operand is the less, when the two are equal, and otherwise.
var outcomes = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, "=": {false, true, false},
	">": {false, false, true}, ">=": {false, true, true}, "<>": {true, false, true},
}

// comparison compares two numbers or two texts, unless the affinity or the collation of a column would change either.
// a and b are the expressions of left and right.
func comparison(operator string, a, b *tree.Expr, left, right catalog.Shortcut) catalog.Shortcut {
	holds := outcomes[operator]
	hasColumnOf := func(types ...value.Type) bool { return isColumnOf(a, types) || isColumnOf(b, types) }
	keepsNumbers := !hasColumnOf(value.Text, value.Timestamp, value.JSON, value.Date, value.TimeOfDay)
	keepsTexts := !hasColumnOf(value.Boolean, value.Integer, value.Float, value.Double)
	collatesTimes := hasColumnOf(value.Timestamp)
	return func(row []value.Value) (value.Value, bool) {
		x, hasX := left(row)
		y, hasY := right(row)
		switch {
		case !hasX || !hasY || x.IsNull() || y.IsNull():
			return value.Null, hasX && hasY
		case x.Kind() == value.KindInt && y.Kind() == value.KindInt:
			return value.Bool(holds[1+cmp.Compare(x.Int(), y.Int())]), keepsNumbers
		case x.Kind() == value.KindText && y.Kind() == value.KindText:
			isPlain := keepsTexts && (!collatesTimes || hasTimeLayout(x.Text()) && hasTimeLayout(y.Text()))
			return value.Bool(holds[1+strings.Compare(x.Text(), y.Text())]), isPlain
		}
		return value.Bool(holds[1+cmp.Compare(x.Real(), y.Real())]), keepsNumbers && isExactReal(x) && isExactReal(y)
	}
}

func isColumnOf(e *tree.Expr, types []value.Type) bool {
	return e.Kind == tree.Column && slices.Contains(types, e.Column().Type)
}

// isExactReal reports whether a value is a number that loses nothing as a real.
func isExactReal(v value.Value) bool {
	return v.Kind() == value.KindReal || v.Kind() == value.KindInt && math.Abs(v.Real()) < 1<<53
}

// hasTimeLayout reports whether the collation of TIMESTAMP takes a text as it is, and does not rewrite it as a time first.
func hasTimeLayout(text string) bool {
	return len(text) == len(value.TimeLayout) && text[10] == ' ' && text[19] == '.' && text[22] != 'Z'
}
