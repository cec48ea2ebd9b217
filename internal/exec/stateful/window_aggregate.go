package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// windowAggregate is GROUP BY with a tumbling or hopping window. It emits one row for a window when the watermark reaches its end.
// The names of its exported fields are stored format.
type windowAggregate struct {
	aggregator
	spec dataflow.Window

	// Open has the open windows by name. A name is the key of the group followed by the encoded start.
	Open map[string]*window
	// Closing has a timer for each open window: its name, at its end.
	Closing timeQueue[string]
	// Bytes is the sum of the windows' Bytes.
	Bytes int

	openOnDisk diskMap[*window]
	// name is a buffer for the name of a window.
	name []byte
}

func newWindowAggregate(spec *dataflow.Aggregate) *windowAggregate {
	return &windowAggregate{aggregator: newAggregator(spec), spec: *spec.Window}
}

func (o *windowAggregate) open() stateMap[*window] {
	return stateMap[*window]{cache: &o.Open, disk: &o.openOnDisk, size: func(_ string, w *window) int { return w.Bytes }}
}

func (o *windowAggregate) containers() map[string]container {
	return map[string]container{"Open": o.open()}
}

func (o *windowAggregate) stateBytes() int { return o.Bytes }

// processRows adds each row to those of its windows that are still open. As in Flink, a row is late only if all of them have closed.
func (o *windowAggregate) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		n.settleIfFull()
		r := &rows[i]
		key := o.loadRow(r.data)
		open, closed := 0, 0
		var w *window
		for start := range windowStarts(o.spec, o.clock.wallTime(r.time)) {
			if o.clock.closesAt(start+o.spec.Size) <= n.watermarkFor(r) {
				closed++
				continue
			}
			open++
			w = o.windowAfter(w, key, start)
			w.Partial = w.Partial || r.partial
			grown := o.addLoadedRow(w.Folds, r.time, accumulate)
			w.Bytes += grown
			o.Bytes += grown
		}
		if open == 0 && closed > 0 {
			n.reportLate(r)
		}
		if open > 1 {
			n.settle() // hopping windows multiply the state, so do not wait for the end of the rows
		}
	}
}

// windowAfter is windowAt for the window that follows previous, which may be nil.
func (o *windowAggregate) windowAfter(previous *window, key []byte, start int64) *window {
	if previous == nil {
		return o.windowAt(key, start)
	}
	if previous.next == nil {
		previous.next = o.windowAt(key, start)
	}
	return previous.next
}

// windowAt returns the window of a group that has the given start, and opens it if need be.
func (o *windowAggregate) windowAt(key []byte, start int64) *window {
	o.name = value.Encode(append(o.name[:0], key...), value.Int(start))
	if w := o.Open[string(o.name)]; w != nil {
		return w // this look-up makes no copy of the name
	}
	name := string(o.name)
	if o.openOnDisk.count > 0 {
		if w, ok := o.open().get(name); ok {
			return w
		}
	}
	w := &window{Start: start, End: start + o.spec.Size, Folds: o.newAccumulators(), Bytes: 2*entryBytes + len(name) + o.emptyGroupBytes()}
	o.open().add(name, w)
	o.Bytes += w.Bytes
	o.Closing.push(o.clock.closesAt(w.End), name)
	return w
}

func (o *windowAggregate) processWatermark(n *node, watermark int64) {
	for _, name := range o.Closing.drainBefore(watermark + 1) {
		n.settleIfFull()
		w, _ := o.open().get(name)
		o.open().remove(name)
		o.Bytes -= w.Bytes
		o.emitWindow(n, name[:len(name)-numberBytes], w)
	}
}
