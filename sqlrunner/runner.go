// Package sqlrunner runs SQL queries over batches of alerts, in an in-memory SQLite database.
// It is the only package that calls SQLite.
//
// A [Runner] is one connection, with the tables and functions of one stream. [Runner.Prepare] compiles a planned query,
// and [Query.Run] evaluates it for some alerts of a batch.
//
// A batch is not copied into the database. Each of the stream's tables is a virtual table over the batch's columns,
// which shows a query the rows of one alert at a time. So loading costs nothing, and no query can tell which alerts
// share a batch, however it is written.
//
// Queries come from users, so the connection is confined. A query can read only the stream's tables and call only the
// stream's functions, and its time, its memory and the size of its results are limited.
//
// The package calls the C interface of SQLite, as modernc.org/sqlite translates it to Go. The database/sql driver will
// not do: it can cancel a query only until its first row, and it allocates for every value.
//
// The functions here take internal types, so other programs reach this package through worker.Run.
package sqlrunner

import (
	"fmt"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Runner is one database connection, for the queries of one stream. It is not safe for concurrent use.
type Runner struct {
	stream  *catalog.Stream
	handle  uintptr         // by which SQLite's callbacks find this runner
	queries map[*Query]bool // those that are not closed yet
	created []bool          // says which of the stream's functions are registered

	// module is the sqlite3_module of every table. called has the tables that the open queries get from table functions.
	module uintptr
	called []calledTable

	tls *libc.TLS // the thread-local state that every translated C function takes
	db  uintptr   // the sqlite3 connection
	vfs uintptr   // its sqlite3_vfs

	// These are C memory, which Close frees.
	allocated   []uintptr
	freeCursors []uintptr // those of allocated that are cursors, and not in use
	scratch     uintptr   // the buffer of cString
	scratchSize int

	// These buffers are reused from one call to the next.
	args     []value.Value // the arguments of one of the stream's functions
	textArgs [3][]byte     // the arguments of a bounded function
	row      []byte        // a result row

	rowBlock byteBlock // takes the rows of answers
	argBlock textBlock // takes the arguments of scalar functions

	// groups has the open groups of the aggregates that are written in Go. Together they hold groupBytes.
	groups     map[uintptr]*group
	groupBytes int

	// reads collects the columns that a query reads, while it is being compiled. It is nil at other times.
	reads catalog.Needs
	scan  scan
}

// New opens a database with a stream's tables and functions. The caller must close it.
func New(stream *catalog.Stream) (*Runner, error) {
	if err := initSQLite(); err != nil {
		return nil, err
	}
	r := &Runner{stream: stream, tls: libc.NewTLS(), queries: map[*Query]bool{}, groups: map[uintptr]*group{}}
	r.created = make([]bool, len(stream.Functions))
	r.handle = register(r)
	steps := []func() error{r.open, r.createTables, r.createFunctions, r.createTimeCollation, r.createBoundedFunctions, r.confine}
	for _, step := range steps {
		if err := step(); err != nil {
			r.Close()
			return nil, fmt.Errorf("open database for %s: %w", stream.Name, err)
		}
	}
	return r, nil
}

func (r *Runner) open() error {
	const flags = sqlite.SQLITE_OPEN_READWRITE | sqlite.SQLITE_OPEN_NOMUTEX
	vfsName := r.registerVFS()
	out, db := alloc[uintptr](r)
	code := sqlite.Xsqlite3_open_v2(r.tls, r.cString(":memory:"), out, flags, vfsName)
	r.db = *db
	if err := r.check(code); err != nil {
		return err
	}
	if len(r.stream.Tables) == 1 {
		return nil
	}
	// The database takes the stream's name, so that a query can name a table as stream.table.
	return r.configure(sqlite.SQLITE_DBCONFIG_MAINDBNAME, r.cName(r.stream.Name))
}

// Close frees the database and its queries.
func (r *Runner) Close() {
	for q := range r.queries {
		q.Close()
	}
	sqlite.Xsqlite3_close_v2(r.tls, r.db)
	sqlite.Xsqlite3_vfs_unregister(r.tls, r.vfs)
	for _, address := range r.allocated {
		libc.Xfree(r.tls, address)
	}
	libc.Xfree(r.tls, r.scratch)
	r.tls.Close()
	unregister(r.handle)
}

func (r *Runner) exec(sql string) error {
	return r.check(sqlite.Xsqlite3_exec(r.tls, r.db, r.cString(sql), 0, 0, 0))
}

// configure sets an option of the connection, with sqlite3_db_config.
func (r *Runner) configure(option int32, args ...any) error {
	list := libc.NewVaList(args...)
	defer libc.Xfree(r.tls, list)
	return r.check(sqlite.Xsqlite3_db_config(r.tls, r.db, option, list))
}

// sqliteError is a failure that SQLite reported.
type sqliteError struct {
	code    int32
	message string
	offset  int // of the mistake in the SQL text, or -1
}

func (e *sqliteError) Error() string { return e.message }

// check turns the result code of the connection's latest call into a *sqliteError, or into nil for success.
func (r *Runner) check(code int32) error {
	if code == sqlite.SQLITE_OK {
		return nil
	}
	return &sqliteError{
		code:    code,
		message: libc.GoString(sqlite.Xsqlite3_errmsg(r.tls, r.db)),
		offset:  int(sqlite.Xsqlite3_error_offset(r.tls, r.db)),
	}
}
