package prune

// candidate is an alert that has not been ruled out. Where a node looks at rows, it is one of that alert's rows.
type candidate struct{ alert, row int32 }

// selection is a list of candidates, in the order of the batch.
//
// A selection is filtered in place, and without a branch that the processor could mispredict.
// Each candidate is copied to the next free place, and that place is then counted only if the candidate passes:
//
//	sel[kept] = c
//	kept += bit(passes)
type selection []candidate

// bit returns 1 for true and 0 for false. It compiles to code that has no branch.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// without removes a subset of the selection from it, in place.
func (sel selection) without(subset selection) selection {
	kept, removed := 0, 0
	for i, c := range sel {
		if removed == len(subset) {
			return append(sel[:kept], sel[i:]...)
		}
		inSubset := bit(c == subset[removed])
		sel[kept] = c
		kept += 1 - inSubset
		removed += inSubset
	}
	return sel[:kept]
}

// countOf returns how many candidates at the start of the selection are of an alert.
func (sel selection) countOf(alert int32) int {
	for i, c := range sel {
		if c.alert != alert {
			return i
		}
	}
	return len(sel)
}

// newSelection returns an empty selection in scratch memory, with room for size candidates.
func (p *Pruner) newSelection(size int) selection { return p.scratchSelections.take(size)[:0] }

// clone copies a selection to scratch memory.
func (p *Pruner) clone(sel selection) selection {
	return append(p.scratchSelections.take(len(sel))[:0], sel...)
}
