package pushdown

import (
	"math"
	"strconv"

	"github.com/skysieve/skysieve/internal/astro/sky"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/store/archive"
)

// This file solves comparisons of numbers for their column. For example, jdnow() - jdmax < 7 gives a least jdmax.

// interval is the numbers from low to high, both included.
type interval struct{ low, high float64 }

var anyNumber = interval{math.Inf(-1), math.Inf(1)}

func (i interval) holds(x float64) bool { return i.low <= x && x <= i.high }

func (i interval) negated() interval { return interval{-i.high, -i.low} }

// widened allows for the rounding of a step of arithmetic, both in SQLite and in undoing it here.
// size is the magnitude of any term that may have been cancelled.
func (i interval) widened(size float64) interval {
	const relative, underflow = 1e-12, 1e-150
	margin := func(x float64) float64 { return relative*(math.Abs(x)+size) + underflow }
	wider := interval{i.low - margin(i.low), i.high + margin(i.high)}
	if math.IsNaN(wider.low) || math.IsNaN(wider.high) { // a limit has overflowed
		return anyNumber
	}
	return wider
}

func (i interval) minus(k float64) interval {
	return interval{i.low - k, i.high - k}.widened(math.Abs(k))
}

// times takes a factor other than zero.
func (i interval) times(k float64) interval {
	a, b := i.low*k, i.high*k
	return interval{min(a, b), max(a, b)}.widened(0)
}

// passing returns the numbers x for which "x c limit" may hold.
func passing(c condition.Comparison, limit float64) interval {
	low, high := c.Passing(limit)
	return interval{low, high}
}

// comparison selects the objects that may pass a comparison of two numbers.
func (n *narrower) comparison(test *condition.Node) archive.Selection {
	c, x, y := test.Comparison, test.Args[0], test.Args[1]
	if _, isConstant := n.constant(x); isConstant {
		c, x, y = c.Reversed(), y, x
	}
	limit, ok := n.constant(y)
	switch {
	case !ok:
		return n.columnsCompared(x, c, y)
	case x.Op == condition.OpCall && x.Function.Distance != nil:
		return n.cone(x, c, limit)
	case n.isID(x) && c == condition.Equal && math.Abs(limit) < condition.ExactLimit:
		return withIDs([]string{strconv.FormatInt(int64(limit), 10)})
	}
	return n.within(x, passing(c, limit))
}

// within selects the objects for which x may be a number in an interval.
func (n *narrower) within(x *condition.Node, i interval) archive.Selection {
	switch {
	case x.IsStored():
		return n.columnWithin(x, i, false)
	case x.Op == condition.OpCall && x.Function.Name == "flux2mag" && len(x.Args) == 1:
		i = i.widened(1000) // for the error of a logarithm and a power
		return n.within(x.Args[0], interval{sky.MagToFlux(i.high), sky.MagToFlux(i.low)})
	case x.Op != condition.OpBuiltin:
		return everything
	case x.Builtin == condition.Abs && i.low > 0:
		return unite([]archive.Selection{n.within(x.Args[0], i.negated()), n.within(x.Args[0], i)})
	case x.Builtin == condition.Abs:
		return n.within(x.Args[0], interval{-i.high, i.high})
	case x.Builtin == condition.IsNull && !i.holds(1):
		return n.within(x.Args[0], anyNumber)
	case x.Builtin == condition.Subtract && x.Args[0].IsStored() && x.Args[1].IsStored():
		return n.differenceWithin(x.Args[0], x.Args[1], i.widened(0))
	case len(x.Args) == 2:
		return n.operandWithin(x, i)
	}
	return everything
}

// operandWithin is within for an operator, one of whose two operands must be a constant.
func (n *narrower) operandWithin(x *condition.Node, i interval) archive.Selection {
	operand := x.Args[0]
	k, isSecond := n.constant(x.Args[1])
	if !isSecond {
		var isFirst bool
		operand = x.Args[1]
		k, isFirst = n.constant(x.Args[0])
		if !isFirst {
			return everything
		}
	}
	const smallest = 1e-100
	isFactor := math.Abs(k) > smallest
	switch {
	case x.Builtin == condition.Add:
		return n.within(operand, i.minus(k))
	case x.Builtin == condition.Subtract && isSecond:
		return n.within(operand, i.minus(-k))
	case x.Builtin == condition.Subtract:
		return n.within(operand, i.minus(k).negated())
	case x.Builtin == condition.Multiply && isFactor:
		return n.within(operand, i.times(1/k))
	case x.Builtin == condition.Divide && isFactor && isSecond && x.Kind == condition.KindReal: // that of integers is truncated
		return n.within(operand, i.times(k))
	case x.Builtin == condition.Coalesce && isSecond && operand.IsStored():
		return n.columnWithin(operand, i, i.holds(k))
	}
	return everything
}

// columnWithin needs no care for a column of 32-bit floats. SQLite and the archive both compare the float64 of the stored value.
func (n *narrower) columnWithin(column *condition.Node, i interval, orNull bool) archive.Selection {
	name := n.nameOf(column)
	if !n.canSearch(name) {
		return everything
	}
	return withTest(archive.Test{Column: name, Min: i.low, Max: i.high, OrNull: orNull})
}
