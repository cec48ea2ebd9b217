package prune

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/sql/condition"
)

// Most conditions are thresholds on a few popular values. The limits of those thresholds divide such a value's range into bins.
// For each batch, the alerts are sorted into the bins, with a bitmap of alerts for each. A threshold knows its bins beforehand,
// and so costs one operation for 64 alerts. The exact test that follows removes the few alerts that the bins let through wrongly.

// maxEdges bounds the bins of an index. It is one less than a power of two.
const maxEdges = 255

// index sorts the alerts of a batch into bins, by one value. An alert with NULL is in no bin.
type index struct {
	// below holds a bitmap for each bin, and one more. The one at i has the alerts of all the bins before bin i.
	// It is empty until the index is built for the current batch, and if the value cannot be computed exactly.
	below []uint64
	// tried is set once the index has been needed for the current batch.
	tried bool
	value *condition.Node
	// edges are the numbers, in increasing order, at which the bins after the first begin. There is one less than a power of two.
	edges []float64
}

// usage is what the queries ask of one value.
type usage struct {
	value      *condition.Node
	thresholds int
	// cuts are the numbers at which the answer of some threshold changes.
	cuts []float64
}

func (u *usage) add(t condition.Threshold) {
	u.thresholds++
	low, high := t.Comparison.Passing(t.Limit)
	if !math.IsInf(low, 0) {
		u.cuts = append(u.cuts, low)
	}
	if !math.IsInf(high, 0) {
		u.cuts = append(u.cuts, math.Nextafter(high, math.Inf(1)))
	}
}

// newIndex returns an index for the thresholds on one value. If they have few distinct limits, the bins answer them exactly.
func newIndex(u *usage) *index {
	slices.Sort(u.cuts)
	cuts := slices.Compact(u.cuts)

	count := 0
	for count < min(len(cuts), maxEdges) {
		count = 2*count + 1
	}
	ix := &index{value: u.value, edges: make([]float64, count)}
	for i := range ix.edges {
		ix.edges[i] = cuts[i*(len(cuts)-1)/max(count-1, 1)] // evenly spaced, from the first to the last
	}
	return ix
}

// bin returns the bin of x, which is the number of edges that are at most x. It is a binary search without branches.
func (ix *index) bin(x float64) int {
	bin := 0
	for step := (len(ix.edges) + 1) / 2; step > 0; step /= 2 {
		bin += step * bit(ix.edges[bin+step-1] <= x)
	}
	return bin
}

// build sorts the alerts into the bins, given the value of each. The bitmaps are so many words long.
func (ix *index) build(column []float64, words int) {
	ix.below = append(ix.below[:0], make([]uint64, (len(ix.edges)+2)*words)...)
	// Put each alert in the bitmap that follows its bin, and then add each bitmap to the next.
	for alert, x := range column {
		word := (ix.bin(x)+1)*words + alert/64
		ix.below[word] |= uint64(bit(!math.IsNaN(x))) << (alert % 64)
	}
	for i := words; i < len(ix.below); i++ {
		ix.below[i] |= ix.below[i-words]
	}
}

// buildIndex builds an index for the current batch, unless that has been tried already.
func (p *Pruner) buildIndex(ix *index) {
	if ix.tried {
		return
	}
	ix.tried = true
	var column []float64
	if ix.value.IsPredicate() {
		column = p.scratchNumbers.take(len(p.allAlerts))
		fill(column, math.NaN())
		for _, c := range p.filter(ix.value, p.clone(p.allAlerts)) {
			column[c.alert] = 1
		}
		p.scratchSelections.release(1)
	} else {
		column = p.numbersOf(ix.value, p.allAlerts)
	}
	if column != nil {
		ix.build(column, p.words)
	}
	p.scratchNumbers.release(1)
}
