package catalog

// Ref is a column of a stream, by position.
type Ref struct {
	Table, Column int
}

// RowsOnly, as a Ref's Column, stands for a table's rows and none of their values, as count(*) needs.
const RowsOnly = -1

// Needs is the set of columns that some queries read. Nothing else is decoded or kept.
type Needs map[Ref]bool

// Add notes that a column is read, and so its table's rows are too.
func (n Needs) Add(table, column int) {
	n[Ref{table, column}] = true
	n[Ref{table, RowsOnly}] = true
}
