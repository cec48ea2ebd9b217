package prune

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
)

// filter returns the candidates that may pass a test. It overwrites sel with them, and keeps their order.
func (p *Pruner) filter(test *condition.Node, sel selection) selection {
	if test == nil || len(sel) == 0 {
		return sel
	}
	switch test.Op {
	case condition.OpAnd:
		for _, arg := range test.Args {
			sel = p.filter(arg, sel)
			if len(sel) == 0 {
				break
			}
		}
		return sel
	case condition.OpOr:
		return p.filterOr(test.Args, sel)
	case condition.OpSome:
		return p.filterSome(test, sel)
	case condition.OpCompare:
		return p.filterCompare(test, sel)
	case condition.OpCompareColumns:
		return p.filterColumns(test, sel)
	}
	return p.filterPredicate(test, sel)
}

// filterOr tries each alternative only on the candidates that failed all those before it.
func (p *Pruner) filterOr(alternatives []*condition.Node, sel selection) selection {
	failing := p.clone(sel)
	for _, alternative := range alternatives {
		passing := p.filter(alternative, p.clone(failing))
		failing = failing.without(passing)
		p.scratchSelections.release(1)
	}
	p.scratchSelections.release(1)
	return sel.without(failing)
}

// filterColumns compares two texts, or two integers of any size, for each candidate.
func (p *Pruner) filterColumns(test *condition.Node, sel selection) selection {
	readX, readY := p.reader(test.Args[0]), p.reader(test.Args[1])
	kept := 0
	for _, c := range sel {
		x, isXKnown := readX(c)
		y, isYKnown := readY(c)
		isGuess := !isXKnown || !isYKnown
		p.guesses += bit(isGuess)
		sel[kept] = c
		kept += bit(isGuess || !x.IsNull() && !y.IsNull() && test.Comparison.Holds(value.Compare(x, y)))
	}
	return sel[:kept]
}

// filterCompare compares two numbers for each candidate. Each operator has a loop of its own, so that no loop has a branch in it.
// NULL is NaN, and so passes no comparison.
func (p *Pruner) filterCompare(test *condition.Node, sel selection) selection {
	mark := p.scratchNumbers.mark()
	x := p.numbersOf(test.Args[0], sel)
	y := p.numbersOf(test.Args[1], sel)
	p.scratchNumbers.releaseTo(mark) // x and y stay intact, since nothing below takes scratch memory
	if x == nil || y == nil {
		p.guesses++
		return sel
	}

	comparison := test.Comparison
	if comparison == condition.Greater || comparison == condition.AtLeast {
		comparison = comparison.Reversed()
		x, y = y, x
	}
	x, y = x[:len(sel)], y[:len(sel)] // this spares the loops their bounds checks
	kept := 0
	switch comparison {
	case condition.Less:
		for i, c := range sel {
			sel[kept] = c
			kept += bit(x[i] < y[i])
		}
	case condition.AtMost:
		for i, c := range sel {
			sel[kept] = c
			kept += bit(x[i] <= y[i])
		}
	case condition.Equal:
		for i, c := range sel {
			sel[kept] = c
			kept += bit(x[i] == y[i])
		}
	default: // Unequal, for which != will not do, because it is true of NaN
		for i, c := range sel {
			sel[kept] = c
			kept += bit(x[i] < y[i]) + bit(x[i] > y[i])
		}
	}
	return sel[:kept]
}
