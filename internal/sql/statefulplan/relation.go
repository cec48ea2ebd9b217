package statefulplan

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// relation is a set of rows from which a SELECT can be built. It is either a stream's own tables, or the output of a node.
type relation struct {
	node *dataflow.Node
	// stream is set for a stream's own tables. node is then a source operator that has no query yet.
	stream *catalog.Stream
	// tables divide up the values of a row. There are several after a join.
	tables []table
	// from has the items of FROM that SQLite joins: all of them if stream is set, and otherwise any that follow the node's row.
	from []*tree.Table
	// beside describes those items of from that are not among tables, such as json_each or a subquery over a light curve.
	beside []table
	// where has the conditions of the views that have been merged into from.
	where []*tree.Expr
	// keyed and updating mean the same as Keyed and Updating in a dataflow.Sink.
	keyed, updating bool
}

// table is a run of columns. rows is nil unless expressions can read them.
type table struct {
	rows    *tree.Relation
	columns []column
}

type column struct {
	name string
	typ  catalog.Type
	time *timing // nil unless it can serve as the rows' time
	// read is the expression by which the query reads the column, or nil.
	read *tree.Expr
	// value, if it is set, computes the column from the relation's from.
	value *tree.Expr
}

// item is one value to select.
type item struct {
	expr *tree.Expr
	name string
	time *timing
	// spelling tells apart values that are equal but were typed differently. See layout.go.
	spelling string
}

func columnsOf(declared []catalog.Column) []column {
	columns := make([]column, len(declared))
	for i := range declared {
		columns[i] = column{name: declared[i].Name, typ: declared[i].FullType()}
	}
	return columns
}

// declared is the inverse of columnsOf.
func declared(columns []column) []catalog.Column {
	all := make([]catalog.Column, len(columns))
	for i, c := range columns {
		all[i] = c.typ.Column(c.name)
	}
	return all
}

// tableOf returns a table of some columns, which are read as the columns of rows, in order.
func tableOf(rows *tree.Relation, columns []column) table {
	columns = slices.Clone(columns)
	for i := range min(len(columns), len(rows.Columns)) {
		columns[i].read = rows.Read(i)
	}
	return table{rows, columns}
}

// named returns a copy of the relation that has all its columns in one table, which expressions read as rows.
func (r *relation) named(rows *tree.Relation) *relation {
	columns := r.columns()
	if r.stream != nil {
		for i, c := range columns {
			columns[i].value = cmp.Or(c.value, c.read)
		}
	}
	renamed := *r
	renamed.tables = []table{tableOf(rows, columns)}
	renamed.beside = nil
	return &renamed
}

// readable is named for rows that the query itself has no name for.
func (r *relation) readable() (*relation, *tree.Relation) {
	rows := &tree.Relation{Columns: declared(r.columns())}
	return r.named(rows), rows
}

// columns returns a copy of the columns of all the tables.
func (r *relation) columns() (all []column) {
	for _, t := range r.tables {
		all = append(all, t.columns...)
	}
	return all
}

// has reports whether the rows of a table of the query are part of the relation.
func (r *relation) has(rows *tree.Relation) bool {
	return slices.ContainsFunc(slices.Concat(r.tables, r.beside), func(t table) bool { return t.rows == rows })
}

// find returns the column that an expression reads, or nil.
func (r *relation) find(e *tree.Expr) *column {
	found, _ := findIn(r.tables, e)
	if found == nil {
		found, _ = findIn(r.beside, e)
	}
	return found
}

// findIn returns the column of some tables that an expression reads, and its index among all their columns.
func findIn(tables []table, e *tree.Expr) (_ *column, index int) {
	for _, t := range tables {
		for i := range t.columns {
			if read := t.columns[i].read; read != nil && tree.Equal(read, e) {
				return &t.columns[i], index + i
			}
		}
		index += len(t.columns)
	}
	return nil, 0
}

// item returns an expression over the relation as an item with no name.
func (r *relation) item(e *tree.Expr) item {
	return item{expr: e, time: r.timing(e), spelling: spelling(e)}
}

// withType returns a copy of an expression that has another type. Its values stay as they are.
func withType(e *tree.Expr, typ catalog.Type) *tree.Expr {
	typed := *e
	typed.Type = typ
	return &typed
}

func isNotNull(e *tree.Expr) *tree.Expr {
	return tree.NewOperator(tree.OpNot, tree.NewOperator(tree.OpIs, e, tree.Constant(value.Null)))
}

// allColumns returns the select list of SELECT *.
func allColumns(rows *tree.Relation) (items []tree.Item) {
	for i, c := range rows.Columns {
		items = append(items, tree.Item{Expr: rows.Read(i), Name: tree.Named(c.Name)})
	}
	return items
}

// upTo returns the first n indexes.
func upTo(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}
