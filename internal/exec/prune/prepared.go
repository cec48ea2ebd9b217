package prune

import (
	"math"
	"math/bits"
	"slices"

	"github.com/skysieve/skysieve/internal/sql/condition"
)

// indexFrom is the number of thresholds on a value from which it is indexed. An index costs about that many plain tests.
const indexFrom = 8

// Prepared is a condition that is ready for one pruner's indexes. The zero value holds for all alerts.
type Prepared struct {
	bounds bounds
	root   *condition.Node
}

// bounds are those of a condition's [condition.Bounds] that have an index.
type bounds struct {
	thresholds []threshold
	choices    [][]bounds
}

// threshold passes the alerts in the bins of an index from first to just before end.
type threshold struct {
	index      *index
	first, end int32
}

// Prepare chooses the indexes for the conditions of all the queries, and returns each condition in the form that uses them.
// What it returned before is no longer valid.
func (p *Pruner) Prepare(conditions []condition.Condition) []Prepared {
	uses := map[condition.Key]*usage{}
	for _, c := range conditions {
		addUses(uses, c.Bounds)
	}
	b := boundsBuilder{indexes: map[condition.Key]*index{}}
	p.indexes = nil
	total := 0
	for key, u := range uses {
		if u.thresholds >= indexFrom && len(p.indexes) < maxCached {
			b.indexes[key] = newIndex(u)
			p.indexes = append(p.indexes, b.indexes[key])
			total += u.thresholds
		}
	}
	b.all = make([]threshold, 0, total)
	prepared := make([]Prepared, len(conditions))
	for i, c := range conditions {
		prepared[i] = Prepared{bounds: b.build(c.Bounds), root: c.Root}
	}
	return prepared
}

func addUses(uses map[condition.Key]*usage, b condition.Bounds) {
	for _, t := range b.Thresholds {
		u := uses[t.Key]
		if u == nil {
			u = &usage{value: t.Value}
			uses[t.Key] = u
		}
		u.add(t)
	}
	for _, alternatives := range b.Choices {
		for _, alternative := range alternatives {
			addUses(uses, alternative)
		}
	}
}

// boundsBuilder lays the thresholds of all the queries out side by side in memory. With thousands of queries and a small batch,
// to follow pointers from one to the next would take longer than their answers.
type boundsBuilder struct {
	indexes map[condition.Key]*index
	all     []threshold
}

func (b *boundsBuilder) build(from condition.Bounds) bounds {
	start := len(b.all)
	for _, t := range from.Thresholds {
		if ix := b.indexes[t.Key]; ix != nil {
			low, high := t.Comparison.Passing(t.Limit)
			b.all = append(b.all, threshold{index: ix, first: int32(ix.bin(low)), end: int32(ix.bin(high) + 1)})
		}
	}
	built := bounds{thresholds: b.all[start:]}
	for _, alternatives := range from.Choices {
		choice := make([]bounds, len(alternatives))
		for i, alternative := range alternatives {
			choice[i] = b.build(alternative)
		}
		if !slices.ContainsFunc(choice, bounds.isEmpty) {
			built.choices = append(built.choices, choice)
		}
	}
	return built
}

func (b bounds) isEmpty() bool { return len(b.thresholds) == 0 && len(b.choices) == 0 }

// keep takes one word of a bitmap of alerts, and clears the bits of those that the indexes built so far show to be out of bounds.
func (b *bounds) keep(alerts uint64, word, words int) uint64 {
	for _, t := range b.thresholds {
		if below := t.index.below; len(below) > 0 {
			alerts &= below[int(t.end)*words+word] &^ below[int(t.first)*words+word]
		}
	}
	for _, alternatives := range b.choices {
		if alerts == 0 {
			break
		}
		var union uint64
		for i := range alternatives {
			union |= alternatives[i].keep(alerts, word, words)
		}
		alerts = union
	}
	return alerts
}

// RulesOutAll reports whether the indexes that have been built for this batch so far leave no alert for a condition.
// That takes only a few nanoseconds, and in a small batch it is true of most queries.
func (p *Pruner) RulesOutAll(c *Prepared) bool {
	for word := range p.words {
		if c.bounds.keep(math.MaxUint64, word, p.words) != 0 {
			return false
		}
	}
	return true
}

// selectByIndex returns, in scratch memory, the alerts that the indexes do not rule out.
func (p *Pruner) selectByIndex(b *bounds) selection {
	if b.isEmpty() {
		return p.clone(p.allAlerts)
	}
	p.buildIndexes(b)
	sel := p.newSelection(len(p.allAlerts))
	for word := range p.words {
		unusedBits := max(64*(word+1)-len(p.allAlerts), 0)
		alerts := b.keep(math.MaxUint64>>unusedBits, word, p.words)
		for alerts != 0 {
			sel = append(sel, candidate{alert: int32(64*word + bits.TrailingZeros64(alerts))})
			alerts &= alerts - 1 // clears the lowest bit that is set
		}
	}
	return sel
}

func (p *Pruner) buildIndexes(b *bounds) {
	for _, t := range b.thresholds {
		p.buildIndex(t.index)
	}
	for _, alternatives := range b.choices {
		for i := range alternatives {
			p.buildIndexes(&alternatives[i])
		}
	}
}
