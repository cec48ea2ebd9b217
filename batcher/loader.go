package batcher

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/format/decode"
)

// loader copies one table's rows from decoded records into the batch. It does so in two steps, selectRows and load,
// so that the batcher can refuse a record before any table has been changed.
//
// A decoded record has a section for each place in the message that holds nested records, such as an array of detections.
// A slot is where one field's value is in each row of its section.
type loader struct {
	def      *catalog.Table
	out      *batch.Table
	sources  []*source     // none if the table is not needed
	sections []int         // those of all the table's sources, even if it is not needed
	needed   []int         // the indexes of the needed columns
	selected []selectedRow // the table's rows in the current record
	stretch  []int32       // reused for the numbers of some selected rows
}

// source is a catalog.Source, with its fields resolved to the decoder's slots.
type source struct {
	section       int
	firstOnly     bool
	with, without *decode.Slot

	// A column may have several slots, of which the first that is not NULL counts.
	columns [][]decode.Slot // by column
	order   []decode.Slot   // of the column by which the rows are sorted
}

// selectedRow is a row of a source's section that will become a row of the table.
type selectedRow struct {
	source  int32 // an index into the loader's sources
	row     int32
	sortKey float64
}

// newLoader declares a table's fields in the shape. The decoder then checks the types of all of them,
// and keeps the values of those that are needed.
func newLoader(shape *decode.Shape, def *catalog.Table, out *batch.Table, isNeeded bool) *loader {
	l := &loader{def: def, out: out}
	for i, vector := range out.Columns {
		if vector != nil {
			l.needed = append(l.needed, i)
		}
	}
	for _, from := range def.From {
		l.sections = append(l.sections, shape.Section(from.Path))
		for _, column := range def.Columns {
			for _, field := range fieldsOf(column) {
				path, name := resolveField(from, column, field)
				shape.Expect(path, name, column.Type, def.Lenient && path == from.Path)
			}
		}
		if isNeeded {
			l.sources = append(l.sources, l.newSource(shape, from))
		}
	}
	return l
}

// newSource has the decoder keep every field that the loader reads from one source.
func (l *loader) newSource(shape *decode.Shape, from catalog.Source) *source {
	slotsOf := func(column catalog.Column) []decode.Slot {
		var slots []decode.Slot
		for _, field := range fieldsOf(column) {
			path, name := resolveField(from, column, field)
			slots = append(slots, shape.Want(path, name, column.Type))
		}
		return slots
	}
	s := &source{section: shape.Section(from.Path), firstOnly: from.First, columns: make([][]decode.Slot, len(l.def.Columns))}
	for _, i := range l.needed {
		s.columns[i] = slotsOf(l.def.Columns[i])
	}
	if l.def.Order != "" {
		s.order = slotsOf(l.def.Columns[l.def.Column(l.def.Order)])
	}
	if from.With != "" {
		s.with = new(shape.Want(from.Path, from.With, value.Any))
	}
	if from.Without != "" {
		s.without = new(shape.Want(from.Path, from.Without, value.Any))
	}
	return s
}

// fieldsOf returns the fields of a message that may hold a column's value. A computed column has none.
func fieldsOf(column catalog.Column) []string {
	if column.From == nil && column.Feature == nil && column.Carried() {
		return []string{column.Name}
	}
	return column.From
}

// resolveField returns the path of the section that holds one of a column's fields, and the field's name there.
// A leading slash marks a path from the top of the message, but only in column.From: in a column's own name it is just a slash.
func resolveField(from catalog.Source, column catalog.Column, field string) (path, name string) {
	if absolute, ok := strings.CutPrefix(field, "/"); ok && column.From != nil {
		return splitPath(absolute)
	}
	return from.Path, field
}

// splitPath splits "a.b.c" into "a.b" and "c". The parent of a path without dots is "", the message itself.
func splitPath(path string) (parent, name string) {
	dot := strings.LastIndexByte(path, '.')
	if dot < 0 {
		return "", path
	}
	return path[:dot], path[dot+1:]
}

// selectRows finds the table's rows in a record, and puts them in order.
func (l *loader) selectRows(r *decode.Record) {
	selected := l.selected[:0]
	for i, s := range l.sources {
		for row := range r.Rows(s.section) {
			if s.with != nil && !isID(r.Value(*s.with, row)) {
				continue
			}
			if s.without != nil && isID(r.Value(*s.without, row)) {
				continue
			}
			selected = append(selected, selectedRow{source: int32(i), row: int32(row), sortKey: s.value(r, s.order, row).Real()})
			if s.firstOnly {
				break
			}
		}
	}
	if l.def.Order != "" && len(selected) > 1 {
		sortRows(selected)
	}
	if l.def.Single && len(selected) > 1 {
		selected = append(selected[:0], selected[len(selected)-1])
	}
	l.selected = selected
}

// sortRows is a stable sort of two or more rows. A packet's history is as a rule in order already, but may follow the latest point.
func sortRows(rows []selectedRow) {
	for i := 2; i < len(rows); i++ {
		if cmp.Less(rows[i].sortKey, rows[i-1].sortKey) {
			slices.SortStableFunc(rows, func(a, b selectedRow) int { return cmp.Compare(a.sortKey, b.sortKey) })
			return
		}
	}
	first := rows[0]
	earlier, _ := slices.BinarySearchFunc(rows[1:], first.sortKey, func(r selectedRow, key float64) int { return cmp.Compare(r.sortKey, key) })
	copy(rows, rows[1:1+earlier])
	rows[earlier] = first
}

// load appends the selected rows to the batch, in stretches that each come from one source.
func (l *loader) load(r *decode.Record) {
	for rest := l.selected; len(rest) > 0; {
		from := rest[0].source
		rows := l.stretch[:0]
		for _, s := range rest {
			if s.source != from {
				break
			}
			rows = append(rows, s.row)
		}
		l.appendRows(r, l.sources[from], rows)
		l.stretch = rows
		rest = rest[len(rows):]
	}
	l.out.EndAlert(len(l.selected))
	for _, section := range l.sections {
		l.out.Filled = l.out.Filled || r.Rows(section) > 0
	}
}

// appendRows appends some rows of one source to the needed columns.
func (l *loader) appendRows(r *decode.Record, s *source, rows []int32) {
	for _, i := range l.needed {
		vector, slots := l.out.Columns[i], s.columns[i]
		if len(rows) > 1 && len(slots) == 1 && slots[0].Section == s.section {
			r.AppendTo(vector, slots[0], rows)
			continue
		}
		for _, row := range rows {
			vector.Append(s.value(r, slots, int(row)))
		}
	}
}

// firstValue returns a needed column's value in the first selected row.
func (l *loader) firstValue(r *decode.Record, column int) value.Value {
	first := l.selected[0]
	s := l.sources[first.source]
	return s.value(r, s.columns[column], int(first.row))
}

// value returns the first value other than NULL that the slots hold in one of the source's rows.
// A slot of another section is read from that section's first row.
func (s *source) value(r *decode.Record, slots []decode.Slot, row int) value.Value {
	for _, slot := range slots {
		slotRow := row
		if slot.Section != s.section {
			if r.Rows(slot.Section) == 0 {
				continue
			}
			slotRow = 0
		}
		v := r.Value(slot, slotRow)
		if !v.IsNull() {
			return v
		}
	}
	return value.Null
}
