package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// sessionAssigner is the table function SESSION. It holds the rows of a session until that has closed, and then emits each with
// the session's columns appended. Its input comes from a sortOperator. The names of the exported fields are stored format.
type sessionAssigner struct {
	spec  *dataflow.Assign
	clock windowClock

	// Open has the open session of each key, and Rows has its rows, at their encoded index.
	Open keyedState[openSession]
	Rows sortedState[keptRow]
	// Closing has a timer for each open session: its key, at an end that it has had. One that fires too early is set again.
	Closing timeQueue[string]
}

// openSession has the bounds of a session so far, and the number of its rows. Its field names are stored format.
type openSession struct{ Start, End, Rows int64 }

func newSessionAssigner(spec *dataflow.Assign) *sessionAssigner {
	return &sessionAssigner{spec: spec, clock: newWindowClock(&spec.Window, spec.WindowOptions)}
}

func (o *sessionAssigner) stateBytes() int {
	return o.Open.bytes() + o.Rows.bytes() + o.Closing.len()*entryBytes/2
}

func (o *sessionAssigner) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		r := &rows[i]
		o.processWatermark(n, r.time) // the input is sorted, so no earlier row can follow
		key := keyFrom(r.data, o.spec.Keys)
		end := r.time + o.spec.Window.Size
		e := o.Open.get(key)
		if e == nil {
			e = o.Open.insert(key, 0, 0)
			e.Value.Start = r.time
			o.Closing.push(end, key)
		}
		o.Rows.put(key, encode(value.Int(e.Value.Rows)), keepRow(r))
		e.Value.End = end
		e.Value.Rows++
		n.settle()
	}
}

func (o *sessionAssigner) processWatermark(n *node, watermark int64) {
	for at, key := range o.Closing.drainBefore(watermark) {
		n.settleIfFull()
		session := o.Open.get(key).Value
		if session.End > at {
			o.Closing.push(session.End, key)
			continue
		}
		columns := o.clock.bounds(session.Start, session.End).columns()
		for _, kept := range o.Rows.all(key) {
			out := kept.Row.row()
			out.data += columns
			out.time, out.partial = session.End-1, session.Start < n.job.Since
			n.emit(out)
			n.settleIfFull()
		}
		o.Rows.clear(key)
		o.Open.remove(key)
	}
}
