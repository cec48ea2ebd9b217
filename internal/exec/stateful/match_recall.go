package stateful

import (
	"maps"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// recalls computes FIRST, LAST and aggregates over the rows of a match. Like an aggregator, it works on accumulators.
type recalls []recall

type recall struct {
	*aggregateFunction
	variable int
}

func newRecalls(specs []dataflow.Recall) (all recalls) {
	for _, spec := range specs {
		r := recall{newAggregateFunction(spec.Call, false), spec.Variable}
		if r.navigates() {
			r.Limit, r.KeepsNulls = spec.Offset+1, true
			r.method = r.chooseMethod()
		}
		all = append(all, r)
	}
	return all
}

func (r *recall) navigates() bool {
	return r.Function == dataflow.FirstValue || r.Function == dataflow.LastValue
}

// add adds a row that was taken for a variable.
func (all recalls) add(accs []accumulator, variable int, values []value.Value) {
	for i := range all {
		if r := &all[i]; r.variable == variable || r.variable == dataflow.AnyVariable {
			r.add(&accs[i], argumentOf(&r.Call, values), 0, accumulate)
		}
	}
}

// results returns the encoded result of each call.
func (all recalls) results(accs []accumulator) (data []byte) {
	for i := range all {
		data = value.Encode(data, all[i].resultOf(&accs[i]))
	}
	return data
}

func (r *recall) resultOf(acc *accumulator) value.Value {
	switch {
	case !r.navigates():
		return r.result(acc)
	case len(acc.List) < r.Limit:
		return value.Null
	case r.Function == dataflow.FirstValue:
		return decodeFirst(acc.List[r.Limit-1])
	default:
		return decodeFirst(acc.List[0])
	}
}

// appendState appends a text that two sets of accumulators share only if no further rows can make their results differ.
func (all recalls) appendState(dst []byte, accs []accumulator) []byte {
	for i := range all {
		acc := &accs[i]
		numbers := []int64{int64(len(acc.List)), int64(len(acc.Seen))}
		if !all[i].navigates() && all[i].method != byPicking {
			numbers = append(numbers, acc.N, acc.Whole, acc.Reals)
		}
		for _, number := range numbers {
			dst = value.Encode(dst, value.Int(number))
		}
		dst = append(dst, encode(value.Real(acc.Sum), value.Real(acc.Lost), value.String(acc.Value))...)
		for _, item := range acc.List {
			dst = append(dst, item...)
		}
		if len(acc.Seen) > 0 {
			for _, seen := range slices.Sorted(maps.Keys(acc.Seen)) {
				dst = append(dst, seen...)
			}
		}
		for v, rows := range acc.Sorted.all(false) {
			dst = append(dst, encode(v, value.Int(rows))...)
		}
	}
	return dst
}

// cloneAccumulators returns copies that share nothing that can change.
func cloneAccumulators(accs []accumulator) []accumulator {
	accs = slices.Clone(accs)
	for i := range accs {
		acc := &accs[i]
		acc.Seen, acc.List = maps.Clone(acc.Seen), slices.Clone(acc.List)
		if acc.Sorted != nil {
			acc.Sorted = &sortedValues{Blocks: slices.Clone(acc.Sorted.Blocks)}
			for b := range acc.Sorted.Blocks {
				acc.Sorted.Blocks[b].Values = slices.Clone(acc.Sorted.Blocks[b].Values)
			}
		}
	}
	return accs
}
