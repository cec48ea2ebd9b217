package stateful

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/spillfile"
)

// A view that a pull query reads may have maxViewBytes in memory. If it may spill, it does so at viewBytesToSpill at the latest.
const (
	maxViewBytes     = 512 << 20
	viewBytesToSpill = 128 << 20
)

// View rebuilds the current rows of a view from its published results, so that Pull can query them.
// The results may come in any order, and more than once. The zero value is an empty view that never spills.
type View struct {
	rows  map[string]viewRow
	bytes int

	opts Options
	// file has the rows that have spilled, or is nil. latestOnDisk is the highest number of a change in it.
	file         *spillfile.File
	latestOnDisk int64
}

// NewView returns an empty view, which spills to disk if it grows large and the options allow that. It must be closed.
func NewView(opts Options) *View { return &View{opts: opts} }

// Close frees the view's file.
func (v *View) Close() {
	if v.file != nil {
		v.file.Close()
	}
	*v = View{}
}

// viewRow is the latest change to one key.
type viewRow struct {
	number int64  // the Number of the engine.Change
	json   string // empty for a delete
}

// Add applies one result. It fails if the view has grown too large.
func (v *View) Add(key string, change engine.Change, row []byte) error {
	switch change.Op {
	case "":
		key = string(binary.BigEndian.AppendUint64(nil, uint64(change.Number))) // the view has no key, so every result is a row of its own
	case engine.Delete:
		row = nil
	}
	if v.rows == nil {
		v.rows = map[string]viewRow{}
	}
	old, known := v.rows[key]
	if !known {
		v.bytes += entryBytes + len(key)
	}
	if change.Number > old.number {
		v.rows[key] = viewRow{number: change.Number, json: string(row)}
		v.bytes += len(row) - len(old.json)
	}
	if v.opts.DiskBytes > 0 && v.bytes > min(v.opts.StateBytes, viewBytesToSpill) {
		return v.spill()
	}
	if v.bytes > maxViewBytes {
		return fmt.Errorf("the view is over the limit of %d MiB for a query: give it a retention, or read its topic", maxViewBytes>>20)
	}
	return nil
}

// Bytes estimates the memory of the view.
func (v *View) Bytes() int { return v.bytes }

// sortedRows returns the rows that are in memory, in the order in which they last changed.
func (v *View) sortedRows() []viewRow {
	return slices.SortedFunc(maps.Values(v.rows), func(a, b viewRow) int { return cmp.Compare(a.number, b.number) })
}

// moveTo moves the current rows to a table as the rows of one alert, in the order in which they last changed.
func (v *View) moveTo(t *batch.Table, columns []catalog.Column) {
	rows := v.sortedRows()
	*v = View{}
	count := 0
	for i, r := range rows {
		rows[i] = viewRow{} // so that its text can be freed
		if r.json == "" {
			continue
		}
		values := parseObject(r.json, columns)
		for i, vector := range t.Columns {
			if vector != nil {
				vector.Append(values[i])
			}
		}
		count++
	}
	t.EndAlert(count)
}
