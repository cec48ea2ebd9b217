package stateful

import "github.com/skysieve/skysieve/internal/sql/dataflow"

// staggerAggregate is GROUP BY with a stagger window, which opens at the first row of a key that has none open.
// Its input comes from a sortOperator, so that it does not matter in what order rows arrive.
// The names of the exported fields are stored format.
type staggerAggregate struct {
	aggregator
	size int64

	// Open has the open window of each key.
	Open keyedState[window]
	// Closing has a timer for each open window: its key, at its end.
	Closing timeQueue[string]
}

func newStaggerAggregate(spec *dataflow.Aggregate) *staggerAggregate {
	return &staggerAggregate{aggregator: newAggregator(spec), size: spec.Window.Size}
}

func (o *staggerAggregate) stateBytes() int { return o.Open.bytes() + o.Closing.len()*entryBytes/2 }

func (o *staggerAggregate) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		r := &rows[i]
		o.processWatermark(n, r.time) // the input is sorted, so no earlier row can follow
		key := string(o.loadRow(r.data))
		e := o.Open.get(key)
		if e == nil {
			e = o.Open.insert(key, 0, 0)
			e.Value = window{Start: r.time, End: r.time + o.size, Folds: o.newAccumulators()}
			o.Open.addBytes(e, entryBytes+o.emptyGroupBytes())
			o.Closing.push(e.Value.End, key)
		}
		o.Open.addBytes(e, o.addLoadedRow(e.Value.Folds, r.time, accumulate))
		n.settle()
	}
}

func (o *staggerAggregate) processWatermark(n *node, watermark int64) {
	for _, key := range o.Closing.drainBefore(watermark + 1) {
		w := o.Open.get(key).Value
		o.Open.remove(key)
		o.emitWindow(n, key, &w)
		n.settle()
	}
}
