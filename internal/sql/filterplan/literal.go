package filterplan

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// SQLite reads a number that matches plainNumber, and has at most maxDigits significant digits, as the same float as Go does.
// That is enough for any float that a program prints, such as the Julian date 2461405.3541666665. A test checks it.
var plainNumber = regexp.MustCompile(`^-?(\d{0,15}(\.\d{0,24})?|\d{1,6}(\.\d{0,6})?[eE][+-]?0?\d)$`)

const maxDigits = 17

// exactValue returns the value of a constant. It returns NULL for any other expression, and for a number that SQLite may round differently.
func exactValue(e *tree.Expr) value.Value {
	if e.Kind != tree.Literal && e.Kind != tree.Interval {
		return value.Null
	}
	if e.Value.Kind() != value.KindReal {
		return e.Value
	}
	spelling := e.Text
	if spelling == "" {
		spelling = strconv.FormatFloat(math.Abs(e.Value.Real()), 'f', -1, 64)
	}
	digits := strings.TrimLeft(strings.Replace(spelling, ".", "", 1), "-0")
	if !plainNumber.MatchString(spelling) || len(digits) > maxDigits {
		return value.Null
	}
	return e.Value
}

// withoutNoCase returns an expression without the COLLATE NOCASE after it, if it has that.
func withoutNoCase(e *tree.Expr) *tree.Expr {
	if e.Is(tree.Operator, tree.OpCollate) && e.Args[1].Text == "nocase" {
		return e.Args[0]
	}
	return e
}
