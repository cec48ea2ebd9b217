package stateful

import (
	"math"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// result returns the function's value over the rows in an accumulator.
func (f *aggregateFunction) result(acc *accumulator) value.Value {
	switch method := f.method; {
	case method == byCount:
		return value.Int(acc.N)
	case f.Function == dataflow.Total:
		return value.Real(acc.total())
	case method == byList:
		return f.listResult(acc.List)
	case method == bySorting:
		return f.sortedResult(acc)
	case acc.N == 0:
		return value.Null
	case method == bySum:
		return f.sumResult(acc)
	case method == byExactSum && f.Function == dataflow.Sum:
		return value.Exact(acc.exactTotal())
	case method == byExactSum:
		return value.Exact(acc.exactTotal().DivRound(decimal.NewFromInt(acc.N), int32(f.Scale)))
	case method == byVariance:
		return f.varianceResult(acc)
	case method == byCovariance && acc.N == 1:
		return value.Null // whatever rounding error retracted rows have left
	case method == byCovariance:
		return acc.covariance().correlation()
	default:
		return decodeFirst(acc.Value)
	}
}

// sumResult returns a sum or an average.
func (f *aggregateFunction) sumResult(acc *accumulator) value.Value {
	isWhole := acc.Reals == 0
	switch {
	case f.Function == dataflow.Average:
		return value.Real(acc.total() / float64(acc.N))
	case f.Function == dataflow.WholeAverage && isWhole:
		return value.Int(acc.Whole / acc.N)
	case f.Function == dataflow.WholeAverage:
		return value.Int(int64(acc.total() / float64(acc.N)))
	case isWhole:
		return value.Int(acc.Whole)
	default:
		return value.Real(acc.total())
	}
}

// varianceResult returns a variance or a standard deviation, of the population or of a sample.
func (f *aggregateFunction) varianceResult(acc *accumulator) value.Value {
	n := float64(acc.N)
	if f.Function == dataflow.SampleVariance || f.Function == dataflow.SampleDeviation {
		n--
	}
	if n == 0 {
		return value.Null
	}
	variance := max(acc.Lost, 0) / n
	if f.Function == dataflow.SampleDeviation || f.Function == dataflow.Deviation {
		return value.Real(math.Sqrt(variance))
	}
	return value.Real(variance)
}

// listResult returns the result of a function that keeps its values in the order in which they came.
func (f *aggregateFunction) listResult(list []string) value.Value {
	count := min(max(f.Limit, 1), len(list))
	switch f.Function {
	case dataflow.FirstValue:
		list = list[:count]
	case dataflow.LastValue:
		list = list[len(list)-count:]
	}
	values := value.Decode(nil, strings.Join(list, ""))
	switch {
	case f.Function == dataflow.List || f.Limit > 0:
		return value.String(string(appendArray(nil, values, f.Type)))
	case f.Function == dataflow.Object:
		members := make([]catalog.Column, len(values))
		for i, pair := range values {
			name, v := splitArguments(pair)
			members[i] = catalog.Column{Name: name.Text(), Type: f.SecondType}
			values[i] = v
		}
		return value.String(string(AppendObject(nil, members, values)))
	case len(values) == 0:
		return value.Null
	case f.Function == dataflow.Concatenation:
		texts := make([]string, len(values))
		for i, v := range values {
			texts[i] = v.Text()
		}
		return value.String(strings.Join(texts, f.Separator))
	default:
		return values[0]
	}
}

// sortedResult returns the result of a function that keeps its values sorted.
func (f *aggregateFunction) sortedResult(acc *accumulator) value.Value {
	var values []value.Value
	switch {
	case f.Function == dataflow.Largest:
		for v, rows := range acc.Sorted.all(true) {
			for range min(rows, int64(f.Limit-len(values))) {
				values = append(values, v)
			}
			if len(values) == f.Limit {
				break
			}
		}
		return value.String(string(appendArray(nil, values, f.Type)))
	case f.Function == dataflow.Histogram:
		var members []catalog.Column
		for v, rows := range acc.Sorted.all(false) {
			members = append(members, catalog.Column{Name: v.Text(), Type: value.Integer})
			values = append(values, value.Int(rows))
		}
		return value.String(string(AppendObject(nil, members, values)))
	case acc.N == 0:
		return value.Null
	case f.Function == dataflow.Percentile:
		return interpolate(acc.Sorted, f.Fraction*float64(acc.N-1))
	case f.Function == dataflow.DiscretePercentile:
		// The margin allows for a product such as 0.07 * 100, which comes out a little over 7.
		rows := math.Ceil(f.Fraction * float64(acc.N) * (1 - 1e-15))
		return acc.Sorted.at(max(int64(rows)-1, 0))
	}
	for v := range acc.Sorted.all(f.Function == dataflow.Greatest) {
		return v
	}
	return decodeFirst(acc.Value) // an earlier release stored this MIN or MAX: see upgradeMinOrMax
}

// interpolate returns the number at an index that may lie between two rows.
func interpolate(sorted *sortedValues, index float64) value.Value {
	below, above := math.Floor(index), math.Ceil(index)
	low, high := sorted.at(int64(below)).Real(), sorted.at(int64(above)).Real()
	if low == high {
		return value.Real(low)
	}
	return value.Real((above-index)*low + (index-below)*high)
}
