package stateful

import (
	"cmp"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// rowOrder is an ORDER BY.
type rowOrder []dataflow.Order

// sortKey returns the encoded values by which a row is ordered.
func (o rowOrder) sortKey(values []value.Value, time int64) string {
	var key []byte
	for _, term := range o {
		v := value.Int(time)
		if term.Column >= 0 {
			v = values[term.Column]
		}
		key = value.EncodeKey(key, v)
	}
	return string(key)
}

// compare orders two sort keys. If both have further values at their end, those break a tie.
func (o rowOrder) compare(a, b string) int {
	var buffers [2][4]value.Value
	x, y := value.Decode(buffers[0][:0], a), value.Decode(buffers[1][:0], b)
	for i := range min(len(x), len(y)) {
		var term dataflow.Order
		if i < len(o) {
			term = o[i]
		}
		if order := compareBy(term, x[i], y[i]); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(x), len(y))
}

func compareBy(term dataflow.Order, a, b value.Value) int {
	order := term.Type.Compare(a, b)
	reversed := term.Descending
	if a.IsNull() || b.IsNull() {
		reversed = !term.NullsFirst
	}
	if reversed {
		return -order
	}
	return order
}
