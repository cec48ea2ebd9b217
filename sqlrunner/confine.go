package sqlrunner

import (
	"errors"
	"slices"
	"strings"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/bind"
)

// instructionsPerCheck is how many of SQLite's instructions run between two checks of a query's deadline.
const instructionsPerCheck = 100

// confine leaves the connection able to read the stream's tables, for a limited time, and to do nothing else.
func (r *Runner) confine() error {
	err := errors.Join(
		r.exec("PRAGMA temp_store = MEMORY"),
		// This transaction stays open. Otherwise each execution would spend time on one of its own, though the database is empty.
		r.exec("BEGIN; PRAGMA schema_version"),
		r.configure(sqlite.SQLITE_DBCONFIG_DEFENSIVE, int32(1), uintptr(0)),
		// Without this, SQLite takes a misspelt "column" in double quotes for a text.
		r.configure(sqlite.SQLITE_DBCONFIG_DQS_DML, int32(0), uintptr(0)),
	)
	for id, limit := range sqliteLimits {
		sqlite.Xsqlite3_limit(r.tls, r.db, id, limit)
	}
	sqlite.Xsqlite3_progress_handler(r.tls, r.db, instructionsPerCheck, callback(checkDeadline), r.handle)
	code := sqlite.Xsqlite3_set_authorizer(r.tls, r.db, callback(authorize), r.handle)
	return errors.Join(err, r.check(code))
}

// checkDeadline is SQLite's progress handler. A result other than 0 interrupts the query.
func checkDeadline(_ *libc.TLS, handle uintptr) int32 {
	s := &runnerOf(handle).scan
	return libc.Bool32(s.overdue() || s.interrupt != nil && s.interrupt())
}

// authorize is SQLite's authorizer. While a statement is compiled, SQLite asks it about each thing that the statement would do.
// What arg1 and arg2 mean depends on the action.
func authorize(_ *libc.TLS, handle uintptr, action int32, arg1, arg2, database, _ uintptr) int32 {
	r := runnerOf(handle)
	allowed := false
	switch action {
	case sqlite.SQLITE_SELECT, sqlite.SQLITE_RECURSIVE:
		allowed = true
	case sqlite.SQLITE_FUNCTION:
		name := libc.GoString(arg2)
		allowed = name == "->" || name == "->>" || r.stream.Function(name) != nil
	case sqlite.SQLITE_READ:
		allowed = r.authorizeRead(libc.GoString(arg1), libc.GoString(arg2), database != 0)
	}
	if allowed {
		return sqlite.SQLITE_OK
	}
	return sqlite.SQLITE_DENY
}

// authorizeRead reports whether a query may read a column. If that is one of the stream's, it also adds it to r.reads.
// columnName is empty if the query uses the table's rows but none of its columns.
func (r *Runner) authorizeRead(tableName, columnName string, inDatabase bool) bool {
	table := r.indexOfName(tableName)
	if table < 0 {
		return mayReadOtherTable(strings.ToLower(tableName), columnName, inDatabase)
	}
	if r.reads != nil {
		column := r.scan.stream.Tables[table].Column(columnName)
		if column < 0 {
			column = catalog.RowsOnly
			if member, ok := catalog.MemberNamed(columnName); ok {
				column = member
			}
		}
		r.reads.Add(r.scan.stream, catalog.Ref{Table: table, Column: column})
	}
	return true
}

// mayReadOtherTable reports whether a query may read a table that is not one of the stream's.
func mayReadOtherTable(tableName, columnName string, inDatabase bool) bool {
	if slices.Contains(bind.TableFunctions, tableName) {
		return true
	}
	// SQLite also asks about a table that WITH defines, if none of its columns is used. Its own tables can look the same.
	isSQLitesOwn := strings.HasPrefix(tableName, "sqlite_") || strings.HasPrefix(tableName, "pragma_")
	return !inDatabase && columnName == "" && !isSQLitesOwn
}
