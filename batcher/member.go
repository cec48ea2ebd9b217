package batcher

import (
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/format/decode"
)

// memberSlots has the members of a declared stream that queries need. See catalog.Member.
type memberSlots []columnSlot

func wantMembers(shape *decode.Shape, table *catalog.Table, needs catalog.Needs) (slots memberSlots) {
	for i := range table.Members() {
		if column := len(table.Columns) + i; needs[catalog.Ref{Column: column}] {
			slots = append(slots, columnSlot{column, wantMember(shape, table, column)})
		}
	}
	return slots
}

// wantMember has the decoder keep the member that has a column's index.
func wantMember(shape *decode.Shape, table *catalog.Table, column int) decode.Slot {
	m := table.Members()[column-len(table.Columns)]
	return shape.WantMember(table.Columns[m.Column].Name, m.Path, m.Type)
}

// load copies the members from a record to the table's last row.
func (slots memberSlots) load(r *decode.Record, table *batch.Table) {
	for _, m := range slots {
		if v := r.Top()[m.slot.Index]; !v.IsNull() {
			table.SetMember(m.column, v)
		}
	}
}
