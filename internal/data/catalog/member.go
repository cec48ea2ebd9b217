package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
)

// Member is a plain field of a declared stream's ROW column, such as bid.price.
//
// A ROW is held as JSON text, which a query would have to parse again for each field that it reads. So the JSON reader
// also keeps the members that queries need, as it passes them. They are hidden columns, whose indexes follow those of
// the table's own. A member is only a short cut: where it is NULL, the query reads the field from the text after all.
type Member struct {
	// Column is the index of the ROW column, and Path has the names that lead from there to the field.
	Column int
	Path   []string
	Type   value.Type
}

const (
	// maxMembers bounds a table's members. Further fields are always read from the text.
	maxMembers = 256
	// maxSQLiteColumns is the most columns that a table can have in SQLite.
	maxSQLiteColumns = 2000
	memberPrefix     = "#member"
)

// Members returns the table's members, in the order of their indexes.
func (t *Table) Members() (members []Member) {
	if !t.Main || t.From == nil {
		return nil
	}
	for i := range t.Columns {
		c := &t.Columns[i]
		if len(c.Name) > len(memberPrefix) && strings.EqualFold(c.Name[:len(memberPrefix)], memberPrefix) {
			return nil // its name might be that of a member
		}
		if c.Fields != nil && c.Carried() && !c.InKey && c.From == nil && c.Feature == nil {
			members = appendMembers(members, i, nil, c.Fields)
		}
	}
	return members[:min(len(members), maxMembers, max(maxSQLiteColumns-len(t.Columns), 0))]
}

func appendMembers(members []Member, column int, parent []string, fields []Column) []Member {
	for i := range fields {
		f := &fields[i]
		path := append(slices.Clip(parent), f.Name)
		switch {
		case len(members) >= maxMembers:
			return members
		case slices.ContainsFunc(fields[:i], func(earlier Column) bool { return strings.EqualFold(earlier.Name, f.Name) }):
			// Names match in any letter case, so the earlier field hides this one.
		case f.Fields != nil:
			members = appendMembers(members, column, path, f.Fields)
		case f.Type != value.JSON && f.Type != value.Bytes && f.Type != value.Any:
			members = append(members, Member{Column: column, Path: path, Type: f.Type})
		}
	}
	return members
}

// MemberName returns the name under which SQLite knows the member that has a column's index.
func MemberName(column int) string { return memberPrefix + strconv.Itoa(column) }

// MemberNamed is the inverse of [MemberName]. It reports false for any other name.
func MemberNamed(name string) (column int, ok bool) {
	digits, isMember := strings.CutPrefix(name, memberPrefix)
	column, err := strconv.Atoi(digits)
	return column, isMember && err == nil
}

// ColumnOf returns the column that a Ref refers to. It returns nil for a table's rows, and for a [Member].
func (s *Stream) ColumnOf(ref Ref) *Column {
	columns := s.Tables[ref.Table].Columns
	if ref.Column == RowsOnly || ref.Column >= len(columns) {
		return nil
	}
	return &columns[ref.Column]
}
