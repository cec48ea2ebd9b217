package stateful

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// forwardOperator passes on every row, with at most a small change.
type forwardOperator struct {
	ignoreWatermarks
	// change, if it is set, edits the copy of the row that is passed on.
	change func(port int, r *row)
}

func (o forwardOperator) processRows(n *node, port int, rows []row) {
	for _, r := range rows {
		n.buffer = append(n.buffer, r)
		if o.change != nil {
			o.change(port, &n.buffer[len(n.buffer)-1])
		}
	}
}

// newUnion returns the operator for UNION ALL. It adds the input's index to each id, since one row may come by several inputs.
func newUnion(j *runningJob, spec *dataflow.Union) forwardOperator {
	return forwardOperator{change: func(port int, r *row) {
		j.countSteps(1)
		input := encode(value.Int(int64(port)))
		r.id += input
		if spec.Retracts == nil {
			return
		}
		if !spec.Retracts[port] {
			digest := sha256.Sum256([]byte(r.id + r.origin.String()))
			r.key = encode(value.String(hex.EncodeToString(digest[:digestBytes])))
		}
		r.key += input
	}}
}

// newRetime returns an operator that takes each row's event time from a column. Where that holds no time, the row keeps its own.
func newRetime(spec *dataflow.Retime) forwardOperator {
	return forwardOperator{change: func(_ int, r *row) {
		if time, ok := decodeColumn(r.data, spec.Column).Millis(); ok {
			r.time = time
		}
	}}
}

// newRekey returns an operator that takes each row's key from some of its columns.
func newRekey(spec *dataflow.Rekey) forwardOperator {
	return forwardOperator{change: func(_ int, r *row) { r.key = keyFrom(r.data, spec.Columns) }}
}
