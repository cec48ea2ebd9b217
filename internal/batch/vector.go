package batch

import "github.com/skysieve/skysieve/internal/value"

// Vector is one column's values.
type Vector struct {
	typ   value.Type
	reals []float64 // NaN is NULL
	ints  []int64
	texts []string
	valid []bool // beside ints or texts
}

// Append adds a value that is already of the column's type.
func (v *Vector) Append(x value.Value) {
	switch v.typ {
	case value.Float, value.Double:
		v.reals = append(v.reals, x.Real())
	case value.Integer, value.Boolean:
		v.ints, v.valid = append(v.ints, x.Int()), append(v.valid, !x.IsNull())
	default:
		v.texts, v.valid = append(v.texts, x.Text()), append(v.valid, !x.IsNull())
	}
}

// At returns the value in a row.
func (v *Vector) At(row int) value.Value {
	switch {
	case v.typ == value.Float || v.typ == value.Double:
		return value.Real(v.reals[row])
	case !v.valid[row]:
		return value.Null
	case v.typ == value.Integer || v.typ == value.Boolean:
		return value.Int(v.ints[row])
	case v.typ == value.Bytes:
		return value.Blob(v.texts[row])
	default:
		return value.String(v.texts[row])
	}
}

func (v *Vector) reset() {
	clear(v.texts)
	v.reals, v.ints, v.texts, v.valid = v.reals[:0], v.ints[:0], v.texts[:0], v.valid[:0]
}
