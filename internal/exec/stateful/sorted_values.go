package stateful

import (
	"iter"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
)

// maxBlockValues is the number of values above which a block of sortedValues is split in two.
const maxBlockValues = 512

// sortedValues counts the rows that have each value, in the order of the values. The values are kept in blocks,
// so that adding one moves only a few others, however many there are. The field names are stored format.
type sortedValues struct {
	// Blocks are in order, and none is empty.
	Blocks []valueBlock
}

// valueBlock holds some neighbouring values. Its field names are stored format.
type valueBlock struct {
	Values []countedValue
	// Rows is the sum of the values' Rows.
	Rows int64
}

// countedValue is an encoded value, and the number of rows that have it. Its field names are stored format.
type countedValue struct {
	Value string
	Rows  int64
}

func (c countedValue) bytes() int { return entryBytes/2 + len(c.Value) }

// add counts more rows that have a value or, if rows is negative, fewer. It returns the number of bytes by which s has grown.
func (s *sortedValues) add(typ value.Type, v value.Value, rows int64) (grown int) {
	compare := func(c countedValue, v value.Value) int { return typ.Compare(decodeFirst(c.Value), v) }
	b, _ := slices.BinarySearchFunc(s.Blocks, v, func(block valueBlock, v value.Value) int {
		return compare(block.Values[len(block.Values)-1], v)
	})
	if len(s.Blocks) == 0 {
		s.Blocks = []valueBlock{{}}
	}
	b = min(b, len(s.Blocks)-1)
	block := &s.Blocks[b]
	i, found := slices.BinarySearchFunc(block.Values, v, compare)
	if !found {
		block.Values = slices.Insert(block.Values, i, countedValue{Value: encode(v)})
		grown = block.Values[i].bytes()
	}
	rows = max(rows, -block.Values[i].Rows)
	block.Values[i].Rows += rows
	block.Rows += rows
	if block.Values[i].Rows == 0 {
		grown -= block.Values[i].bytes()
		block.Values = slices.Delete(block.Values, i, i+1)
	}
	s.reshape(b)
	return grown
}

// reshape removes a block that has become empty, and splits one that has become too long.
func (s *sortedValues) reshape(b int) {
	block := &s.Blocks[b]
	switch count := len(block.Values); {
	case count == 0:
		s.Blocks = slices.Delete(s.Blocks, b, b+1)
	case count > maxBlockValues:
		upper := valueBlock{Values: slices.Clone(block.Values[count/2:])}
		for _, c := range upper.Values {
			upper.Rows += c.Rows
		}
		block.Values = slices.Clone(block.Values[:count/2])
		block.Rows -= upper.Rows
		s.Blocks = slices.Insert(s.Blocks, b+1, upper)
	}
}

// at returns the value of the row that has the index, if the rows are in order.
func (s *sortedValues) at(index int64) value.Value {
	for _, block := range s.Blocks {
		if index >= block.Rows {
			index -= block.Rows
			continue
		}
		for _, c := range block.Values {
			if index < c.Rows {
				return decodeFirst(c.Value)
			}
			index -= c.Rows
		}
	}
	return value.Null
}

// all yields each value and its number of rows, the least or else the greatest first. s may be nil.
func (s *sortedValues) all(descending bool) iter.Seq2[value.Value, int64] {
	return func(yield func(value.Value, int64) bool) {
		if s == nil {
			return
		}
		for _, block := range inOrder(s.Blocks, descending) {
			for _, c := range inOrder(block.Values, descending) {
				if !yield(decodeFirst(c.Value), c.Rows) {
					return
				}
			}
		}
	}
}

func inOrder[T any](items []T, backward bool) iter.Seq2[int, T] {
	if backward {
		return slices.Backward(items)
	}
	return slices.All(items)
}
