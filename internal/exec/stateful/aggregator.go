package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// aggregator applies the aggregate functions of a GROUP BY to rows. The group, window and session aggregates embed it,
// and each keeps one accumulator for each function and group.
type aggregator struct {
	// keyColumns is the number of columns, at the start of a row, that make up the key of its group.
	keyColumns int
	functions  []*aggregateFunction
	clock      windowClock
	// values and key are those of the row that was loaded last.
	values []value.Value
	key    []byte
	// data is a buffer for a result.
	data []byte
	// closed describes the window that closed last. The windows of all keys have the same bounds, and close together.
	closed closedWindow
}

func newAggregator(spec *dataflow.Aggregate) aggregator {
	a := aggregator{keyColumns: spec.Keys, clock: newWindowClock(spec.Window, spec.WindowOptions)}
	for _, call := range spec.Calls {
		a.functions = append(a.functions, newAggregateFunction(call, spec.Retracts))
	}
	return a
}

// newAccumulators returns the state of an empty group.
func (a *aggregator) newAccumulators() []accumulator { return make([]accumulator, len(a.functions)) }

// emptyGroupBytes estimates the memory that the result of newAccumulators takes.
func (a *aggregator) emptyGroupBytes() int { return accumulatorBytes * len(a.functions) }

// loadRow decodes a row for addLoadedRow, and returns the key of its group. The key is valid until the next call.
func (a *aggregator) loadRow(data string) []byte {
	a.values = value.Decode(a.values[:0], data)
	a.key = a.key[:0]
	for _, v := range a.values[:a.keyColumns] {
		a.key = value.EncodeKey(a.key, v)
	}
	return a.key
}

// addLoadedRow accumulates or retracts the loaded row, and returns the number of bytes by which the accumulators have grown.
func (a *aggregator) addLoadedRow(accs []accumulator, time, weight int64) int {
	grown := 0
	for i, f := range a.functions {
		grown += f.add(&accs[i], argumentOf(&f.Call, a.values), time, weight)
	}
	return grown
}

// merge adds to accs the rows of other accumulators, which come after their own. It returns the bytes by which accs have grown.
func (a *aggregator) merge(accs, later []accumulator) (grown int) {
	for i, f := range a.functions {
		grown += f.merge(&accs[i], &later[i])
	}
	return grown
}

// results returns the encoded result of each function. They are valid until the next call.
func (a *aggregator) results(accs []accumulator) []byte {
	data := a.data[:0]
	for i, f := range a.functions {
		data = value.Encode(data, f.result(&accs[i]))
	}
	a.data = data
	return data
}
