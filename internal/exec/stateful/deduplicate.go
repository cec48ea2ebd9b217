package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// firstRowOperator passes on the first row of each key. With AndChanges, it also passes on each row that differs from the one before.
type firstRowOperator struct {
	spec dataflow.First

	// Memory has the keys that were seen and, with AndChanges, the last row of each. The name is stored format.
	Memory valueState
}

func (o *firstRowOperator) stateBytes() int { return o.Memory.bytes() }

func (o *firstRowOperator) processRows(n *node, _ int, rows []row) {
	for _, r := range rows {
		e, isNew := o.Memory.touch(n, &r)
		changed := false
		if o.spec.AndChanges {
			changed = o.Memory.update(e, r.data)
		}
		if isNew || changed {
			n.emit(r)
		}
	}
}

func (o *firstRowOperator) processWatermark(n *node, watermark int64) {
	o.Memory.fireTimers(n, watermark)
}

// bestRowOperator is a top-1 for each key. It passes on each row that ranks ahead of the last one that it passed on for the key.
type bestRowOperator struct {
	spec dataflow.Best

	// Memory has, for each key, the encoded value by which its best row was ranked. The name is stored format.
	Memory valueState
}

func (o *bestRowOperator) stateBytes() int { return o.Memory.bytes() }

func (o *bestRowOperator) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		r := &rows[i]
		rank := value.Int(r.time)
		if o.spec.Column >= 0 {
			rank = decodeColumn(r.data, o.spec.Column)
		}
		e, isNew := o.Memory.touch(n, r)
		if isNew || o.beats(rank, decodeFirst(e.Value)) {
			o.Memory.update(e, encode(rank))
			n.emitWithData(r, r.data)
		}
	}
}

// beats reports whether a new row ranks ahead of the best so far.
// In a descending order the new row wins a tie, because that is how a query asks for the latest row.
func (o *bestRowOperator) beats(rank, best value.Value) bool {
	order := value.Compare(rank, best)
	if o.spec.Descending {
		return order >= 0
	}
	return order < 0
}

func (o *bestRowOperator) processWatermark(n *node, watermark int64) {
	o.Memory.fireTimers(n, watermark)
}
