package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/shortcut"
)

// directQuery answers a query that has shortcuts, straight from an encoded row. Most queries between two operators only pick
// and compare columns, and a trip through SQLite would cost more than the operators do.
type directQuery struct {
	*shortcut.Select
	// pieces are the items, with neighbouring columns taken together.
	pieces []piece

	// starts has the offset of each column in the current row, and then the end of the last. values has its Slots.
	starts []int
	values []value.Value
	// buffer is where a result is built, and last is the latest result.
	buffer []byte
	last   string
}

// piece is an item or, if that has no shortcut, the run of columns from the item's own to just before end.
type piece struct {
	shortcut.Item
	end int
}

// newDirectQuery returns nil for a query that needs SQLite.
func newDirectQuery(p *filterplan.Query) *directQuery {
	s := shortcut.NewSelect(p)
	if s == nil || !s.Table.Loose || len(p.Stream.Tables) != 1 { // any other table converts values to the types of its columns
		return nil
	}
	q := &directQuery{Select: s, starts: make([]int, len(s.Table.Columns)+1), values: make([]value.Value, len(s.Slots))}
	for _, item := range s.Items {
		last := len(q.pieces) - 1
		if item.Shortcut == nil && last >= 0 && q.pieces[last].Shortcut == nil && q.pieces[last].end == item.Column {
			q.pieces[last].end++
		} else {
			q.pieces = append(q.pieces, piece{item, item.Column + 1})
		}
	}
	return q
}

// keeps reports whether the query selects a row as it is.
func (q *directQuery) keeps(r *row) bool {
	first := &q.pieces[0]
	selectsFirstColumns := q.Where == nil && len(q.pieces) == 1 && first.Shortcut == nil && first.Column == 0
	return selectsFirstColumns && len(r.data) <= shortcut.MaxText && q.load(r) && q.starts[first.end] == len(r.data)
}

// answer returns the result for a row, which is empty if the query does not select it. If it reports false, SQLite must decide.
func (q *directQuery) answer(r *row) (result string, ok bool) {
	if len(r.data) > shortcut.MaxText || !q.load(r) {
		return "", false
	}
	if isMet, ok := q.Test(q.values); !isMet || !ok {
		return "", ok
	}
	if p := &q.pieces[0]; len(q.pieces) == 1 && p.Shortcut == nil {
		// State may keep the result, and with it the row that it is a part of. So it must be nearly all of the row.
		if run := r.data[q.starts[p.Column]:q.starts[p.end]]; len(run) >= len(r.data)-len(r.data)/8 {
			return run, true
		}
	}
	buffer := q.buffer[:0]
	for i := range q.pieces {
		p := &q.pieces[i]
		if p.Shortcut == nil {
			buffer = append(buffer, r.data[q.starts[p.Column]:q.starts[p.end]]...)
		} else if v, ok := p.Shortcut(q.values); ok {
			buffer = value.Encode(buffer, v)
		} else {
			return "", false
		}
		if len(buffer) > shortcut.MaxText {
			return "", false
		}
	}
	q.buffer = buffer
	if string(buffer) != q.last { // a join's condition selects the same for every row
		q.last = string(buffer)
	}
	return q.last, true
}

// load finds the columns of a row, and decodes those that the shortcuts read. It reports whether the row has the table's columns.
// It may have more, such as the bounds of a window that the query does not name.
func (q *directQuery) load(r *row) bool {
	data, at := r.data, 0
	for i := 1; i < len(q.starts); i++ {
		if at >= len(data) {
			return false
		}
		at += encodedSize(data[at:])
		q.starts[i] = at
	}
	for slot, column := range q.Slots {
		switch {
		case column == shortcut.Rowtime:
			q.values[slot] = value.Int(r.time)
		case column < len(q.Table.Columns): // a member stays NULL, and its field is then read from the ROW
			q.values[slot] = decodeFirst(data[q.starts[column]:])
		}
	}
	return true
}
