package prune

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/value"
)

func (s *Sieve) scratchNumbers() []float64 {
	if s.usedNumbers == len(s.spareNumbers) {
		s.spareNumbers = append(s.spareNumbers, make([]float64, s.size))
	}
	s.usedNumbers++
	return s.spareNumbers[s.usedNumbers-1]
}

// number returns a node's value for each alert, with NaN for NULL, or nil if that cannot be had exactly.
func (s *Sieve) number(n *Node) []float64 {
	if known, ok := s.numbers[n.key]; ok {
		return known
	}
	x := s.compute(n)
	if n.kind == kindWhole && n.op != opConstant && slices.ContainsFunc(x, func(f float64) bool { return math.Abs(f) >= exact }) {
		x = nil
	}
	if n.key != "" && len(s.numbers) < mostShared {
		s.numbers[n.key] = slices.Clone(x)
	}
	return x
}

func (s *Sieve) compute(n *Node) []float64 {
	out := s.scratchNumbers()
	defer func(used int) { s.usedNumbers = used }(s.usedNumbers)
	args := make([][]float64, 0, 2)
	for _, arg := range n.args {
		if args = append(args, s.number(arg)); args[len(args)-1] == nil {
			return nil
		}
	}
	switch n.op {
	case opConstant:
		out[0] = n.constant.Real()
		for filled := 1; filled < len(out); filled *= 2 {
			copy(out[filled:], out[:filled])
		}
	case opColumn:
		for i := range out {
			out[i] = s.cell(n, i).Real()
		}
	case opCall:
		return s.call(n, args, out)
	case Abs:
		for i, x := range args[0] {
			out[i] = math.Abs(x)
		}
	case Sqrt:
		for i, x := range args[0] {
			out[i] = math.Sqrt(x)
		}
	default:
		combine(n, args[0], args[1], out)
	}
	return out
}

// cell is NULL for an alert that has no row. Any value would do: the query joins that table, so it has no result.
func (s *Sieve) cell(n *Node, alert int) value.Value {
	table := s.batch.Tables[n.column.Table]
	if start, end := table.Rows(alert, ""); start < end {
		return table.Value(alert, start, n.column.Column)
	}
	return value.Null
}

func combine(n *Node, x, y, out []float64) {
	x, y = x[:len(out)], y[:len(out)]
	switch n.op {
	case Add:
		for i := range out {
			out[i] = x[i] + y[i]
		}
	case Subtract:
		for i := range out {
			out[i] = x[i] - y[i]
		}
	case Multiply:
		for i := range out {
			out[i] = x[i] * y[i]
		}
	default:
		for i := range out {
			switch {
			case y[i] == 0 || math.IsNaN(x[i]) || math.IsNaN(y[i]):
				out[i] = math.NaN()
			case n.kind == kindReal:
				out[i] = x[i] / y[i]
			case n.op == Divide:
				out[i] = float64(int64(x[i]) / int64(y[i]))
			default:
				out[i] = float64(int64(x[i]) % int64(y[i]))
			}
		}
	}
}

// call gives a function the very values that SQLite would.
func (s *Sieve) call(n *Node, args [][]float64, out []float64) []float64 {
	values := make([]value.Value, len(args))
	for i := range out {
		for j, arg := range args {
			if values[j] = value.Real(arg[i]); n.args[j].kind == kindWhole && !values[j].IsNull() {
				values[j] = value.Int(int64(arg[i]))
			}
		}
		var result value.Value
		var err error
		if n.function.Clock != nil {
			result = n.function.Clock(s.batch.Alerts[i].Clock)
		} else {
			result, err = n.function.Call(values)
		}
		if want := map[bool]value.Kind{true: value.KindInt, false: value.KindReal}[n.kind == kindWhole]; err != nil || !result.IsNull() && result.Kind() != want {
			return nil
		}
		out[i] = result.Real()
	}
	return out
}

// text returns a column's value for each alert, folded if the node is a call, or nil if that fails.
func (s *Sieve) text(n *Node) []value.Value {
	if known, ok := s.texts[n.key]; ok {
		return known
	}
	out := make([]value.Value, s.size)
	if n.op == opColumn {
		for i := range out {
			out[i] = s.cell(n, i)
		}
	} else {
		out = fold(n, s.text(n.args[0]), out)
	}
	if len(s.texts) < mostShared {
		s.texts[n.key] = out
	}
	return out
}

func fold(n *Node, texts, out []value.Value) []value.Value {
	values := make([]value.Value, len(n.args))
	for i, text := range texts {
		for j, arg := range n.args {
			values[j] = arg.constant
		}
		values[0] = text
		var err error
		if out[i], err = n.function.Call(values); err != nil || !out[i].IsNull() && out[i].Kind() != value.KindText {
			return nil
		}
	}
	return out
}
