package sqlrunner

import (
	"fmt"
	"unsafe"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/value"
)

// longArgBytes is the length of an argument from which a call first checks the query's deadline.
// Calls on long texts are so slow that SQLite's next regular check could be seconds away.
const longArgBytes = 4096

// createFunctions registers those of the stream's functions that are written in Go.
func (r *Runner) createFunctions() error {
	for i, f := range r.stream.Functions {
		if f.IsBuiltIn() {
			continue
		}
		if f.Aggregate {
			if err := r.createAggregate(i); err != nil {
				return fmt.Errorf("function %s: %w", f.Name, err)
			}
			continue
		}
		flags := int32(sqlite.SQLITE_UTF8)
		if f.Clock == nil {
			flags |= sqlite.SQLITE_DETERMINISTIC
		}
		if err := r.createFunction(f.Name, int32(f.Arity), flags, i, callback(callFunction)); err != nil {
			return fmt.Errorf("function %s: %w", f.Name, err)
		}
	}
	return nil
}

// createFunction registers a scalar function. Its implementation finds the runner and index in the call's user data.
func (r *Runner) createFunction(name string, arity, flags int32, index int, implementation uintptr) error {
	code := sqlite.Xsqlite3_create_function_v2(r.tls, r.db, r.cString(name), arity, flags, r.userData(index), implementation, 0, 0, 0)
	return r.check(code)
}

// callFunction is the callback for every function that createFunctions registers.
func callFunction(tls *libc.TLS, call uintptr, argCount int32, args uintptr) {
	r, index := fromUserData(sqlite.Xsqlite3_user_data(tls, call))
	f := r.stream.Functions[index]
	defer r.recoverAsError(call)
	if f.Clock != nil {
		r.setResult(call, r.scan.batch.Alerts[r.scan.alert].CallClock(f))
		return
	}

	for _, v := range r.readArgs(argCount, args) {
		isTextOrBlob := v.Kind() == value.KindText || v.Kind() == value.KindBlob
		if isTextOrBlob && len(v.Text()) > longArgBytes && r.scan.overdue() {
			sqlite.Xsqlite3_result_error_code(tls, call, sqlite.SQLITE_INTERRUPT)
			return
		}
	}
	var reference any
	if r.scan.batch != nil { // SQLite may call a function with constants while it compiles
		reference = r.scan.batch.Reference
	}
	result, err := f.Apply(reference, r.args)
	if err != nil {
		r.scan.failure = fmt.Errorf("%s: %w", f.Name, err) // SQLite keeps only the text, and a worker asks what kind of error it was
		r.setError(call, r.scan.failure)
		return
	}
	r.setResult(call, result)
}

// readArgs copies the arguments of a call to r.args.
func (r *Runner) readArgs(count int32, args uintptr) []value.Value {
	r.args = r.args[:0]
	for _, arg := range unsafe.Slice(at[uintptr](args), count) {
		r.args = append(r.args, r.readValue(arg))
	}
	return r.args
}
