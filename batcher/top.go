package batcher

import (
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/format/decode"
)

// topLoader takes the place of the loader for a declared stream's own table. The one row of that table is the record itself,
// so there are no rows to select. It also loads the table's members: see catalog.Member.
type topLoader struct {
	out              *batch.Table
	columns, members []columnSlot // those that are needed
}

// newTopLoader must be called after newCompleter. It returns nil if some column of the table is not simply a slot of the record.
func newTopLoader(shape *decode.Shape, main *loader, needs catalog.Needs) *topLoader {
	if len(main.def.From) != 1 || main.def.From[0] != (catalog.Source{}) {
		return nil
	}
	l := &topLoader{out: main.out}
	for _, i := range main.needed {
		slots := main.sources[0].columns[i]
		if len(slots) != 1 || slots[0].Section != 0 {
			return nil
		}
		l.columns = append(l.columns, columnSlot{i, slots[0]})
	}
	for i := range main.def.Members() {
		if column := len(main.def.Columns) + i; needs[catalog.Ref{Column: column}] {
			l.members = append(l.members, columnSlot{column, wantMember(shape, main.def, column)})
		}
	}
	return l
}

// wantMember has the decoder keep the member that has a column's index.
func wantMember(shape *decode.Shape, table *catalog.Table, column int) decode.Slot {
	m := table.Members()[column-len(table.Columns)]
	return shape.WantMember(table.Columns[m.Column].Name, m.Path, m.Type)
}

// load appends a record's row to the table.
func (l *topLoader) load(r *decode.Record) {
	row := r.Top()
	for _, c := range l.columns {
		l.out.Columns[c.column].Append(row[c.slot.Index])
	}
	l.out.EndAlert(1)
	l.out.Filled = true
	for _, m := range l.members {
		if v := row[m.slot.Index]; !v.IsNull() {
			l.out.SetMember(m.column, v)
		}
	}
}
