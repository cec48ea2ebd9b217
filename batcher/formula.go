package batcher

import (
	"fmt"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/format/decode"
)

// bindFormula finds the slots that the stream's formula reads and writes. slots has those of the columns that the completer deals with.
func (c *completer) bindFormula(stream *catalog.Stream, shape *decode.Shape, slots []decode.Slot) {
	for _, i := range c.formula.Reads {
		c.inputs = append(c.inputs, slots[i])
	}
	for _, i := range c.formula.Writes {
		c.outputs = append(c.outputs, slots[i])
	}
	if c.formula.Time != nil {
		c.eventTime, c.timeCount = &boundColumn{Column: c.formula.Time, slot: shape.Spare()}, stream.Time.Count
		c.outputs = append(c.outputs, c.eventTime.slot)
	}
	table := stream.Tables[0]
	c.shortcuts = c.formula.Shortcuts(func(i int) int {
		switch {
		case i >= len(table.Columns):
			return wantMember(shape, table, i).Index
		case table.Columns[i].Carried():
			return shape.Want("", table.Columns[i].Name, table.Columns[i].Type).Index
		}
		return slots[i].Index
	})
}

// applyFormula fills in a record's computed columns.
func (c *completer) applyFormula(alert *batch.Alert, r *decode.Record) (err error) {
	if c.formula == nil || c.applyShortcuts(r.Top()) {
		return nil
	}
	c.in = c.appendInputs(c.in[:0], r)
	c.out, err = c.formula.Compute(alert.Clock, c.in, c.out[:0])
	return c.setOutputs(r, c.out, err)
}

// applyShortcuts reports whether it could compute all the formula's values without SQLite.
func (c *completer) applyShortcuts(row []value.Value) bool {
	for i, shortcut := range c.shortcuts {
		v, ok := shortcut(row)
		if !ok {
			return false
		}
		row[c.outputs[i].Index] = v
	}
	return c.shortcuts != nil
}

// appendInputs appends the values that the formula reads.
func (c *completer) appendInputs(dst []value.Value, r *decode.Record) []value.Value {
	for _, slot := range c.inputs {
		dst = append(dst, r.Value(slot, 0))
	}
	return dst
}

// setOutputs puts the formula's values in the record, or explains its failure.
func (c *completer) setOutputs(r *decode.Record, out []value.Value, failure error) error {
	if failure != nil {
		return fmt.Errorf("a computed column: %w", failure)
	}
	for i, slot := range c.outputs {
		r.Set(slot, out[i])
	}
	return nil
}
