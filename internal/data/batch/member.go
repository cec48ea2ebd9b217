package batch

import "github.com/skysieve/skysieve/internal/data/value"

// Member returns a row's value in the catalog.Member that has a column's index. It is NULL unless the decoder has set it.
func (t *Table) Member(row, column int) value.Value {
	if i := column - len(t.Columns); i < len(t.members) && row < len(t.members[i]) {
		return t.members[i][row]
	}
	return value.Null
}

// SetMember sets a member in the last row of the table.
func (t *Table) SetMember(column int, v value.Value) {
	i := column - len(t.Columns)
	for len(t.members) <= i {
		t.members = append(t.members, nil)
	}
	values := &t.members[i]
	for len(*values) < t.rowCount-1 {
		*values = append(*values, value.Null)
	}
	*values = append(*values, v)
}

func (t *Table) resetMembers() {
	for i, values := range t.members {
		clear(values)
		t.members[i] = values[:0]
	}
}
