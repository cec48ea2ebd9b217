package stateful

import "iter"

// tableOperator materializes a view. It holds the latest row of each key, and passes on only the rows that change the view.
// A delete that it passes on carries the last row of its key.
type tableOperator struct {
	// Memory has the encoded row of each key. The name is stored format.
	Memory valueState

	retracts bool // as in dataflow.Table
}

func (o *tableOperator) stateBytes() int { return o.Memory.bytes() }

func (o *tableOperator) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		if rows[i].deleted {
			o.delete(n, &rows[i])
		} else {
			o.upsert(n, &rows[i])
		}
	}
}

func (o *tableOperator) upsert(n *node, r *row) {
	e, isNew := o.Memory.touch(n, r)
	previous := e.Value
	changed := o.Memory.update(e, r.data)
	if o.retracts && changed && !isNew {
		old := *r
		old.deleted = true
		n.emitWithData(&old, previous)
	}
	if isNew || changed {
		n.emitWithData(r, r.data)
	}
}

func (o *tableOperator) delete(n *node, r *row) {
	n.settleIfFull()
	e := o.Memory.Keys.get(r.key)
	if e == nil {
		return
	}
	o.Memory.Keys.remove(r.key)
	n.emitWithData(r, e.Value)
}

func (o *tableOperator) processWatermark(n *node, watermark int64) { o.Memory.fireTimers(n, watermark) }

// currentRow returns the row that a key has now, or a delete if it has none.
func (o *tableOperator) currentRow(key string) row {
	e, _ := o.Memory.Keys.entries().peek(key)
	return o.rowOf(key, e)
}

// currentRows yields the view's rows in the order of their keys.
func (o *tableOperator) currentRows() iter.Seq[row] {
	return func(yield func(row) bool) {
		for key, e := range o.Memory.Keys.entries().all() {
			if !yield(o.rowOf(key, e)) {
				return
			}
		}
	}
}

func (o *tableOperator) rowOf(key string, e *keyedEntry[string]) row {
	now := o.Memory.Keys.Now
	r := row{key: key, time: now, clock: now, partitionTime: now, watermark: minTime}
	if e != nil {
		r.data = e.Value
	} else {
		r.deleted = true
	}
	return r
}
