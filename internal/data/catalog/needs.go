package catalog

import (
	"fmt"
	"strings"
)

// Ref refers to a column of a stream, by the index of its table and its own index in that table.
// An index past the table's columns is that of a [Member]. See [Stream.ColumnOf].
type Ref struct {
	Table, Column int
}

// RowsOnly, as the Column of a Ref, refers to a table's rows but to none of their values. That is all that count(*) needs.
const RowsOnly = -1

// Ref returns the column named "table.column". It is meant for names in the program's own code, and panics if there is none.
func (s *Stream) Ref(name string) Ref {
	tableName, columnName, _ := strings.Cut(name, ".")
	table := s.Table(tableName)
	if table >= 0 {
		column := s.Tables[table].Column(columnName)
		if column >= 0 {
			return Ref{Table: table, Column: column}
		}
	}
	panic(fmt.Sprintf("the stream %s has no column %s", s.Name, name))
}

// Needs is the set of columns that some queries read. No other column is decoded, computed or kept.
type Needs map[Ref]bool

// Add adds a column, together with all that it depends on: its table's rows, and the columns from which either is computed.
func (n Needs) Add(s *Stream, ref Ref) {
	if n[ref] {
		return
	}
	n[ref] = true
	for _, input := range s.inputsOf(ref) {
		n.Add(s, input)
	}
}

// inputsOf returns what a column, or a table's rows, depend on directly.
func (s *Stream) inputsOf(ref Ref) (inputs []Ref) {
	var names []string
	table := s.Tables[ref.Table]
	switch {
	case ref.Column != RowsOnly:
		inputs = append(inputs, Ref{Table: ref.Table, Column: RowsOnly})
		if c := s.ColumnOf(ref); c != nil && c.Feature != nil {
			names = c.Feature.Reads
		}
	case table.Lookup != nil:
		names = table.Lookup.Reads
	case table.Requires != "":
		names = []string{table.Requires}
	}
	for _, name := range names {
		inputs = append(inputs, s.Ref(name))
	}
	return inputs
}

// AddNamed is like Add, for columns named "table.column".
func (n Needs) AddNamed(s *Stream, names ...string) {
	for _, name := range names {
		n.Add(s, s.Ref(name))
	}
}

// Table reports whether the rows of a table are needed.
func (n Needs) Table(table int) bool { return n[Ref{Table: table, Column: RowsOnly}] }

// Uses returns the reference data, other than tables, from which the needed columns are computed. A name may be repeated.
func (n Needs) Uses(s *Stream) (names []string) {
	for ref := range n {
		if c := s.ColumnOf(ref); c != nil && c.Feature != nil && c.Feature.Uses != "" {
			names = append(names, c.Feature.Uses)
		}
	}
	return names
}
