package value

import "slices"

// Vector holds the values of one column, in the slice that suits the column's type.
type Vector struct {
	typ   Type
	reals []float64 // for Float and Double, with NaN for NULL
	ints  []int64   // for Integer and Boolean
	texts []string  // for the types that are held as text, and for Bytes
	any   []Value   // for Any and Decimal, whose values are of several kinds
	valid []bool    // for each of ints or texts: false if the value is NULL
}

// NewVector returns an empty vector.
func NewVector(t Type) *Vector { return &Vector{typ: t} }

// Append adds a value that is already of the column's type.
func (v *Vector) Append(x Value) {
	switch v.typ {
	case Any, Decimal:
		v.any = append(v.any, x)
	case Float, Double:
		v.reals = append(v.reals, x.Real())
	case Integer, Boolean:
		v.ints = append(v.ints, x.Int())
		v.valid = append(v.valid, !x.IsNull())
	default:
		v.texts = append(v.texts, x.Text())
		v.valid = append(v.valid, !x.IsNull())
	}
}

// AppendReals adds numbers to a Float or Double column, with NaN for NULL.
func (v *Vector) AppendReals(reals []float64) { v.reals = append(v.reals, reals...) }

// AppendInts adds numbers to an Integer or Boolean column. valid is false for those that are NULL.
func (v *Vector) AppendInts(ints []int64, valid []bool) {
	v.ints = append(v.ints, ints...)
	v.valid = append(v.valid, valid...)
}

// AppendSeries adds some rows of a vector of the same type.
func (v *Vector) AppendSeries(s Series) {
	from := s.vector
	switch v.typ {
	case Any, Decimal:
		v.any = append(v.any, from.any[s.start:s.end]...)
	case Float, Double:
		v.AppendReals(from.reals[s.start:s.end])
	case Integer, Boolean:
		v.AppendInts(from.ints[s.start:s.end], from.valid[s.start:s.end])
	default:
		v.texts = append(v.texts, from.texts[s.start:s.end]...)
		v.valid = append(v.valid, from.valid[s.start:s.end]...)
	}
}

// Gather adds one column of a table whose rows are stride values apart: values[row*stride] for each of rows.
// The values must already be of the column's type. It is several times as fast as Append for each.
func (v *Vector) Gather(values []Value, stride int, rows []int32) {
	switch v.typ {
	case Any, Decimal:
		out := extend(&v.any, len(rows))
		for i, row := range rows {
			out[i] = values[int(row)*stride]
		}
	case Float, Double:
		out := extend(&v.reals, len(rows))
		for i, row := range rows {
			out[i] = values[int(row)*stride].Real()
		}
	case Integer, Boolean:
		out, valid := extend(&v.ints, len(rows)), extend(&v.valid, len(rows))
		for i, row := range rows {
			x := &values[int(row)*stride]
			out[i], valid[i] = x.Int(), !x.IsNull()
		}
	default:
		out, valid := extend(&v.texts, len(rows)), extend(&v.valid, len(rows))
		for i, row := range rows {
			x := &values[int(row)*stride]
			out[i], valid[i] = x.text, !x.IsNull()
			if x.isNumber() {
				out[i] = x.Text()
			}
		}
	}
}

// extend makes a slice longer by n elements, and returns those for the caller to fill.
func extend[T any](s *[]T, n int) []T {
	start := len(*s)
	*s = slices.Grow(*s, n)[:start+n]
	return (*s)[start:][:n]
}

// Grow makes room for n more values.
func (v *Vector) Grow(n int) {
	switch v.typ {
	case Any, Decimal:
		v.any = slices.Grow(v.any, n)
	case Float, Double:
		v.reals = slices.Grow(v.reals, n)
	case Integer, Boolean:
		v.ints = slices.Grow(v.ints, n)
		v.valid = slices.Grow(v.valid, n)
	default:
		v.texts = slices.Grow(v.texts, n)
		v.valid = slices.Grow(v.valid, n)
	}
}

// Size returns roughly the bytes of the values.
func (v *Vector) Size() int {
	bytes := 8 * (len(v.reals) + len(v.ints) + len(v.texts) + len(v.any))
	for _, text := range v.texts {
		bytes += len(text)
	}
	for _, x := range v.any {
		bytes += len(x.text)
	}
	return bytes
}

// Set replaces the value in a row. In a Float column, the number is rounded to 32 bits.
func (v *Vector) Set(row int, x Value) {
	switch v.typ {
	case Any, Decimal:
		v.any[row] = x
	case Float:
		v.reals[row] = float64(float32(x.Real()))
	case Double:
		v.reals[row] = x.Real()
	case Integer, Boolean:
		v.ints[row] = x.Int()
		v.valid[row] = !x.IsNull()
	default:
		v.texts[row] = x.Text()
		v.valid[row] = !x.IsNull()
	}
}

// At returns the value in a row.
func (v *Vector) At(row int) Value {
	switch {
	case v.typ == Float || v.typ == Double:
		return Real(v.reals[row])
	case v.typ == Any || v.typ == Decimal:
		return v.any[row]
	case !v.valid[row]:
		return Null
	case v.typ == Integer || v.typ == Boolean:
		return Int(v.ints[row])
	case v.typ == Bytes:
		return Blob(v.texts[row])
	default:
		return String(v.texts[row])
	}
}

// Reals returns all rows, with NaN for NULL. It returns none unless the type is Float or Double.
func (v *Vector) Reals() []float64 { return v.reals }

// Ints returns all rows, and whether each is other than NULL. It returns none unless the type is Integer or Boolean.
func (v *Vector) Ints() (ints []int64, valid []bool) { return v.ints, v.valid[:len(v.ints)] }

// Texts returns all rows, and whether each is other than NULL. It returns none unless the type is held as text, or is Bytes.
func (v *Vector) Texts() (texts []string, valid []bool) { return v.texts, v.valid[:len(v.texts)] }

// IntAt returns the value in a row of an Integer or Boolean column. It reports false for NULL, and for other types.
func (v *Vector) IntAt(row int) (int64, bool) {
	if row < len(v.ints) {
		return v.ints[row], v.valid[row]
	}
	return 0, false
}

// Reset empties the vector and keeps its memory.
func (v *Vector) Reset() {
	// Clearing these lets the garbage collector free the texts.
	clear(v.texts)
	clear(v.any)
	v.reals = v.reals[:0]
	v.ints = v.ints[:0]
	v.texts = v.texts[:0]
	v.any = v.any[:0]
	v.valid = v.valid[:0]
}

// Slice returns the rows from start to just before end, without copying them.
func (v *Vector) Slice(start, end int) Series { return Series{v, start, end} }

// Series is a run of a vector's rows, such as one column of one alert's light curve.
type Series struct {
	vector     *Vector
	start, end int
}

// Len returns the number of rows.
func (s Series) Len() int { return s.end - s.start }

// At returns the value in row i.
func (s Series) At(i int) Value { return s.vector.At(s.start + i) }

// First returns the first value, or NULL if there are no rows.
func (s Series) First() Value {
	if s.Len() == 0 {
		return Null
	}
	return s.At(0)
}

// Reals returns the values of a Float or Double column, with NaN for NULL. They must not be changed.
func (s Series) Reals() []float64 { return s.vector.reals[s.start:s.end:s.end] }

// Ints returns the values of an Integer or Boolean column, and whether each is other than NULL. They must not be changed.
func (s Series) Ints() (ints []int64, valid []bool) {
	return s.vector.ints[s.start:s.end:s.end], s.vector.valid[s.start:s.end:s.end]
}

// Texts returns the values of a column that is held as text, and whether each is other than NULL. They must not be changed.
// The text of a NULL is empty.
func (s Series) Texts() (texts []string, valid []bool) {
	return s.vector.texts[s.start:s.end:s.end], s.vector.valid[s.start:s.end:s.end]
}
