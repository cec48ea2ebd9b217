package sqlrunner

import (
	"strings"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// This file declares a stream's tables to SQLite as virtual tables. Their rows are read through the cursors in cursor.go.

// virtualTable extends SQLite's sqlite3_vtab. It lives in C memory.
type virtualTable struct {
	sqlite.Tsqlite3_vtab
	userData uintptr // says which runner, and the number of which table
}

// sqlTypes are the declared types of columns. Each gives its column the right affinity in SQLite.
var sqlTypes = map[value.Type]string{
	value.Boolean:   "BOOLEAN INT",
	value.Integer:   "INTEGER",
	value.Float:     "FLOAT",
	value.Double:    "DOUBLE",
	value.Text:      "TEXT",
	value.Timestamp: "TIMESTAMP TEXT COLLATE " + timeCollation,
	value.JSON:      "JSON TEXT",
	value.Bytes:     "BLOB",
	value.Decimal:   "DECIMAL BLOB", // no affinity, or SQLite would round a long number when it compares
	value.Date:      "DATE TEXT",
	value.TimeOfDay: "TIME TEXT",
}

// createTables registers a virtual table module for each of the stream's tables.
func (r *Runner) createTables() error {
	address, module := alloc[sqlite.Tsqlite3_module](r)
	r.module = address
	// A module that has no xCreate is itself a table, with the module's name. It cannot be dropped or written.
	*module = sqlite.Tsqlite3_module{
		FiVersion:    1,
		FxConnect:    callback(tableConnect),
		FxBestIndex:  callback(tableBestIndex),
		FxDisconnect: callback(tableDisconnect),
		FxOpen:       callback(cursorOpen),
		FxClose:      callback(cursorClose),
		FxFilter:     callback(cursorRewind),
		FxNext:       callback(cursorNext),
		FxEof:        callback(cursorAtEnd),
		FxColumn:     callback(cursorColumn),
		FxRowid:      callback(cursorRowID),
	}
	if r.stream.Tables[0].Streamed {
		useStreamedCursors(module)
	}
	// This removes the virtual tables that SQLite is built with, such as dbstat.
	if err := r.check(sqlite.Xsqlite3_drop_modules(r.tls, r.db, 0)); err != nil {
		return err
	}
	for i, t := range r.stream.Tables {
		if err := r.createTable(t.Name, i); err != nil {
			return err
		}
	}
	return nil
}

// createTable registers the module under a table's name. The callbacks know the table by its number: see tableNumbered.
func (r *Runner) createTable(name string, number int) error {
	return r.check(sqlite.Xsqlite3_create_module_v2(r.tls, r.db, r.cString(name), r.module, r.userData(number), 0))
}

// tableConnect tells SQLite the columns of a table, when a query first names it.
func tableConnect(tls *libc.TLS, db, userData uintptr, _ int32, _, out, _ uintptr) int32 {
	r, number := fromUserData(userData)
	address, table := alloc[virtualTable](r)
	table.userData = userData
	*at[uintptr](out) = address

	// r.cString cannot be used here, because its buffer holds the query that is being compiled.
	sql, err := libc.CString(createTableSQL(r.tableNumbered(number)))
	if err != nil {
		return sqlite.SQLITE_NOMEM
	}
	defer libc.Xfree(tls, sql)
	return sqlite.Xsqlite3_declare_vtab(tls, db, sql)
}

// createTableSQL returns the statement that declares a virtual table's columns. SQLite ignores the table's name in it.
func createTableSQL(table *catalog.Table) string {
	var columns []string
	for _, c := range table.Columns {
		quotedName := `"` + strings.ReplaceAll(c.Name, `"`, `""`) + `"`
		columns = append(columns, quotedName+" "+sqlTypes[c.Type])
	}
	for i := range table.Members() {
		columns = append(columns, `"`+catalog.MemberName(len(table.Columns)+i)+`"`)
	}
	return "CREATE TABLE x(" + strings.Join(columns, ",") + ")"
}

// tableDisconnect has nothing to do, since the runner frees a table's memory when it is closed.
func tableDisconnect(*libc.TLS, uintptr) int32 { return sqlite.SQLITE_OK }

// tableBestIndex offers SQLite's planner no index, only an estimate of the rows for one alert.
// It plans which rows to skip, and records that the query reads the table's rows.
func tableBestIndex(tls *libc.TLS, table, indexInfo uintptr) int32 {
	r, number := fromUserData(at[virtualTable](table).userData)
	index := r.indexOfNumber(number)
	if index < 0 {
		return sqlite.SQLITE_ERROR // the table is another query's
	}
	if r.reads != nil {
		r.reads.Add(r.scan.stream, catalog.Ref{Table: index, Column: catalog.RowsOnly})
	}
	rows := 20
	if r.tableNumbered(number).Single {
		rows = 1
	}
	info := at[sqlite.Tsqlite3_index_info](indexInfo)
	info.FestimatedCost = float64(rows)
	info.FestimatedRows = int64(rows)
	planRowTests(tls, indexInfo, r.tableNumbered(number))
	info.ForderByConsumed = libc.Bool32(isGroupedAlready(tls, indexInfo, r.tableNumbered(number)))
	return sqlite.SQLITE_OK
}
