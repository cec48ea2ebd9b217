package prune

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
)

// numbersOf returns the value of a numeric node for each candidate, with NaN for NULL.
// It returns nil if the values cannot be computed exactly as SQLite would.
//
// It always takes one slice of scratchNumbers. The values must not be changed, and are valid until that slice is reused.
func (p *Pruner) numbersOf(n *condition.Node, sel selection) []float64 {
	out := p.scratchNumbers.take(len(sel))
	if vector := p.vectorOf(n); vector != nil && len(vector.Reals()) > 0 {
		return p.gather(vector.Reals(), sel, out)
	}
	if n.HasKey() {
		column, cached := p.numbers.get(n.Key, len(p.allAlerts), func(column []float64) bool {
			return p.computeForAllAlerts(n, column)
		})
		if cached {
			return p.gather(column, sel, out)
		}
	}
	if !p.compute(n, sel, out) {
		return nil
	}
	return out
}

// vectorOf returns the batch's own vector for a column, if that has each alert's value at the alert's index. Otherwise it returns nil.
func (p *Pruner) vectorOf(n *condition.Node) *value.Vector {
	if n.Op != condition.OpColumn {
		return nil
	}
	return p.batch.Tables[n.Column.Table].ByAlert(n.Column.Column)
}

// cellsOf returns the batch's own vector for a cell, unless its values must first be computed. Otherwise it returns nil.
func (p *Pruner) cellsOf(n *condition.Node) *value.Vector {
	if n.Op != condition.OpCell || n.Computed {
		return nil
	}
	return p.batch.Tables[n.Column.Table].Columns[n.Column.Column]
}

// gather returns the candidates' entries of a column that has one for each alert. It copies them to out if it must.
func (p *Pruner) gather(column []float64, sel selection, out []float64) []float64 {
	selectsAll := len(sel) == len(column) && !p.testingRows
	if column == nil || selectsAll {
		return column
	}
	for i, c := range sel {
		out[i] = column[c.alert]
	}
	return out
}

// computeForAllAlerts fills a column that queries share. It may be called while the rows of a table are being tested.
func (p *Pruner) computeForAllAlerts(n *condition.Node, column []float64) bool {
	wasTestingRows := p.testingRows
	p.testingRows = false
	ok := p.compute(n, p.allAlerts, column)
	p.testingRows = wasTestingRows
	return ok
}

// compute fills out with the value of a numeric node for each candidate, and reports whether they are exactly SQLite's.
func (p *Pruner) compute(n *condition.Node, sel selection, out []float64) bool {
	if n.Op == condition.OpConstant {
		fill(out, n.Constant.Real())
		return true
	}
	defer p.scratchNumbers.releaseTo(p.scratchNumbers.mark())
	ok := true
	switch n.Op {
	case condition.OpColumn, condition.OpCell:
		p.readStored(n, sel, out)
	case condition.OpAggregate:
		ok = p.aggregate(n, sel, out)
	case condition.OpCase:
		ok = p.choose(n.Args, sel, out)
	default:
		ok = p.apply(n, sel, out)
	}
	// Where SQLite would hold an integer, a float64 stands in for it only while it is small enough.
	return ok && (n.Kind == condition.KindReal || !slices.ContainsFunc(out, isBeyondExactLimit))
}

// apply is compute for a function or an operator.
func (p *Pruner) apply(n *condition.Node, sel selection, out []float64) bool {
	args := make([][]float64, 0, 5) // a constant capacity keeps this on the stack
	for _, arg := range n.Args {
		numbers := p.numbersOf(arg, sel)
		if numbers == nil {
			return false
		}
		args = append(args, numbers)
	}
	if n.Op == condition.OpCall {
		return p.call(n, args, sel, out)
	}
	return p.applyBuiltin(n, args, out)
}

// choose is compute for a CASE. It tries each test only on the candidates that failed all those before it.
func (p *Pruner) choose(args []*condition.Node, sel selection, out []float64) bool {
	defer p.scratchSelections.releaseTo(p.scratchSelections.mark())
	guesses := p.guesses
	failing := p.clone(sel)
	for ; len(args) > 1; args = args[2:] {
		passing := p.filter(args[0], p.clone(failing))
		if p.guesses != guesses || !p.computeForSubset(args[1], passing, sel, out) {
			return false
		}
		failing = failing.without(passing)
		p.scratchSelections.release(1)
	}
	return p.computeForSubset(args[0], failing, sel, out)
}

// computeForSubset is like compute, but fills only the places in out of a subset of the selection.
func (p *Pruner) computeForSubset(n *condition.Node, subset, sel selection, out []float64) bool {
	if len(subset) == 0 {
		return true
	}
	numbers := p.numbersOf(n, subset)
	defer p.scratchNumbers.release(1)
	place := 0
	for i, x := range numbers {
		for sel[place] != subset[i] {
			place++
		}
		out[place] = x
	}
	return numbers != nil
}

// readStored fills out with a numeric column's value for each candidate.
func (p *Pruner) readStored(n *condition.Node, sel selection, out []float64) {
	vector, inRows := p.vectorOf(n), false
	if vector == nil {
		vector, inRows = p.cellsOf(n), true
	}
	var reals []float64
	var ints []int64
	var valid []bool
	if vector != nil {
		reals = vector.Reals()
		ints, valid = vector.Ints()
	}
	if inRows && len(reals) > 0 {
		for i, c := range sel {
			out[i] = reals[c.row]
		}
		return
	}
	for i, c := range sel {
		place := c.alert
		if inRows {
			place = c.row
		}
		switch {
		case len(ints) == 0:
			out[i] = p.stored(n, c).Real()
		case valid[place]:
			out[i] = float64(ints[place])
		default:
			out[i] = math.NaN()
		}
	}
}

func isBeyondExactLimit(x float64) bool { return math.Abs(x) >= condition.ExactLimit }

// stored returns a column's value for a candidate. It is NULL for an alert that has no row in the column's table.
// Any value would do there: the query has an inner join with that table, so it has no result for the alert.
func (p *Pruner) stored(n *condition.Node, c candidate) value.Value {
	table := p.batch.Tables[n.Column.Table]
	alert, row := int(c.alert), int(c.row)
	if n.Op == condition.OpColumn {
		start, end := table.Rows(alert, "")
		if start == end {
			return value.Null
		}
		row = start
	}
	return table.Value(alert, row, n.Column.Column)
}

// call calls one of the stream's functions for each candidate, with the very values that SQLite would give it.
// It reports false if the function fails, or returns a kind of value that the node does not expect.
func (p *Pruner) call(n *condition.Node, args [][]float64, sel selection, out []float64) bool {
	values := make([]value.Value, len(args))
	for i, c := range sel {
		for j, arg := range args {
			values[j] = value.Real(arg[i])
			if n.Args[j].Kind == condition.KindInt && !values[j].IsNull() {
				values[j] = value.Int(int64(arg[i]))
			}
		}
		var result value.Value
		var err error
		if n.Function.Clock != nil {
			result = p.batch.Alerts[c.alert].CallClock(n.Function)
		} else {
			result, err = n.Function.Apply(p.batch.Reference, values)
		}
		if err != nil || !fitsKind(result, n.Kind) {
			return false
		}
		out[i] = result.Real()
	}
	return true
}

// fitsKind reports whether a node of the given kind may have the value v.
func fitsKind(v value.Value, kind condition.Kind) bool {
	switch v.Kind() {
	case value.KindInt:
		return kind == condition.KindInt || kind == condition.KindMixed
	case value.KindReal:
		return kind == condition.KindReal || kind == condition.KindMixed
	case value.KindText:
		return kind == condition.KindText
	}
	return v.IsNull()
}

// readFunc returns a node's value for one candidate, and whether it could be computed.
type readFunc func(candidate) (value.Value, bool)

// reader returns the readFunc of a column, or of a call that folds a text column. Only the call can fail.
func (p *Pruner) reader(n *condition.Node) readFunc {
	if vector := p.vectorOf(n); vector != nil {
		return func(c candidate) (value.Value, bool) { return vector.At(int(c.alert)), true }
	}
	if vector := p.cellsOf(n); vector != nil {
		return func(c candidate) (value.Value, bool) { return vector.At(int(c.row)), true }
	}
	read := func(c candidate) (value.Value, bool) { return p.stored(n, c), true }
	if n.Op == condition.OpCall {
		read = p.foldingReader(n)
	}
	if !n.HasKey() {
		return read
	}
	shared, _ := p.values.get(n.Key, len(p.allAlerts), func(column []value.Value) bool {
		for i, c := range p.allAlerts {
			v, ok := read(c)
			if !ok {
				return false
			}
			column[i] = v
		}
		return true
	})
	if shared == nil {
		return read
	}
	return func(c candidate) (value.Value, bool) { return shared[c.alert], true }
}

// foldingReader reads a call whose first argument is a text column, and whose other arguments are constants.
func (p *Pruner) foldingReader(n *condition.Node) readFunc {
	args := make([]value.Value, len(n.Args))
	for i, arg := range n.Args {
		args[i] = arg.Constant
	}
	return func(c candidate) (value.Value, bool) {
		args[0] = p.stored(n.Args[0], c)
		folded, err := n.Function.Call(args)
		return folded, err == nil && fitsKind(folded, condition.KindText)
	}
}
