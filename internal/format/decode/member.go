package decode

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
)

// maxRowWithMembers is the length of a ROW's text up to which its members are kept. SQLite refuses a text of twice that length,
// and a member must not hide that error.
const maxRowWithMembers = 512 << 10

// member is a field within a ROW. If it is a ROW itself, it has members and no slot.
type member struct {
	name string
	field
}

// WantMember wants a field of the message that holds a ROW, and returns a further slot for the value at a path within that ROW.
//
// The slot has what the SQL function that reads such a field would give, or else NULL. It is NULL if that function would fail,
// and in any format but JSON. See catalog.Member.
func (s *Shape) WantMember(row string, path []string, typ value.Type) Slot {
	s.Want("", row, value.JSON)
	f := s.field("", row, value.JSON)
	for _, name := range path {
		i := slices.IndexFunc(f.members, func(m *member) bool { return m.name == name })
		if i < 0 {
			i = len(f.members)
			f.members = append(f.members, &member{name: name, field: field{typ: value.JSON, slot: -1}})
		}
		f = &f.members[i].field
	}
	if f.slot < 0 {
		f.typ, f.slot = typ, s.Spare().Index
	}
	return Slot{Section: s.root.section, Index: f.slot}
}

// clearMembers sets the slots of all the field's members to NULL.
func (f *field) clearMembers(row []value.Value) {
	for _, m := range f.members {
		if m.slot >= 0 {
			row[m.slot] = value.Null
		}
		m.clearMembers(row)
	}
}

// Top returns the row of the message itself, by the Index of its slots.
func (r *Record) Top() []value.Value { return r.sections[0].values }
