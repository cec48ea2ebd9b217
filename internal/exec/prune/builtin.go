package prune

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/sql/condition"
)

// This file computes SQLite's operators and functions over columns of numbers, in which NaN stands for NULL.

// pi is a variable so that pi/180 is rounded as it is in C. Go would compute it from a constant with more precision.
var pi = math.Pi

// applyBuiltin fills out with the results of a built-in, and reports whether they are exactly SQLite's.
func (p *Pruner) applyBuiltin(n *condition.Node, args [][]float64, out []float64) bool {
	switch len(args) {
	case 0: // pi() is the only built-in without arguments
		fill(out, pi)
		return true
	case 1:
		return p.applyUnary(n.Builtin, out, args[0])
	default:
		return p.applyBinary(n, out, args[0], args[1])
	}
}

func (p *Pruner) applyUnary(builtin condition.Builtin, out, x []float64) bool {
	switch builtin {
	// These have one right answer, so Go's routines agree with SQLite's.
	case condition.Abs:
		mapColumn(out, x, math.Abs)
	case condition.Floor:
		mapColumn(out, x, math.Floor)
	case condition.Ceil:
		mapColumn(out, x, math.Ceil)
	case condition.Round:
		mapColumn(out, x, round)
	case condition.Sqrt:
		mapColumn(out, x, math.Sqrt)
	case condition.Radians:
		mapColumn(out, x, func(x float64) float64 { return x * (pi / 180) })
	case condition.Degrees:
		mapColumn(out, x, func(x float64) float64 { return x * (180 / pi) })
	case condition.ToReal:
		copy(out, x)
	case condition.ToInteger:
		mapColumn(out, x, math.Trunc)
	case condition.IsNull:
		mapColumn(out, x, func(x float64) float64 { return float64(bit(math.IsNaN(x))) })

	// For these, Go's routines can differ from SQLite's in the last digit.
	case condition.Sin:
		p.math.Sin(out, x)
	case condition.Cos:
		p.math.Cos(out, x)
	case condition.Tan:
		p.math.Tan(out, x)
	case condition.Asin:
		p.math.Asin(out, x)
	case condition.Acos:
		p.math.Acos(out, x)
	case condition.Atan:
		p.math.Atan(out, x)
	case condition.Exp:
		p.math.Exp(out, x)
	case condition.Ln:
		p.math.Ln(out, x)
	case condition.Log10:
		p.math.Log10(out, x)
	default:
		return false
	}
	return true
}

func (p *Pruner) applyBinary(n *condition.Node, out, x, y []float64) bool {
	switch n.Builtin {
	case condition.Add:
		add(out, x, y)
	case condition.Subtract:
		subtract(out, x, y)
	case condition.SmallDifference:
		subtract(out, x, y)
		return !slices.ContainsFunc(x, isBeyondSmallLimit) && !slices.ContainsFunc(y, isBeyondSmallLimit)
	case condition.Multiply:
		multiply(out, x, y)
	case condition.Divide:
		divide(out, x, y, n.Kind == condition.KindInt)
	case condition.Remainder:
		remainder(out, x, y)
	case condition.Power:
		if hasNegativePowerOfZero(x, y) {
			return false
		}
		p.math.Pow(out, x, y)
	case condition.Coalesce:
		mapColumns(out, x, y, coalesce)
	case condition.Min:
		mapColumns(out, x, y, func(x, y float64) float64 { return min(x, y) })
	case condition.Max:
		mapColumns(out, x, y, func(x, y float64) float64 { return max(x, y) })
	default:
		return false
	}
	return true
}

func isBeyondSmallLimit(x float64) bool { return math.Abs(x) > condition.SmallLimit }

func mapColumn(out, x []float64, f func(float64) float64) {
	for i := range out {
		out[i] = f(x[i])
	}
}

func mapColumns(out, x, y []float64, f func(x, y float64) float64) {
	for i := range out {
		out[i] = f(x[i], y[i])
	}
}

// fill sets every element of out to x. It doubles the filled part with each copy, which is faster than a plain loop.
func fill(out []float64, x float64) {
	if len(out) == 0 {
		return
	}
	out[0] = x
	for filled := 1; filled < len(out); filled *= 2 {
		copy(out[filled:], out[:filled])
	}
}

func add(out, x, y []float64) {
	for i := range out {
		out[i] = x[i] + y[i]
	}
}

func subtract(out, x, y []float64) {
	for i := range out {
		out[i] = x[i] - y[i]
	}
}

func multiply(out, x, y []float64) {
	for i := range out {
		out[i] = x[i] * y[i]
	}
}

// divide gives NULL for a division by zero, and truncates the quotient if the operands are integers.
func divide(out, x, y []float64, integers bool) {
	for i := range out {
		switch {
		case y[i] == 0 || math.IsNaN(x[i]) || math.IsNaN(y[i]):
			out[i] = math.NaN()
		case integers:
			out[i] = float64(int64(x[i]) / int64(y[i]))
		default:
			out[i] = x[i] / y[i]
		}
	}
}

// remainder takes integers, and gives NULL for a division by zero.
func remainder(out, x, y []float64) {
	for i := range out {
		if y[i] == 0 || math.IsNaN(x[i]+y[i]) {
			out[i] = math.NaN()
		} else {
			out[i] = float64(int64(x[i]) % int64(y[i]))
		}
	}
}

// round rounds halves away from zero in the way that SQLite does, which is to add a half and truncate.
func round(x float64) float64 {
	if math.Abs(x) <= condition.ExactLimit/2 {
		return math.Trunc(x + math.Copysign(0.5, x))
	}
	return x // so large a number has no fraction
}

func coalesce(x, y float64) float64 {
	if math.IsNaN(x) {
		return y
	}
	return x
}

// hasNegativePowerOfZero finds a power whose sign depends on the sign of a zero.
// That sign cannot be trusted here: arithmetic on float64 can give -0 where SQLite's on integers gives 0.
func hasNegativePowerOfZero(x, y []float64) bool {
	for i := range x {
		if x[i] == 0 && y[i] < 0 {
			return true
		}
	}
	return false
}
