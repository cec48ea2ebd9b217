package stateful

import (
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// maxDirectBytes is the size of a row, or of its result, beyond which SQLite is asked. It is well below SQLite's limits on both.
const maxDirectBytes = 256 << 10

// directQuery answers, without SQLite, a query that only picks and compares the columns of a row, or formats a time. Most queries between
// two operators are such, and a trip through SQLite would cost more than the operators do.
//
// It handles only the cases in which SQLite converts nothing. For any other row it says that it is unsure, and SQLite decides.
type directQuery struct {
	types []value.Type
	// where is nil if the query selects every row.
	where expression
	items []directItem

	row splitRow
	// buffer is where a result is built, and last is the latest result.
	buffer []byte
	last   string
}

// directItem is an expression of the select list or, if that is nil, the run of columns from first to just before end.
type directItem struct {
	expression expression
	first, end int
}

// splitRow is an encoded row, as an expression sees it.
type splitRow struct {
	data string
	time int64
	// starts has the offset of each column in data, and then the length of data.
	starts []int
	// unsure is set by an expression that cannot tell what SQLite would give.
	unsure bool
}

func (r *splitRow) columns(first, end int) string { return r.data[r.starts[first]:r.starts[end]] }

// newDirectQuery returns nil for a query that needs SQLite.
func newDirectQuery(p *filterplan.Query) *directQuery {
	if !p.Flat || !p.Raw || p.Tree == nil || len(p.Stream.Tables) != 1 {
		return nil
	}
	s := p.Tree.Arms[0]
	if len(s.From) != 1 || s.From[0].Stored() != p.Stream.Tables[0] || s.Having != nil {
		return nil
	}
	q := &directQuery{}
	for _, column := range p.Stream.Tables[0].Columns {
		q.types = append(q.types, column.Type)
	}
	q.row.starts = make([]int, len(q.types)+1)
	if s.Where != nil {
		q.where = compileExpression(s.Where, p.Stream)
		if q.where == nil {
			return nil
		}
	}
	for _, item := range s.Items {
		if !q.addItem(item.Expr, p.Stream) {
			return nil
		}
	}
	return q
}

// addItem adds an expression to the select list, and reports whether it could.
func (q *directQuery) addItem(e *tree.Expr, stream *catalog.Stream) bool {
	if e.Kind != tree.Column {
		compiled := compileExpression(e, stream)
		q.items = append(q.items, directItem{expression: compiled})
		return compiled != nil
	}
	last := len(q.items) - 1
	if last >= 0 && q.items[last].expression == nil && q.items[last].end == e.Index {
		q.items[last].end++
	} else {
		q.items = append(q.items, directItem{first: e.Index, end: e.Index + 1})
	}
	return true
}

// answer returns the result for a row, which is empty if the query does not select it. It means nothing unless isSure.
func (q *directQuery) answer(in *row) (result string, isSure bool) {
	r, data := &q.row, in.data
	r.data, r.time, r.unsure = data, in.time, false
	if len(data) > maxDirectBytes || !r.split(q.types) {
		return "", false
	}
	if q.where != nil && r.truthOf(q.where(r)) != isTrue {
		return "", !r.unsure
	}
	if item := &q.items[0]; len(q.items) == 1 && item.expression == nil {
		// State may keep the result, and with it the row that it is a part of. So it must be nearly all of the row.
		if run := r.columns(item.first, item.end); len(run) >= len(data)-len(data)/8 {
			return run, !r.unsure
		}
	}
	buffer := q.buffer[:0]
	for i := range q.items {
		if item := &q.items[i]; item.expression != nil {
			buffer = value.Encode(buffer, item.expression(r))
		} else {
			buffer = append(buffer, r.columns(item.first, item.end)...)
		}
		if len(buffer) > maxDirectBytes {
			return "", false
		}
	}
	q.buffer = buffer
	if string(buffer) != q.last { // a join's condition selects the same for every row
		q.last = string(buffer)
	}
	return q.last, !r.unsure
}

// split finds the columns of the row. It reports false if a value is not of its column's type, and so would be converted.
func (r *splitRow) split(types []value.Type) bool {
	data, at := r.data, 0
	for i, typ := range types {
		if at >= len(data) || !holds(typ, value.Kind(data[at])) {
			return false
		}
		at += encodedSize(data[at:])
		r.starts[i+1] = at
	}
	return at == len(data)
}

// holds reports whether a batch's column of some type keeps a kind of value as it is.
func holds(typ value.Type, kind value.Kind) bool {
	switch typ {
	case value.Any, value.Decimal:
		return true
	case value.Integer, value.Boolean:
		return kind == value.KindInt || kind == value.KindNull
	case value.Float, value.Double:
		return kind == value.KindReal || kind == value.KindNull
	case value.Bytes:
		return kind == value.KindBlob || kind == value.KindNull
	default:
		return kind == value.KindText || kind == value.KindNull
	}
}
