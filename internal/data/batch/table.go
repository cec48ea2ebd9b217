package batch

import (
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Table holds one table's rows for all the alerts of a batch. The rows of each alert are next to each other.
// Rows that are looked up, and columns that are computed, are filled in for an alert when they are first read.
type Table struct {
	// Columns has a vector for each column that is needed, and nil for the others.
	Columns []*value.Vector
	// Filled is set if some message of the batch had records for the table, whether or not the table is needed.
	Filled bool

	def      *catalog.Table
	batch    *Batch
	vectors  []*value.Vector // those of Columns that are not nil
	members  [][]value.Value // by member, and then by row; each may end before the table does
	spans    []span          // by alert
	rowCount int

	// These are for a table that has a Lookup.
	resultsByUser map[string]*lookupResults
	lastUser      string // with lastResults, this spares a search of the map for each alert of one query
	lastResults   *lookupResults
	needed        []bool               // by column
	addRow        func(...value.Value) // appendRow, bound once so that passing it does not allocate

	// These are for a table that has computed columns.
	features  []*boundFeature // those that compute a needed column
	featureOf []*boundFeature // by column; nil unless the column is needed and computed
}

// span is the rows of one alert, from start to just before end.
type span struct {
	start, end int32
	known      bool // false until a look-up has succeeded
}

func newTable(b *Batch, def *catalog.Table, isNeeded func(column int) bool) *Table {
	t := &Table{
		Columns:       make([]*value.Vector, len(def.Columns)),
		def:           def,
		needed:        make([]bool, len(def.Columns)),
		batch:         b,
		resultsByUser: map[string]*lookupResults{},
		featureOf:     make([]*boundFeature, len(def.Columns)),
	}
	t.addRow = t.appendRow
	for i, column := range def.Columns {
		if !isNeeded(i) {
			continue
		}
		t.needed[i] = true
		typ := column.Type
		if def.Loose {
			typ = value.Any
		}
		t.Columns[i] = value.NewVector(typ)
		t.vectors = append(t.vectors, t.Columns[i])
		if column.Feature != nil {
			t.featureOf[i] = t.bindFeature(column.Feature)
		}
	}
	return t
}

func (t *Table) reset() {
	t.Filled = false
	t.spans = t.spans[:0]
	t.rowCount = 0
	t.lastResults = nil
	clear(t.resultsByUser)
	t.resetMembers()
	for _, v := range t.vectors {
		v.Reset()
	}
	for _, f := range t.features {
		f.done = f.done[:0]
	}
}

// EndAlert completes the next alert, for which the caller has appended n values to each of the vectors in Columns.
// The caller appends NULLs to a computed column.
func (t *Table) EndAlert(n int) {
	t.spans = append(t.spans, span{start: int32(t.rowCount), end: int32(t.rowCount + n), known: true})
	t.countRows(n)
}

// EndSingleRows completes the next n alerts, each of which has one row. Otherwise it is like EndAlert.
func (t *Table) EndSingleRows(n int) {
	for row := t.rowCount; row < t.rowCount+n; row++ {
		t.spans = append(t.spans, span{start: int32(row), end: int32(row + 1), known: true})
	}
	t.countRows(n)
}

// ByAlert returns a needed column's vector if that has the value of each alert at the alert's own index. Otherwise it returns nil.
func (t *Table) ByAlert(column int) *value.Vector {
	hasRowForEach := t.def.Single && t.def.Lookup == nil && t.rowCount == len(t.spans)
	if !hasRowForEach || t.featureOf[column] != nil {
		return nil
	}
	return t.Columns[column]
}

// countRows notes that n values have been appended to each vector.
func (t *Table) countRows(n int) {
	t.rowCount += n
	for _, f := range t.features {
		f.done = append(f.done, make([]bool, n)...)
	}
}

// Rows returns the rows that a user sees for an alert, which are those from start to just before end.
func (t *Table) Rows(alert int, user string) (start, end int) {
	if t.def.Lookup != nil {
		found := t.lookUp(t.resultsFor(user), alert)
		return int(found.start), int(found.end)
	}
	return int(t.spans[alert].start), int(t.spans[alert].end)
}

// Ready reports whether a needed column's vector already holds its value for a row. It does unless that has yet to be computed.
func (t *Table) Ready(row, column int) bool {
	f := t.featureOf[column]
	return f == nil || f.done[row]
}

// Value returns a needed column's value in one of an alert's rows, and computes it first if necessary.
func (t *Table) Value(alert, row, column int) value.Value {
	if !t.Ready(row, column) {
		t.compute(t.featureOf[column], alert, row)
	}
	return t.Columns[column].At(row)
}

// series returns a needed column's values in an alert's public rows.
func (t *Table) series(alert, column int) value.Series {
	start, end := t.Rows(alert, "")
	if t.featureOf[column] != nil {
		for row := start; row < end; row++ {
			t.Value(alert, row, column) // computes the value
		}
	}
	return t.Columns[column].Slice(start, end)
}
