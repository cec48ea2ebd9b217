package connector

import (
	"math"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// ResultReader makes a table's rows from the values that an INSERT INTO selects. It gives the rows and the errors that
// [Table.ParseRow] gives for the JSON of those values, so a table gets the same from the command run as from a server.
type ResultReader struct {
	table   *Table
	columns []resultColumn
}

// resultColumn is a selected column. index is that of its column in the table, or -1.
type resultColumn struct {
	index    int
	from, to value.Type
}

// NewResultReader returns a reader for results that have some columns.
func (t *Table) NewResultReader(selected []catalog.Column) *ResultReader {
	r := &ResultReader{table: t}
	for _, c := range selected {
		column := resultColumn{index: t.Column(c.Name), from: c.Type}
		if column.index >= 0 {
			column.to = t.Columns[column.index].Type
		}
		r.columns = append(r.columns, column)
	}
	return r
}

// Read fills a row, which must be all NULL, from a result's values. An error means that the table can never take the row.
func (r *ResultReader) Read(row Row, values []value.Value) error {
	for i, v := range values {
		c := &r.columns[i]
		switch {
		case c.index < 0:
		case c.survivesJSON(v):
			row[c.index] = v
		default:
			row[c.index] = fromJSON(gjson.ParseBytes(value.AppendJSON(nil, v, c.from)), c.to)
		}
	}
	return r.table.Fit(row)
}

// survivesJSON reports whether writing a value as JSON and reading it again would make no difference to the table.
func (c *resultColumn) survivesJSON(v value.Value) bool {
	switch v.Kind() {
	case value.KindNull:
		return true
	case value.KindInt:
		return c.from != value.Boolean && (c.to == value.Integer || c.to == value.Decimal || c.to == value.Double)
	case value.KindReal:
		return c.from != value.Float && (c.to == value.Decimal || c.to == value.Double) && !math.IsInf(v.Real(), 0)
	case value.KindText:
		isString := c.from != value.JSON && c.from != value.Decimal
		return isString && c.to != value.JSON && c.to != value.Bytes && utf8.ValidString(v.Text())
	}
	return false
}
