package stateful

import (
	"maps"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// A weight says whether a row is added to an accumulator or taken out of it.
const (
	accumulate = 1
	retract    = -1
)

const (
	// smallestMapBytes is what a map with one entry takes besides that entry. It has room for eight.
	smallestMapBytes = 208
	// listItemBytes is a string's header, and what the slice and the allocator round up.
	listItemBytes = 32
)

// aggregateFunction is one call of an aggregate function, such as sum(x). It has no state of its own, and works on accumulators.
type aggregateFunction struct {
	dataflow.Call
	// retracts is set if rows may be retracted.
	retracts bool
	method   method
}

func newAggregateFunction(call dataflow.Call, retracts bool) *aggregateFunction {
	f := &aggregateFunction{Call: call, retracts: retracts}
	f.method = f.chooseMethod()
	return f
}

// method is how an accumulator keeps what a function needs to know of its rows.
type method uint8

const (
	byCount method = iota
	bySum
	byExactSum
	byVariance
	byCovariance
	// byPicking keeps the one value that is the result so far.
	byPicking
	// byList keeps values in the order in which they came, and bySorting keeps them in their own order.
	byList
	bySorting
)

func (f *aggregateFunction) chooseMethod() method {
	switch f.Function {
	case dataflow.Count:
		return byCount
	case dataflow.Sum, dataflow.Average:
		if f.Type == value.Decimal {
			return byExactSum
		}
		return bySum
	case dataflow.Total, dataflow.WholeAverage:
		return bySum
	case dataflow.SampleVariance, dataflow.Variance, dataflow.SampleDeviation, dataflow.Deviation:
		return byVariance
	case dataflow.Correlation:
		return byCovariance
	case dataflow.Least, dataflow.Greatest:
		if f.retracts {
			return bySorting
		}
	case dataflow.FirstValue, dataflow.LastValue:
		if f.retracts || f.Limit > 0 {
			return byList
		}
	case dataflow.Concatenation, dataflow.List, dataflow.Object:
		return byList
	case dataflow.Percentile, dataflow.DiscretePercentile, dataflow.Largest, dataflow.Histogram:
		return bySorting
	}
	return byPicking
}

// hasFixedSize reports whether an accumulator stays the same size however many rows it has, and so is cheap to copy and merge.
func (f *aggregateFunction) hasFixedSize() bool {
	return !f.Distinct && f.method != byList && f.method != bySorting
}

// argumentOf returns what a call takes from a row. The arguments of a function that has two are encoded together, as a blob.
func argumentOf(call *dataflow.Call, values []value.Value) value.Value {
	first := values[call.Column]
	if call.Function != dataflow.Correlation && call.Function != dataflow.Object {
		return first
	}
	second := values[call.Second]
	if first.IsNull() || second.IsNull() && call.Function == dataflow.Correlation {
		return value.Null
	}
	return value.Blob(encode(first, second))
}

// splitArguments returns the two arguments that argumentOf has put together.
func splitArguments(pair value.Value) (first, second value.Value) {
	var buffer [2]value.Value
	values := value.Decode(buffer[:0], pair.Text())
	return values[0], values[1]
}

// add accumulates or retracts a value, as the weight says. time is the event time of its row.
// It returns the number of bytes by which the accumulator has grown.
func (f *aggregateFunction) add(acc *accumulator, v value.Value, time, weight int64) int {
	if v.IsNull() && !f.KeepsNulls && f.Function != dataflow.Latest && f.Function != dataflow.List {
		return 0
	}
	grown := 0
	if f.retracts && (f.Function == dataflow.Least || f.Function == dataflow.Greatest) {
		f.upgradeMinOrMax(acc)
	} else if f.Distinct {
		var buffer [64]byte
		key := value.EncodeKey(buffer[:0], v)
		if acc.Seen == nil {
			grown = smallestMapBytes
		}
		if !f.countSeen(acc, key, weight) {
			return 0
		}
		grown += int(weight) * (entryBytes/2 + len(key))
	}
	return grown + f.fold(acc, v, time, weight)
}

// fold is add for a value that counts: one that is not skipped as a NULL or as a repeat.
func (f *aggregateFunction) fold(acc *accumulator, v value.Value, time, weight int64) (grown int) {
	oldValueBytes := len(acc.Value)
	acc.N += weight
	switch f.method {
	case byCount:
	case bySum:
		acc.addToSum(v, weight)
	case byExactSum:
		acc.addToExactSum(v, weight)
	case byVariance:
		acc.addToVariance(float64(weight), toNumber(v), 0)
	case byCovariance:
		x, y := splitArguments(v)
		acc.addToCovariance(float64(weight), covariance{meanX: toNumber(x), meanY: toNumber(y)})
	case byPicking:
		f.pick(acc, v, time, weight)
	case byList:
		grown += f.addToList(acc, v, weight)
	case bySorting:
		grown += f.addToSorted(acc, v, weight)
	}
	return grown + len(acc.Value) - oldValueBytes
}

// countSeen adds the weight to the count of a value, and reports whether that changed the set of distinct values.
// Unless rows may be retracted, it counts only the first row of each value.
func (f *aggregateFunction) countSeen(acc *accumulator, key []byte, weight int64) bool {
	if acc.Seen == nil {
		acc.Seen = map[string]int64{}
	}
	before := acc.Seen[string(key)]
	after := before + weight
	switch {
	case after <= 0:
		delete(acc.Seen, string(key))
	case before <= 0 || f.retracts:
		acc.Seen[string(key)] = after
	}
	return before <= 0 || after <= 0
}

// upgradeMinOrMax moves to Sorted the values that earlier releases kept in Seen, for a MIN or MAX whose rows may be retracted.
func (f *aggregateFunction) upgradeMinOrMax(acc *accumulator) {
	if acc.Seen == nil {
		return
	}
	acc.N = 0
	for _, seen := range slices.Sorted(maps.Keys(acc.Seen)) {
		f.addToSorted(acc, decodeFirst(seen), acc.Seen[seen])
		acc.N += acc.Seen[seen]
	}
	acc.Seen = nil
	acc.Value = ""
}

// pick makes a new value the result, if it should replace the result so far.
func (f *aggregateFunction) pick(acc *accumulator, v value.Value, time, weight int64) {
	replaces := acc.Value == ""
	switch f.Function {
	case dataflow.Least:
		replaces = replaces || f.Type.Compare(v, decodeFirst(acc.Value)) < 0
	case dataflow.Greatest:
		replaces = replaces || f.Type.Compare(v, decodeFirst(acc.Value)) > 0
	case dataflow.LastValue:
		replaces = true
	case dataflow.Latest:
		replaces = replaces || time >= acc.At || f.retracts
	}
	if replaces && weight > 0 {
		var buffer [64]byte
		if encoded := value.Encode(buffer[:0], v); string(encoded) != acc.Value { // the key of a group is picked again at each row
			acc.Value = string(encoded)
		}
		acc.At = time
	}
}

// addToList appends a value to the list, or takes out the first that equals it. It returns the bytes by which the list has grown.
func (f *aggregateFunction) addToList(acc *accumulator, v value.Value, weight int64) (grown int) {
	unwanted := -1
	if weight < 0 {
		unwanted = slices.IndexFunc(acc.List, func(item string) bool { return value.Compare(decodeFirst(item), v) == 0 })
	} else {
		item := encode(v)
		acc.List = append(acc.List, item)
		grown = listItemBytes + len(item)
	}
	// Unless rows may be retracted, a value that is not among the first few, or the last few, never will be.
	if f.Limit > 0 && len(acc.List) > f.Limit && !f.retracts {
		unwanted = 0
		if f.Function == dataflow.FirstValue {
			unwanted = f.Limit
		}
	}
	if unwanted >= 0 {
		grown -= listItemBytes + len(acc.List[unwanted])
		acc.List = slices.Delete(acc.List, unwanted, unwanted+1)
	}
	return grown
}

// addToSorted counts more or fewer rows that have a value. It returns the bytes by which the accumulator has grown.
func (f *aggregateFunction) addToSorted(acc *accumulator, v value.Value, rows int64) (grown int) {
	if acc.Sorted == nil {
		acc.Sorted = &sortedValues{}
		grown = entryBytes
	}
	if f.Function == dataflow.Percentile {
		v = value.Real(toNumber(v))
	}
	grown += acc.Sorted.add(f.Type, v, rows)
	if surplus := acc.N - int64(f.Limit); f.Function == dataflow.Largest && surplus > 0 && !f.retracts {
		grown += acc.Sorted.add(f.Type, acc.Sorted.at(0), -surplus)
		acc.N -= surplus
	}
	return grown
}

// merge adds to acc the rows of another accumulator, which come after its own. It returns the bytes by which acc has grown.
func (f *aggregateFunction) merge(acc, later *accumulator) (grown int) {
	switch method := f.method; {
	case later.N == 0:
	case method == byList:
		for _, item := range later.List {
			grown += f.add(acc, decodeFirst(item), later.At, accumulate)
		}
	case f.Distinct:
		for _, seen := range slices.Sorted(maps.Keys(later.Seen)) {
			grown += f.add(acc, decodeFirst(seen), later.At, accumulate)
		}
	case method == byPicking:
		grown += f.add(acc, decodeFirst(later.Value), later.At, accumulate)
	case method == bySorting:
		for v, rows := range later.Sorted.all(false) {
			acc.N += rows
			grown += f.addToSorted(acc, v, rows)
		}
	case method == byVariance:
		acc.N += later.N
		acc.addToVariance(float64(later.N), later.Sum, later.Lost)
	case method == byCovariance:
		acc.N += later.N
		acc.addToCovariance(float64(later.N), later.covariance())
	case method == byExactSum:
		acc.N += later.N
		acc.addToExactSum(value.Exact(later.exactTotal()), accumulate)
	default:
		acc.N += later.N
		acc.Reals += later.Reals
		acc.Lost += later.Lost
		acc.addInteger(later.Whole)
		acc.addReal(later.Sum)
	}
	return grown
}
