package stateful

import (
	"iter"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// window is the state of one open window of one key. Its field names are stored format.
type window struct {
	// The window covers the times from Start up to, but not including, End. See windowClock for a window in a time zone.
	Start, End int64
	// Folds has an accumulator for each aggregate function.
	Folds []accumulator
	// Bytes estimates the memory that the window takes.
	Bytes int
	// Partial is set if one of its rows is the result of a partial window.
	Partial bool

	// next is the same key's hopping window that starts one slide later, or nil if that has not been looked up.
	// It closes after this one, and all windows spill together. So it is in the state for as long as this one is.
	next *window
}

// closedWindow has what the results of a window share, whatever their key.
type closedWindow struct {
	start, end int64
	bounds     windowBounds
	// keySuffix is the encoded start, and columns are those of bounds.
	keySuffix, columns string
}

// windowStarts yields the start of each tumbling or hopping window that contains a time, the earliest first.
func windowStarts(w dataflow.Window, time int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		first := floorTo(time-w.Size, w.Slide, w.Offset) + w.Slide
		for start := first; start <= time; start += w.Slide {
			if !yield(start) {
				return
			}
		}
	}
}

// floorTo returns the last time, at or before the given one, that is a whole number of steps from the offset.
func floorTo(time, step, offset int64) int64 { return value.FloorTo(time-offset, step) + offset }

// columns returns the encoded columns that the planner expects at the end of a windowed row:
// the window's start, end and last instant as timestamps, and then its start and end as numbers.
func (b windowBounds) columns() string {
	return encode(value.Millis(b.shownStart), value.Millis(b.shownEnd), value.Millis(b.end-1), value.Int(b.start), value.Int(b.end))
}

// emitWindow emits the result of a window that has closed.
func (a *aggregator) emitWindow(n *node, groupKey string, w *window) {
	n.emit(a.windowResult(n, groupKey, w))
}

// windowResult returns the row of a window. As in Flink, its event time is the window's last instant.
func (a *aggregator) windowResult(n *node, groupKey string, w *window) row {
	if a.closed.columns == "" || a.closed.start != w.Start || a.closed.end != w.End {
		b := a.clock.bounds(w.Start, w.End)
		a.closed = closedWindow{start: w.Start, end: w.End, bounds: b, keySuffix: encode(value.Millis(w.Start)), columns: b.columns()}
	}
	key, b := groupKey+a.closed.keySuffix, a.closed.bounds
	return row{
		data:          string(a.results(w.Folds)) + a.closed.columns,
		key:           key,
		id:            withNumber(key, w.End),
		time:          b.end - 1,
		clock:         b.end,
		watermark:     minTime,
		partitionTime: b.end - 1,
		partial:       w.Partial || b.start < n.job.Since,
	}
}

// windowAssigner is the table function TUMBLE, HOP or CUMULATE. It emits a copy of each row for each window that contains it,
// with the window's columns appended.
type windowAssigner struct {
	ignoreWatermarks
	spec  *dataflow.Assign
	clock windowClock
}

func newWindowAssigner(spec *dataflow.Assign) windowAssigner {
	return windowAssigner{spec: spec, clock: newWindowClock(&spec.Window, spec.WindowOptions)}
}

func (o windowAssigner) processRows(n *node, _ int, rows []row) {
	w := o.spec.Window
	for _, r := range rows {
		time := o.clock.wallTime(r.time)
		if !o.spec.Cumulates {
			for start := range windowStarts(w, time) {
				o.emitCopy(n, r, start, start+w.Size, start)
			}
			continue
		}
		start := floorTo(time, w.Size, w.Offset)
		for end := floorTo(time, w.Slide, w.Offset) + w.Slide; end <= start+w.Size; end += w.Slide {
			o.emitCopy(n, r, start, end, end)
		}
	}
}

// emitCopy emits a row in one of its windows. bound is the one that tells those windows apart.
func (o windowAssigner) emitCopy(n *node, r row, start, end, bound int64) {
	n.job.countSteps(1)
	r.data += o.clock.bounds(start, end).columns()
	r.id = withNumber(r.id, bound)
	n.emit(r)
}
