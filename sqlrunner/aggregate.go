package sqlrunner

import (
	"strings"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/function"
)

// This file runs the aggregate functions that are written in Go. C memory cannot hold their state, so the runner keeps
// each under the address of the context that SQLite gives the aggregate for one group.

// group is the state of an aggregate, and the bytes that it holds.
type group struct {
	catalog.Aggregator
	bytes int
}

// createAggregate registers the function of the stream that has an index.
func (r *Runner) createAggregate(index int) error {
	const flags = sqlite.SQLITE_UTF8 | sqlite.SQLITE_DETERMINISTIC
	f := r.stream.Functions[index]
	var current, remove uintptr
	if f.NewAggregator != nil { // It can move with a window.
		current, remove = callback(reportAggregate), callback(removeFromAggregate)
	}
	return r.check(sqlite.Xsqlite3_create_window_function(r.tls, r.db, r.cString(f.Name), int32(f.Arity), flags, r.userData(index),
		callback(addToAggregate), callback(finishAggregate), current, remove, 0))
}

func newAggregator(f *catalog.Function) catalog.Aggregator {
	if f.NewAggregator != nil {
		return f.NewAggregator()
	}
	return &accumulator{accumulate: f.Accumulate}
}

// addToAggregate adds one row to its group.
func addToAggregate(tls *libc.TLS, call uintptr, argCount int32, args uintptr) {
	const groupBytes = 128
	r, index := fromUserData(sqlite.Xsqlite3_user_data(tls, call))
	defer r.recoverAsError(call)
	key := sqlite.Xsqlite3_aggregate_context(tls, call, 1)
	if key == 0 {
		sqlite.Xsqlite3_result_error_nomem(tls, call)
		return
	}
	f, g := r.stream.Functions[index], r.groups[key]
	if g == nil {
		g = &group{newAggregator(f), groupBytes}
		r.groups[key] = g
		r.groupBytes += groupBytes
	}
	added, err := g.Add(r.readArgs(argCount, args, strings.Clone))
	g.bytes += added
	r.groupBytes += added
	if r.groupBytes > maxHeap {
		err = errOutOfMemory
	}
	if err != nil {
		r.setError(call, function.Blame(f, err))
	}
}

// removeFromAggregate takes out a row that has left a window.
func removeFromAggregate(tls *libc.TLS, call uintptr, argCount int32, args uintptr) {
	r, _ := fromUserData(sqlite.Xsqlite3_user_data(tls, call))
	defer r.recoverAsError(call)
	r.groups[sqlite.Xsqlite3_aggregate_context(tls, call, 0)].Remove(r.readArgs(argCount, args, strings.Clone))
}

// reportAggregate gives the result so far.
func reportAggregate(tls *libc.TLS, call uintptr) {
	r, index := fromUserData(sqlite.Xsqlite3_user_data(tls, call))
	defer r.recoverAsError(call)
	f, g := r.stream.Functions[index], r.groups[sqlite.Xsqlite3_aggregate_context(tls, call, 0)]
	if g == nil {
		g = &group{Aggregator: newAggregator(f)}
	}
	result, err := g.Result()
	if err != nil {
		r.setError(call, function.Blame(f, err))
		return
	}
	r.setResult(call, result)
}

// finishAggregate gives a group's result, and frees it. SQLite also calls it for a group that a failed query has left open.
func finishAggregate(tls *libc.TLS, call uintptr) {
	reportAggregate(tls, call)
	r, _ := fromUserData(sqlite.Xsqlite3_user_data(tls, call))
	key := sqlite.Xsqlite3_aggregate_context(tls, call, 0)
	if g := r.groups[key]; g != nil {
		r.groupBytes -= g.bytes
		delete(r.groups, key)
	}
}

// accumulator is the aggregator of a function that has Accumulate.
type accumulator struct {
	accumulate func(total, x value.Value) (value.Value, error)
	total      value.Value
}

func (a *accumulator) Add(args []value.Value) (_ int, err error) {
	if !args[0].IsNull() {
		a.total, err = a.accumulate(a.total, args[0])
	}
	return 0, err
}

// Remove is never called, since the function is not registered for windows.
func (a *accumulator) Remove([]value.Value) {}

func (a *accumulator) Result() (value.Value, error) { return a.total, nil }
