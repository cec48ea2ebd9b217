package statefulplan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// A Top-N is written as a subquery that ranks its rows, in a query that keeps only the low ranks. This file reads the outer half.

// rankLimit is the most that the reader of a query lets one of its columns be.
type rankLimit struct {
	most int64
	// first is set if the reader asks for n = 1, n <= 1 or n < 2 in its WHERE, straight from a subquery or a WITH table.
	first bool
	// numbered is set if the reader needs the column's value for more than this limit.
	numbered bool
	// used is set once the query has relied on the limit.
	used bool
}

// rankLimits returns the limits that the block puts on the columns of one of its tables, by their indexes.
func (b *block) rankLimits(t *tree.Table) map[int]*rankLimit {
	terms := b.terms
	if !t.Join.KeepsRight() {
		terms = slices.Concat(terms, tree.Conjuncts(t.On))
	}
	limits := map[int]*rankLimit{}
	for i, term := range terms {
		for _, c := range comparisonsIn(term) {
			plain := i < len(b.terms) && term.IsComparison() && c.x.Kind == tree.Column && t.Rows.Derived == ""
			if c.x.Kind != tree.Column {
				c = c.mirrored()
			}
			most, isNumber := wholeNumber(c.y)
			if c.x.Kind != tree.Column || c.x.Relation != t.Rows || !isNumber || c.op == ">" || c.op == ">=" {
				continue
			}
			if c.op == "<" {
				most--
			}
			if known := limits[c.x.Index]; known == nil || most < known.most {
				isCeiling := term.IsComparison() && c.op != "="
				numbered := most != 1 && (!isCeiling || b.countReads(c.x) > 1)
				limits[c.x.Index] = &rankLimit{most: most, first: plain && most == 1, numbered: numbered}
			}
		}
	}
	return limits
}

func (b *block) countReads(column *tree.Expr) int {
	return len(slices.DeleteFunc(b.reads(nil), func(read *tree.Expr) bool { return !tree.Equal(read, column) }))
}

// describeRanks returns a text that is equal for demands that limit the same columns in the same way.
func (d demand) describeRanks() string {
	text := "limits"
	for _, i := range slices.Sorted(maps.Keys(d.ranks)) {
		text += fmt.Sprint(" ", i, d.ranks[i].most, d.ranks[i].numbered)
	}
	return text
}

// usedRanks reports whether the query has left out rows because of one of the limits.
func (d demand) usedRanks() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(d.ranks)), func(limit *rankLimit) bool { return limit.used })
}
