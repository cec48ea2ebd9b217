package pushdown

import (
	"math"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
)

// constant returns the number that SQLite would compute for x, if that is the same for every object.
// It reports false for NULL, and for a number so large that arithmetic with it could lose an integer's digits or overflow.
func (n *narrower) constant(x *condition.Node) (float64, bool) {
	if x.Op == condition.OpCase || x.Op == condition.OpAggregate {
		return 0, false
	}
	args := make([]float64, len(x.Args))
	for i, arg := range x.Args {
		var ok bool
		args[i], ok = n.constant(arg)
		if !ok {
			return 0, false
		}
	}
	result := math.NaN()
	switch x.Op {
	case condition.OpConstant:
		result = numberOf(x.Constant)
	case condition.OpCall:
		result = numberOf(n.call(x, args))
	case condition.OpBuiltin:
		result = compute(x, args)
	}
	return result, math.Abs(result) < condition.ExactLimit
}

// numberOf returns NaN for anything but a number.
func numberOf(v value.Value) float64 {
	if v.Kind() != value.KindInt && v.Kind() != value.KindReal {
		return math.NaN()
	}
	return v.Real()
}

// call returns the result of one of the stream's functions, or NULL if it cannot be known here.
func (n *narrower) call(x *condition.Node, args []float64) value.Value {
	f := x.Function
	if f.Clock != nil && !f.EventTime && !n.now.IsZero() {
		return f.Clock(n.now)
	}
	if f.Call == nil || f.Arity >= 0 && f.Arity != len(args) {
		return value.Null
	}
	values := make([]value.Value, len(args))
	for i, arg := range args {
		values[i] = value.Real(arg)
		if x.Args[i].Kind == condition.KindInt {
			values[i] = value.Int(int64(arg))
		}
	}
	result, err := f.Call(values)
	if err != nil {
		return value.Null
	}
	return result
}

// compute applies those of SQLite's built-ins whose results are the same in Go, to the last bit. It returns NaN for the others.
func compute(x *condition.Node, args []float64) float64 {
	switch x.Builtin {
	case condition.Add:
		return args[0] + args[1]
	case condition.Subtract:
		return args[0] - args[1]
	case condition.Multiply:
		return args[0] * args[1]
	case condition.Divide:
		if x.Kind == condition.KindInt && args[1] != 0 {
			return float64(int64(args[0]) / int64(args[1]))
		}
		return args[0] / args[1]
	case condition.Abs:
		return math.Abs(args[0])
	case condition.Floor:
		return math.Floor(args[0])
	case condition.Ceil:
		return math.Ceil(args[0])
	}
	return math.NaN()
}
