package stateful

import (
	"cmp"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// rowOrder is an ORDER BY.
type rowOrder []dataflow.Order

// sortKey returns the encoded values by which a row is ordered.
func (o rowOrder) sortKey(r *row) string {
	var buffer [64]byte
	key := buffer[:0]
	for _, term := range o {
		v := value.Int(r.time)
		if term.Column >= 0 {
			v = decodeColumn(r.data, term.Column)
		}
		key = value.EncodeKey(key, v)
	}
	return string(key)
}

// compare orders two sort keys. If both have further values at their end, those break a tie.
func (o rowOrder) compare(a, b string) int {
	for i := 0; a != "" && b != ""; i++ {
		var term dataflow.Order
		if i < len(o) {
			term = o[i]
		}
		if order := compareBy(term, decodeFirst(a), decodeFirst(b)); order != 0 {
			return order
		}
		a, b = a[encodedSize(a):], b[encodedSize(b):]
	}
	return cmp.Compare(len(a), len(b))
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
