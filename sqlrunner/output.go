package sqlrunner

import (
	"slices"

	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Columns returns the names and types of what the query selects.
func (q *Query) Columns() []catalog.Column { return slices.Clone(q.columns) }

func (q *Query) setColumns(columns []catalog.Column) {
	q.columns = columns
	separator := byte('{')
	for _, c := range columns {
		prefix := value.AppendJSONString([]byte{separator}, c.Name)
		q.jsonPrefixes = append(q.jsonPrefixes, append(prefix, ':'))
		separator = ','
	}
}

// appendRow appends the statement's current row as a JSON object or, for a raw query, as encoded values.
// It leaves out the remaining columns once the row is over maxRowBytes, since the caller will refuse it.
func (q *Query) appendRow(dst []byte) []byte {
	r := q.runner
	start := len(dst)
	for i := range q.columns {
		if len(dst)-start > maxRowBytes {
			break
		}
		v := r.readValue(sqlite.Xsqlite3_column_value(r.tls, q.stmt, int32(i)))
		if q.raw {
			dst = value.Encode(dst, v)
		} else {
			dst = append(dst, q.jsonPrefixes[i]...)
			dst = value.AppendJSON(dst, v, q.columns[i].Type)
		}
	}
	if q.raw {
		return dst
	}
	return append(dst, '}')
}
