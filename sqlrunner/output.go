package sqlrunner

import (
	"slices"

	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/function"
)

// output says how one column of a result is made.
type output struct {
	// jsonPrefix precedes the value in a row: {"name": for the first column, and ,"name": for the others.
	jsonPrefix []byte
	// direct is set if the value is read from the batch, and not from SQLite.
	direct *filterplan.Direct
}

// Columns returns the names and types of what the query selects.
func (q *Query) Columns() []catalog.Column { return slices.Clone(q.columns) }

func (q *Query) setOutputs(p *filterplan.Query) {
	q.columns = p.Outputs
	q.outputs = make([]output, len(p.Outputs))
	separator := byte('{')
	for i, c := range p.Outputs {
		q.outputs[i].jsonPrefix = append(value.AppendJSONString([]byte{separator}, c.Name), ':')
		separator = ','
	}
	for i, direct := range p.Direct {
		q.outputs[direct.Output].direct = &p.Direct[i]
		q.reads.Add(q.stream, direct.Column)
		if direct.Field != nil {
			q.reads.Add(q.stream, catalog.Ref{Table: direct.Column.Table, Column: direct.Field.Member})
		}
	}
}

// appendRow appends the statement's current row as a JSON object or, for a raw query, as encoded values.
func (q *Query) appendRow(dst []byte) (_ []byte, err error) {
	r := q.runner
	start := len(dst)
	for i := range q.outputs {
		var v value.Value
		if direct := q.outputs[i].direct; direct == nil {
			v = r.borrowValue(sqlite.Xsqlite3_column_value(r.tls, q.stmt, int32(i)))
		} else if v, err = r.readDirect(direct); err != nil {
			return dst, err
		}
		if q.raw {
			dst = value.Encode(dst, v)
		} else {
			dst = append(dst, q.outputs[i].jsonPrefix...)
			dst = value.AppendJSON(dst, v, q.columns[i].Type)
		}
		if len(dst)-start > maxRowBytes {
			return dst, tooLarge(v)
		}
	}
	if !q.raw {
		dst = append(dst, '}')
	}
	if len(dst)-start > maxRowBytes {
		return dst, errRowTooLarge
	}
	return dst, nil
}

// tooLarge returns the error for a row that a value has taken over its limit. SQLite has not checked the length of a direct output.
func tooLarge(v value.Value) error {
	if len(v.Text()) > maxValueBytes {
		return errValueTooLong
	}
	return errRowTooLarge
}

// readDirect returns a direct output of the current row. Its query has one table, so the leader is its only cursor.
func (r *Runner) readDirect(d *filterplan.Direct) (value.Value, error) {
	table := r.scan.batch.Tables[d.Column.Table]
	row := at[cursor](r.scan.leader).row
	if d.Field == nil {
		return table.Columns[d.Column.Column].At(row), nil
	}
	if v := table.Member(row, d.Field.Member); !v.IsNull() {
		return v, nil
	}
	whole := table.Columns[d.Column.Column].At(row)
	if len(whole.Text()) > maxValueBytes {
		return value.Null, errValueTooLong // as SQLite would say, had it read the ROW
	}
	r.args = append(r.args[:0], whole)
	r.args = append(r.args, d.Field.Path...)
	v, err := d.Field.Read.Call(r.args)
	if err != nil {
		return v, function.Blame(d.Field.Read, err)
	}
	return v, nil
}
