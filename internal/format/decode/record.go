package decode

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
)

// Record holds the wanted fields of one decoded record. A field that the record lacks is NULL.
type Record struct {
	sections []sectionRows
}

// sectionRows holds count rows of width values each, one row after another.
// The spare capacity of values is all NULL, so a new row needs no clearing.
type sectionRows struct {
	count, width int
	values       []value.Value
}

func (s *Shape) newRecord() *Record {
	r := &Record{sections: make([]sectionRows, len(s.sections))}
	for i, p := range s.sections {
		r.sections[i].width = p.width
	}
	return r
}

// Rows returns how many records were found at a section.
func (r *Record) Rows(section int) int { return r.sections[section].count }

// Value returns a field's value in one row of its section.
func (r *Record) Value(slot Slot, row int) value.Value {
	s := &r.sections[slot.Section]
	return s.values[row*s.width+slot.Index]
}

// AppendTo appends a field's values in some rows of its section to a vector. There must be at least one row.
func (r *Record) AppendTo(v *value.Vector, slot Slot, rows []int32) {
	s := &r.sections[slot.Section]
	v.Gather(s.values[slot.Index:], s.width, rows)
}

// Set replaces a value in the first row of its section.
func (r *Record) Set(slot Slot, v value.Value) { r.sections[slot.Section].values[slot.Index] = v }

// reset removes all rows, and keeps their memory for the next record.
func (r *Record) reset() {
	for i := range r.sections {
		s := &r.sections[i]
		clear(s.values)
		s.count = 0
		s.values = s.values[:0]
	}
}

// addRow returns a new row of NULLs, or false if the section is full.
// The row stays valid while nested records are read, as they belong to other sections.
func (r *Record) addRow(section int) ([]value.Value, bool) {
	s := &r.sections[section]
	if s.count == MaxRows {
		return nil, false
	}
	s.count++
	start := len(s.values)
	if cap(s.values)-start < s.width {
		s.values = slices.Grow(s.values, s.width)
	}
	s.values = s.values[:start+s.width]
	return s.values[start:], true
}
