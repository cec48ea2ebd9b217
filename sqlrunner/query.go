package sqlrunner

import (
	"errors"
	"math"
	"strings"
	"sync"

	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/cputime"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/shortcut"
)

// Query is a prepared statement. It belongs to one Runner, and must be used by one goroutine at a time together with it.
type Query struct {
	runner *Runner
	stmt   uintptr // the sqlite3_stmt
	// stmtBytes is the memory of the statement, by which the heap limit is raised while the query is open.
	stmtBytes int64

	// These are copied from the filterplan.Query.
	stream *catalog.Stream // its Extended
	user   string
	flat   bool // one execution can pass over many alerts
	raw    bool // rows are encoded values, and not JSON
	whole  bool // the one alert holds all the rows of some views

	called  []*catalog.Table // those of its tables from table functions that have been declared to SQLite
	reads   catalog.Needs
	columns []catalog.Column
	outputs []output // one for each of columns
	// shortcut is nil unless most alerts can be answered without SQLite.
	shortcut *shortcut.Select
	// lastRows is how many rows the last part of an answer had. The next part makes room for about as many.
	lastRows int
	watch    func(working, answer int) error
}

// errExpands means that compiling a query has passed the limit of compileBytes.
var errExpands = errors.New("the query is too large for SQLite to compile")

// Prepare compiles a query. If the query is at fault, the error is a *diag.Diagnostic.
func (r *Runner) Prepare(p *filterplan.Query) (*Query, error) {
	q := &Query{runner: r, stream: p.Extended(), user: p.User, flat: p.Flat, raw: p.Raw, whole: p.Whole, reads: catalog.Needs{}}
	q.setOutputs(p)
	q.shortcut = shortcut.NewSelect(p)
	if err := q.prepare(p); err != nil {
		q.Close()
		return nil, err
	}
	return q, nil
}

func (q *Query) prepare(p *filterplan.Query) error {
	r := q.runner
	if err := r.createCalled(p.Calls); err != nil {
		return err
	}
	for _, table := range p.Called() {
		if err := r.acquire(table); err != nil {
			return err
		}
		q.called = append(q.called, table)
	}
	sql := p.Source.SQL
	err := q.compile(sql, heapLock.RLocker())
	if failure, ok := errors.AsType[*sqliteError](err); ok && failure.code == sqlite.SQLITE_NOMEM {
		// Another query may have been using the memory, so try again while no other runs.
		err = q.compile(sql, &heapLock)
	}
	if errors.Is(err, errExpands) {
		return p.Source.At(0, "%v", err).
			WithHint("Each use of an alias, a WITH table or a subquery's column is a copy of it. Use each once, or nest them less deeply.")
	}
	if failure, ok := errors.AsType[*sqliteError](err); ok {
		if failure.code == sqlite.SQLITE_NOMEM || failure.code == sqlite.SQLITE_INTERRUPT {
			failure.message = errExpands.Error()
		}
		if strings.HasSuffix(failure.message, "syntax error") { // The compiler has written this text, so the user cannot be at fault.
			failure.message = "internal error: " + failure.message
		}
		return p.Source.At(failure.offset, "%.300s", failure.message)
	}

	r.queries[q] = true
	q.stmtBytes = int64(sqlite.Xsqlite3_stmt_status(r.tls, q.stmt, sqlite.SQLITE_STMTSTATUS_MEMUSED, 0))
	adjustHeapLimit(r.tls, q.stmtBytes)
	return nil
}

// compile makes q.stmt while holding a lock, and adds the columns that the statement reads to q.reads.
func (q *Query) compile(sql string, lock sync.Locker) error {
	lock.Lock()
	defer lock.Unlock()
	r := q.runner
	var clock cputime.Clock
	clock.Start()
	defer clock.Stop()
	r.scan = scan{stream: q.stream, compiling: &clock, deadline: clock.Now() + compileTimeLimit}
	defer func() { r.scan = scan{} }()
	const pointerSize = 8
	out := r.tls.Alloc(pointerSize)
	defer r.tls.Free(pointerSize)

	used := &meter{maxAllocated: compileBytes + compileBytesPerByte*int64(len(sql)), maxHeld: math.MaxInt64}
	defer r.startMeter(used)()
	adjustHeapLimit(r.tls, used.maxAllocated) // so that compiling takes no memory from the queries that are running
	defer adjustHeapLimit(r.tls, -used.maxAllocated)
	r.reads = q.reads
	code := sqlite.Xsqlite3_prepare_v3(r.tls, r.db, r.cString(sql), -1, sqlite.SQLITE_PREPARE_PERSISTENT, out, 0)
	r.reads = nil
	q.stmt = *at[uintptr](out)
	if code != sqlite.SQLITE_OK && used.exceeded {
		return errExpands
	}
	return r.check(code)
}

// Reads returns the columns that a batch must hold for this query.
func (q *Query) Reads() catalog.Needs { return q.reads }

// Close frees the statement. A second call does nothing.
func (q *Query) Close() {
	sqlite.Xsqlite3_finalize(q.runner.tls, q.stmt)
	q.stmt = 0
	adjustHeapLimit(q.runner.tls, -q.stmtBytes)
	q.stmtBytes = 0
	for _, table := range q.called {
		q.runner.release(table)
	}
	q.called = nil
	delete(q.runner.queries, q)
}
