package decode

import (
	"errors"
	"fmt"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
)

// Shape says which fields of a message are of interest. Names match in any letter case.
//
// A section is a position in the message that holds records: the message itself, a nested record or an array of records.
// Decoding gives each section a row for each of its records, and each row has a slot for each wanted field.
type Shape struct {
	root     *pathNode
	sections []*pathNode
}

// pathNode is a position in the tree of a message's nested records. It is a section, or lies on the path to a declared field.
type pathNode struct {
	// section is its number as a section, or -1 if it is not one.
	section int
	// width is the number of slots in each of its rows.
	width int
	// fields and children are by name, in lower case.
	fields   map[string]*field
	children map[string]*pathNode
}

// field is a field that was declared with Want, Expect or Refuse.
type field struct {
	typ     value.Type
	slot    int       // its index in a row, or -1 if the value is not kept
	lenient bool      // if set, a value of another type becomes NULL
	refusal string    // if set, any value makes the record unreadable, for this reason
	members []*member // the wanted fields of a ROW
}

// convert converts a value to the field's type. name is the field's name as the message spells it.
func (f *field) convert(name string, v value.Value) (value.Value, error) {
	if f.refusal != "" {
		return value.Null, errors.New(f.refusal)
	}
	v, err := f.typ.Convert(v)
	if err != nil && !f.lenient {
		return v, fmt.Errorf("field %s: %w", name, err)
	}
	return v, nil
}

// Slot is where a Record holds a field.
type Slot struct {
	Section, Index int
}

// NewShape returns a shape that wants nothing.
func NewShape() *Shape {
	s := &Shape{root: newPathNode()}
	s.Section("")
	return s
}

func newPathNode() *pathNode {
	return &pathNode{section: -1, fields: map[string]*field{}, children: map[string]*pathNode{}}
}

// Section makes a section of the records at a dotted path, and returns its number.
func (s *Shape) Section(path string) int {
	p := s.pathNode(path)
	if p.section < 0 {
		p.section = len(s.sections)
		s.sections = append(s.sections, p)
	}
	return p.section
}

// Expect declares a field's type. A record with a value of another type is unreadable whether
// or not the field is wanted, so that one query's results never depend on what another reads.
// If the field is lenient, such a value is NULL instead.
func (s *Shape) Expect(path, name string, typ value.Type, lenient bool) {
	s.field(path, name, typ).lenient = lenient
}

// Want declares a field of the records at a dotted path, and returns the slot that will hold its value.
func (s *Shape) Want(path, name string, typ value.Type) Slot {
	section := s.Section(path)
	p := s.sections[section]
	f := s.field(path, name, typ)
	if f.slot < 0 {
		f.slot = p.width
		p.width++
	}
	return Slot{Section: section, Index: f.slot}
}

// Spare returns a new slot in the row of the message itself. No field fills it, so the caller can use it with [Record.Set].
func (s *Shape) Spare() Slot {
	s.root.width++
	return Slot{Section: s.root.section, Index: s.root.width - 1}
}

// Refuse makes a record that has the field unreadable, for the given reason.
func (s *Shape) Refuse(path, name, reason string) { s.field(path, name, value.Any).refusal = reason }

// field returns a field, and declares it with the given type if it is new.
func (s *Shape) field(path, name string, typ value.Type) *field {
	p := s.pathNode(path)
	name = strings.ToLower(name)
	if p.fields[name] == nil {
		p.fields[name] = &field{typ: typ, slot: -1}
	}
	return p.fields[name]
}

// pathNode returns the node at a dotted path, and creates it if need be. The empty path is the message itself.
func (s *Shape) pathNode(path string) *pathNode {
	p := s.root
	for name := range strings.FieldsFuncSeq(strings.ToLower(path), func(r rune) bool { return r == '.' }) {
		if p.children[name] == nil {
			p.children[name] = newPathNode()
		}
		p = p.children[name]
	}
	return p
}
