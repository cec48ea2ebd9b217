package archive

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// A row is encoded as a bit for each column of its layout, which is set unless the value is NULL, and then the values that are set.
// The layout gives their types, so a row takes less than half of what it would in the encoding of package value.

// Row is one stored row. Its values are decoded when they are asked for.
// It has only what was stored: a column that follows reference data, or that a later release added, is NULL.
type Row struct {
	layout  *tableLayout
	def     *catalog.Table
	encoded string
}

// rowWriter encodes the rows of one alert's table. A light curve has tens of thousands of values, so it reads their slices directly.
type rowWriter struct {
	bitBytes int
	// columns leaves out those that are NULL in every row, as most of a survey's are.
	columns []writtenColumn
}

// writtenColumn has the slices that suit its type.
type writtenColumn struct {
	index  int
	typ    value.Type
	reals  []float64
	ints   []int64
	valid  []bool
	series value.Series
}

// reset prepares to write the rows of some columns, which are those of a layout.
func (w *rowWriter) reset(layout *tableLayout, columns []value.Series) {
	w.bitBytes, w.columns = (len(columns)+7)/8, w.columns[:0]
	for j, series := range columns {
		c, hasValues := writtenColumn{index: j, typ: value.Type(layout.Columns[j].Type), series: series}, true
		switch c.typ {
		case value.Float, value.Double:
			c.reals = series.Reals()
			hasValues = slices.ContainsFunc(c.reals, func(x float64) bool { return !math.IsNaN(x) })
		case value.Integer, value.Boolean:
			c.ints, c.valid = series.Ints()
			hasValues = slices.Contains(c.valid, true)
		}
		if hasValues {
			w.columns = append(w.columns, c)
		}
	}
}

// appendRow encodes row i.
func (w *rowWriter) appendRow(dst []byte, i int) []byte {
	bits := len(dst)
	dst = append(dst, make([]byte, w.bitBytes)...)
	for j := range w.columns {
		c := &w.columns[j]
		switch c.typ {
		case value.Float:
			if math.IsNaN(c.reals[i]) {
				continue
			}
			dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(c.reals[i])))
		case value.Double:
			if math.IsNaN(c.reals[i]) {
				continue
			}
			dst = appendReal(dst, c.reals[i])
		case value.Integer, value.Boolean:
			if !c.valid[i] {
				continue
			}
			dst = binary.AppendVarint(dst, c.ints[i])
		default:
			v := c.series.At(i)
			if v.IsNull() {
				continue
			}
			dst = appendText(dst, v.Text())
		}
		dst[bits+c.index>>3] |= 1 << (c.index & 7)
	}
	return dst
}

// rowReader reads a row's values in the order of its layout.
type rowReader struct {
	reader
	bits    string
	columns []columnLayout
}

func (r Row) reader() rowReader {
	values := rowReader{reader: reader{rest: r.encoded}, columns: r.layout.Columns}
	values.bits = values.take((len(values.columns) + 7) / 8)
	return values
}

func (r *rowReader) isNull(i int) bool { return i/8 >= len(r.bits) || r.bits[i/8]&(1<<(i%8)) == 0 }

// next reads column i, which must be the next one.
func (r *rowReader) next(i int) value.Value {
	if r.isNull(i) {
		return value.Null
	}
	switch value.Type(r.columns[i].Type) {
	case value.Float:
		return value.Real(r.real32())
	case value.Double:
		return value.Real(r.real())
	case value.Integer, value.Boolean:
		return value.Int(r.varint())
	case value.Bytes:
		return value.Blob(r.text())
	default:
		return value.String(r.text())
	}
}

// skip passes over the columns from the next one, which is from, to just before to. Most queries need few columns of a row,
// so this is much of the cost of reading one. That is why it does without the methods of reader.
func (r *rowReader) skip(from, to int) {
	rest, end := r.rest, 0
	for i := from; i < to; i++ {
		if r.isNull(i) {
			continue
		}
		switch value.Type(r.columns[i].Type) {
		case value.Float:
			end += 4
		case value.Double:
			end += 8
		case value.Integer, value.Boolean:
			for end < len(rest) && rest[end] >= 0x80 {
				end++
			}
			end++
		default:
			r.take(end)
			r.text()
			rest, end = r.rest, 0
		}
	}
	r.take(end)
}

// nextAs is like next, and gives the value the type that its column has today. One that does not fit that type is NULL.
func (r *rowReader) nextAs(i int, typ value.Type) value.Value {
	v := r.next(i)
	if typ != value.Type(r.columns[i].Type) {
		v, _ = typ.Convert(v)
	}
	return v
}

// Value returns the value of the named column, in any letter case. It is NULL if there is no such column.
func (r Row) Value(column string) value.Value {
	if r.layout == nil {
		return value.Null
	}
	stored, current := r.layout.column(column), r.def.Column(column)
	if stored < 0 || current < 0 {
		return value.Null
	}
	values := r.reader()
	values.skip(0, stored)
	return values.nextAs(stored, r.def.Columns[current].Type)
}

// Values returns a value for each column that the table has in the survey's stream.
func (r Row) Values() []value.Value {
	if r.layout == nil {
		return nil
	}
	all := make([]value.Value, len(r.def.Columns))
	values := r.reader()
	for i, target := range r.layout.mappingTo(r.def).targets {
		if target < 0 {
			values.skip(i, i+1)
			continue
		}
		all[target] = values.nextAs(i, r.def.Columns[target].Type)
	}
	return all
}

// load appends the row to the vectors of a batch's table. It decodes only the columns that have one.
func (r Row) load(m *mapping, vectors []*value.Vector) {
	values, next := r.reader(), 0
	for i, target := range m.targets {
		if target >= 0 && vectors[target] != nil {
			values.skip(next, i)
			vectors[target].Append(values.nextAs(i, m.def.Columns[target].Type))
			next = i + 1
		}
	}
	for _, target := range m.absent {
		if vectors[target] != nil {
			vectors[target].Append(value.Null)
		}
	}
}
