package condition

import (
	"cmp"
	"fmt"
	"math"
	"unique"

	"github.com/skysieve/skysieve/internal/data/value"
)

// Comparison is a comparison operator. It has one bit for each of the three orders of two values in which it holds.
// No comparison holds for NULL.
type Comparison uint8

// The comparisons.
const (
	Less Comparison = 1 << iota
	Equal
	Greater

	AtMost  = Less | Equal
	AtLeast = Greater | Equal
	Unequal = Less | Greater
)

// Opposite returns the comparison that is true where c is false: the opposite of < is >=.
func (c Comparison) Opposite() Comparison { return c ^ (Less | Equal | Greater) }

// Reversed returns c with its operands exchanged: the reverse of < is >.
func (c Comparison) Reversed() Comparison { return (c & Equal) | (c&Less)<<2 | (c&Greater)>>2 }

// Holds reports whether c is true of two values whose order is -1, 0 or +1, as [cmp.Compare] gives it.
func (c Comparison) Holds(order int) bool { return c&(1<<(order+1)) != 0 }

// Passing returns the least and the greatest number x for which "x c limit" may hold.
func (c Comparison) Passing(limit float64) (low, high float64) {
	low, high = limit, limit
	if c&Equal == 0 {
		low, high = math.Nextafter(limit, math.Inf(1)), math.Nextafter(limit, math.Inf(-1))
	}
	if c&Less != 0 {
		low = math.Inf(-1)
	}
	if c&Greater != 0 {
		high = math.Inf(1)
	}
	return low, high
}

// Compare returns the test that x and y are in the order c. It understands two numbers, and a text with a constant text.
// It leaves a text with a number to SQLite, which has rules of its own for converting them.
func Compare(c Comparison, x, y *Node) *Node {
	if x == nil || y == nil || x.isConstant() && y.isConstant() {
		return nil
	}
	if x.isConstant() {
		return Compare(c.Reversed(), y, x)
	}
	if y.isConstant() && (y.Kind == KindText || y.Kind == KindLargeInt) {
		return compareExactly(c, x, y)
	}
	if !x.isNumber() || !y.isNumber() {
		return nil
	}
	if y.isConstant() && math.Abs(y.Constant.Real()) < ExactLimit {
		x = allowRounding(x)
	}
	comparison := &Node{Op: OpCompare, Comparison: c, Args: []*Node{x, y}, cost: 1 + x.cost + y.cost}
	return And(distanceBand(c, x, y), comparison)
}

// CompareColumns is [Compare] for two texts, or for two integer columns whose values may be of any size, as ids are.
func CompareColumns(c Comparison, x, y *Node) *Node {
	const cost = 20
	areTexts := x.isVariableText() && y.isVariableText()
	areIntegers := x.isStoredInt() && y.isStoredInt()
	if !areTexts && !areIntegers {
		return nil
	}
	return &Node{Op: OpCompareColumns, Comparison: c, Args: []*Node{x, y}, cost: cost + x.cost + y.cost}
}

// compareExactly compares x with a constant that a float64 cannot hold: a text, or a large integer.
func compareExactly(c Comparison, x, y *Node) *Node {
	var n *Node
	switch {
	case c == Equal:
		return In(x, []*Node{y}, false)
	case x.Kind == KindText && y.Kind == KindText:
		n = newTest(OpCompareText, x, fmt.Sprintf("%d %q", c, y.Constant.Text()))
	case x.isStoredInt() && y.Kind == KindLargeInt:
		n = newTest(OpCompareInt, x, fmt.Sprint(c, y.Constant.Int()))
	default:
		return nil
	}
	n.Comparison = c
	n.Constant = y.Constant
	return n
}

// allowRounding marks an integer column as real, for use in a test whose answer rounding to a float64 cannot change.
// Without that, the pruner gives up on a column that has values beyond ExactLimit, as a column of ids does.
func allowRounding(x *Node) *Node {
	if !x.isStoredInt() {
		return x
	}
	rounded := *x
	rounded.Kind = KindReal
	if x.HasKey() {
		rounded.Key = unique.Make("rounded " + x.Key.Value())
	}
	return &rounded
}

// distanceBand returns a test that follows from an upper limit on a distance, or nil if "call c y" is not such a limit.
// For example, a position within one degree of a centre has a declination within one degree of the centre's.
// An index can answer that, and the function need not be called for the alerts outside the band.
func distanceBand(c Comparison, call, y *Node) *Node {
	if call.Op != OpCall || call.Function.Distance == nil || len(call.Args) != call.Function.Arity || !y.isConstant() {
		return nil
	}
	limit, ok := distanceLimit(c, call, y.Constant.Real())
	if !ok {
		return nil
	}
	distance := call.Function.Distance
	coordinate, centre := call.Args[distance.Along[0]], call.Args[distance.Along[1]]
	if !centre.isConstant() {
		coordinate, centre = centre, coordinate
	}
	if !centre.isConstant() {
		return nil
	}

	const roundingMargin = 1e-6
	middle := centre.Constant.Real()
	halfWidth := limit/distance.Scale + roundingMargin
	return And(
		Compare(AtLeast, coordinate, Constant(value.Real(middle-halfWidth))),
		Compare(AtMost, coordinate, Constant(value.Real(middle+halfWidth))),
	)
}

// distanceLimit returns the greatest distance at which "call c y" can hold, and whether there is one.
func distanceLimit(c Comparison, call *Node, y float64) (float64, bool) {
	limitArg := call.Function.Distance.Limit
	if limitArg <= 0 {
		// The function returns the distance itself.
		return y, c&Greater == 0
	}
	// The function returns 1 within the limit that it is given, and 0 beyond it.
	holdsBeyond := c.Holds(cmp.Compare(0, y))
	limit := call.Args[limitArg]
	if holdsBeyond || !limit.isConstant() {
		return 0, false
	}
	return limit.Constant.Real(), true
}
