package sqlrunner

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// This file runs queries whose tables are Streamed: SQLite reads their rows as they are produced, and they are never all in memory.

// Rows yields the rows of a streamed table, as encoded values. It is run each time that SQLite starts to read the table.
type Rows = iter.Seq2[[]byte, error]

// reading is one pass of a cursor over a streamed table.
type reading struct {
	next func() ([]byte, error, bool)
	stop func()
	// values is the current row, and count is its number. values is empty after the last row.
	values []value.Value
	count  int64
}

// Stream runs a query over streamed tables, which are given in the order of its stream's. It yields each row as soon as SQLite
// has it, and the row is valid until the next. An error comes last. now is what now() returns.
//
// The query has no time limit of its own: see [Query.Watch].
func (q *Query) Stream(tables []Rows, now time.Time) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		r := q.runner
		clock := &batch.Batch{Alerts: []batch.Alert{{Clock: now, Time: now}}}
		r.scan = scan{batch: clock, stream: q.stream, alerts: []int{0}, deadline: math.MaxInt64, streamed: tables, readings: map[uintptr]*reading{}}
		defer func() { r.scan = scan{} }()

		errUnwanted := errors.New("no more rows are wanted")
		err := q.executeWatched(&answer{}, func() (err error) {
			if r.row, err = q.appendRow(r.row[:0]); err != nil {
				return err
			}
			if !yield(r.row, nil) {
				return errUnwanted
			}
			return nil
		})
		if err != nil && !errors.Is(err, errUnwanted) {
			yield(nil, err)
		}
	}
}

// useStreamedCursors gives a module the callbacks that read streamed tables.
func useStreamedCursors(module *sqlite.Tsqlite3_module) {
	module.FxClose = callback(streamedClose)
	module.FxFilter = callback(streamedRewind)
	module.FxNext = callback(streamedNext)
	module.FxEof = callback(streamedAtEnd)
	module.FxColumn = callback(streamedColumn)
	module.FxRowid = callback(streamedRowID)
}

// isGroupedAlready reports whether SQLite's planner wants a table's rows grouped, in any order, by a column that is Clustered.
func isGroupedAlready(tls *libc.TLS, indexInfo uintptr, table *catalog.Table) bool {
	const forGroupBy = 1
	info := at[sqlite.Tsqlite3_index_info](indexInfo)
	if info.FnOrderBy != 1 || sqlite.Xsqlite3_vtab_distinct(tls, indexInfo) != forGroupBy {
		return false
	}
	column := at[sqlite.Tsqlite3_index_orderby](info.FaOrderBy).FiColumn
	return column >= 0 && table.Columns[column].Clustered
}

// readingOf returns a cursor's runner, and its pass if it has begun one.
func readingOf(address uintptr) (*Runner, *reading) {
	r, _ := fromUserData(at[cursor](address).userData)
	return r, r.scan.readings[address]
}

// endReading ends a cursor's pass, if it has begun one.
func endReading(address uintptr) {
	if r, pass := readingOf(address); pass != nil {
		pass.stop()
		delete(r.scan.readings, address)
	}
}

func streamedClose(tls *libc.TLS, address uintptr) int32 {
	endReading(address)
	return cursorClose(tls, address)
}

func streamedRewind(tls *libc.TLS, address uintptr, _ int32, _ uintptr, _ int32, _ uintptr) int32 {
	endReading(address)
	r, table := fromUserData(at[cursor](address).userData)
	pass := &reading{}
	pass.next, pass.stop = iter.Pull2(r.scan.streamed[table])
	r.scan.readings[address] = pass
	return streamedNext(tls, address)
}

// streamedNext waits for the next row. Producing it runs much other code, whose panic must not unwind SQLite.
func streamedNext(_ *libc.TLS, address uintptr) (code int32) {
	r, pass := readingOf(address)
	defer func() {
		if cause := recover(); cause != nil {
			r.scan.failure = cmp.Or(r.scan.failure, fmt.Errorf("internal error: %v", cause))
			code = sqlite.SQLITE_ERROR
		}
	}()
	row, err, _ := pass.next()
	if err != nil {
		r.scan.failure = err
		return sqlite.SQLITE_ERROR
	}
	pass.values = value.Decode(pass.values[:0], string(row))
	pass.count++
	return sqlite.SQLITE_OK
}

func streamedAtEnd(_ *libc.TLS, address uintptr) int32 {
	_, pass := readingOf(address)
	return libc.Bool32(len(pass.values) == 0)
}

func streamedColumn(_ *libc.TLS, address, call uintptr, column int32) int32 {
	r, pass := readingOf(address)
	r.setResult(call, pass.values[column])
	return sqlite.SQLITE_OK
}

func streamedRowID(_ *libc.TLS, address, out uintptr) int32 {
	_, pass := readingOf(address)
	*at[int64](out) = pass.count
	return sqlite.SQLITE_OK
}
