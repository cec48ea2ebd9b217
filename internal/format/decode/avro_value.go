package decode

import (
	"encoding/binary"
	"math"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"github.com/skysieve/skysieve/internal/data/value"
)

// keep reads the value of a field, converts it to the field's type, and stores it in row if it is wanted.
func (r *reader) keep(n *node, row []value.Value) {
	v := r.readValue(n, n.field.typ)
	if !n.exact {
		var err error
		v, err = n.field.convert(n.name, v)
		if err != nil && r.typeErr == nil {
			r.typeErr = err
		}
	}
	if n.field.slot >= 0 {
		row[n.field.slot] = v
	}
}

// readValue reads a value for a field of the given type. A value that has parts becomes JSON text.
// If the value is optional, the caller must have read its tag with isPresent.
func (r *reader) readValue(n *node, want value.Type) value.Value {
	switch n.kind {
	case kindNull:
		return value.Null
	case kindRecord, kindArray, kindMap:
		return value.String(string(r.appendJSON(nil, n)))
	case kindUnion:
		if i := r.readIndex(len(n.parts.nodes)); i >= 0 {
			return r.readValue(&n.parts.nodes[i], want)
		}
		return value.Null
	}
	if want == value.JSON {
		return value.String(string(r.appendJSON(nil, n)))
	}
	return r.readScalar(n, want)
}

// readScalar is readValue for a value that has no parts.
func (r *reader) readScalar(n *node, want value.Type) value.Value {
	if n.kind == kindLong {
		i := r.long()
		if n.time != nil {
			return n.time.read(i, want)
		}
		return value.Int(i)
	}
	if n.kind == kindEnum {
		if i := r.readIndex(len(n.symbols)); i >= 0 {
			return value.String(n.symbols[i])
		}
		return value.Null
	}
	size := int64(n.size)
	if n.kind == kindString || n.kind == kindBytes {
		size = r.long()
	}
	b := r.take(size)
	const longestDecimal = 64
	switch {
	case r.err != nil || n.kind == kindNull:
		return value.Null
	case n.kind == kindBoolean:
		return value.Bool(b[0] != 0)
	case n.kind == kindFloat:
		return value.Real(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))))
	case n.kind == kindDouble:
		return value.Real(math.Float64frombits(binary.LittleEndian.Uint64(b)))
	case n.kind == kindString:
		return value.String(string(b))
	case n.scale >= 0 && len(b) <= longestDecimal:
		return value.String(avro.RatFromBytes(b, n.scale).FloatString(n.scale))
	case n.isUUID && want != value.Bytes:
		return value.String(uuid.UUID(b).String())
	default:
		return value.Blob(string(b))
	}
}
