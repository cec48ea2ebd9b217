package sqlrunner

import (
	"fmt"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
)

// The virtual tables offer SQLite no index, so it joins them with nested loops, and the first cursor that it starts is that
// of the outermost loop. This cursor is the leader. Only the leader moves from one alert to the next, and the loops inside
// it see the rows of the leader's current alert. In this way one execution of a flat query passes over many alerts.
//
// A query that is more than such loops, because it sorts or aggregates for example, is executed once for each alert.
// Its leader then has no further alert to move to.

// cursor extends SQLite's sqlite3_vtab_cursor. It lives in C memory.
type cursor struct {
	sqlite.Tsqlite3_vtab_cursor
	userData uintptr // says which runner, and the index of which table in the scan's stream
	// row is the current row of the batch's table. The current alert's rows are those from first to just before end.
	first, row, end int
	// The first testCount of tests say which rows to skip.
	testCount int
	tests     [maxRowTests]rowTest
}

// cursorOpen reuses a closed cursor if there is one, since every execution opens its cursors anew.
func cursorOpen(_ *libc.TLS, table, out uintptr) int32 {
	r, number := fromUserData(at[virtualTable](table).userData)
	userData := r.userData(r.indexOfNumber(number))
	var address uintptr
	if len(r.freeCursors) > 0 {
		last := len(r.freeCursors) - 1
		address = r.freeCursors[last]
		r.freeCursors = r.freeCursors[:last]
	} else {
		address, _ = alloc[cursor](r)
	}
	*at[cursor](address) = cursor{userData: userData}
	*at[uintptr](out) = address
	return sqlite.SQLITE_OK
}

func cursorClose(_ *libc.TLS, address uintptr) int32 {
	r, _ := fromUserData(at[cursor](address).userData)
	r.freeCursors = append(r.freeCursors, address)
	return sqlite.SQLITE_OK
}

// cursorRewind starts a loop over the current alert's rows.
func cursorRewind(tls *libc.TLS, address uintptr, _ int32, plan uintptr, argCount int32, args uintptr) int32 {
	c := at[cursor](address)
	c.setRowTests(tls, plan, sliceAt[uintptr](args, argCount))
	r, table := fromUserData(c.userData)
	if r.scan.leader == 0 {
		r.scan.leader = address
	}
	if code := c.startAlert(r, table); code != sqlite.SQLITE_OK {
		return code
	}
	return c.advanceIfLeader(address)
}

func cursorNext(_ *libc.TLS, address uintptr) int32 {
	c := at[cursor](address)
	c.row++
	if c.testCount > 0 {
		r, table := fromUserData(c.userData)
		c.skipRows(r.scan.batch.Tables[table])
	}
	return c.advanceIfLeader(address)
}

// startAlert puts the cursor on the first row of the scan's current alert, and returns a result code.
// Finding the rows may take a look-up in reference data. If that panics, only this alert of this query fails.
func (c *cursor) startAlert(r *Runner, table int) (code int32) {
	s := &r.scan
	if s.stream.Tables[table].Lookup != nil {
		defer func() {
			if cause := recover(); cause != nil {
				s.failure = fmt.Errorf("internal error: %v", cause)
				code = sqlite.SQLITE_ERROR
			}
		}()
	}
	c.first, c.end = s.batch.Tables[table].Rows(s.alert, s.user)
	c.row = c.first
	c.skipRows(s.batch.Tables[table])
	return sqlite.SQLITE_OK
}

// advanceIfLeader moves the scan on to the next alert that has rows, if the cursor is the leader and has run out of rows.
func (c *cursor) advanceIfLeader(address uintptr) int32 {
	if c.row < c.end {
		return sqlite.SQLITE_OK
	}
	r, table := fromUserData(c.userData)
	s := &r.scan
	if s.leader != address {
		return sqlite.SQLITE_OK
	}
	for c.row >= c.end && s.pos+1 < s.end {
		s.moveTo(s.pos + 1)
		if code := c.startAlert(r, table); code != sqlite.SQLITE_OK {
			return code
		}
	}
	return sqlite.SQLITE_OK
}

func cursorAtEnd(_ *libc.TLS, address uintptr) int32 {
	c := at[cursor](address)
	return libc.Bool32(c.row >= c.end)
}

// cursorColumn gives SQLite the value of a column in the current row.
func cursorColumn(tls *libc.TLS, address, call uintptr, column int32) int32 {
	c := at[cursor](address)
	r, index := fromUserData(c.userData)
	table := r.scan.batch.Tables[index]
	switch {
	case int(column) >= len(table.Columns):
		r.setResult(call, table.Member(c.row, int(column)))
	case table.Columns[column] == nil:
		r.setError(call, fmt.Errorf("the column %s was not loaded", r.scan.stream.Tables[index].Columns[column].Name))
	case table.Ready(c.row, int(column)):
		r.setStoredResult(tls, call, table.Columns[column], c.row)
	default:
		r.setComputedResult(call, table, c.row, int(column))
	}
	return sqlite.SQLITE_OK
}

// setStoredResult takes most of the time of a scan, so it passes numbers straight from their vector to SQLite.
func (r *Runner) setStoredResult(tls *libc.TLS, call uintptr, vector *value.Vector, row int) {
	reals := vector.Reals()
	if row < len(reals) {
		sqlite.Xsqlite3_result_double(tls, call, reals[row]) // SQLite takes NaN for NULL, as the vector does
		return
	}
	if integer, ok := vector.IntAt(row); ok {
		sqlite.Xsqlite3_result_int64(tls, call, integer)
		return
	}
	r.setResult(call, vector.At(row))
}

// setComputedResult runs the feature that computes a column, which may panic.
func (r *Runner) setComputedResult(call uintptr, table *batch.Table, row, column int) {
	defer r.recoverAsError(call)
	r.setResult(call, table.Value(r.scan.alert, row, column))
}

// cursorRowID numbers each alert's rows from 1. A row's index in the batch would make a result depend on the batch.
func cursorRowID(_ *libc.TLS, address, out uintptr) int32 {
	c := at[cursor](address)
	*at[int64](out) = int64(c.row - c.first + 1)
	return sqlite.SQLITE_OK
}
