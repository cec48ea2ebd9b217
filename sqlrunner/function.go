package sqlrunner

import (
	"fmt"
	"slices"
	"unsafe"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/function"
)

// longArgBytes is the length of an argument from which a call first checks the query's deadline.
// Calls on long texts are so slow that SQLite's next regular check could be seconds away.
const longArgBytes = 4096

// createFunctions registers the stream's visible functions, which an operator such as REGEXP may call too.
// The hidden ones are many, so each is left until a query calls it.
func (r *Runner) createFunctions() error {
	return r.createFunctionsIf(func(f *catalog.Function) bool { return !f.Hidden })
}

// createCalled registers those of some functions that no earlier query has called.
func (r *Runner) createCalled(names []string) error {
	return r.createFunctionsIf(func(f *catalog.Function) bool { return slices.Contains(names, f.Name) })
}

func (r *Runner) createFunctionsIf(isWanted func(*catalog.Function) bool) error {
	for i, f := range r.stream.Functions {
		if r.created[i] || f.IsBuiltIn() || !isWanted(f) {
			continue
		}
		var err error
		switch {
		case f.Aggregate:
			err = r.createAggregate(i)
		case f.Clock != nil:
			err = r.createFunction(f.Name, int32(f.Arity), sqlite.SQLITE_UTF8, i, callback(callFunction))
		default:
			err = r.createFunction(f.Name, int32(f.Arity), sqlite.SQLITE_UTF8|sqlite.SQLITE_DETERMINISTIC, i, callback(callFunction))
		}
		if err != nil {
			return fmt.Errorf("function %s: %w", f.Name, err)
		}
		r.created[i] = true
	}
	return nil
}

// createFunction registers a scalar function. Its implementation finds the runner and index in the call's user data.
func (r *Runner) createFunction(name string, arity, flags int32, index int, implementation uintptr) error {
	code := sqlite.Xsqlite3_create_function_v2(r.tls, r.db, r.cString(name), arity, flags, r.userData(index), implementation, 0, 0, 0)
	return r.check(code)
}

// callFunction is the callback for every scalar function of the stream.
func callFunction(tls *libc.TLS, call uintptr, argCount int32, args uintptr) {
	r, index := fromUserData(sqlite.Xsqlite3_user_data(tls, call))
	f := r.stream.Functions[index]
	defer r.recoverAsError(call)
	if f.Clock != nil {
		r.setResult(call, r.scan.batch.Alerts[r.scan.alert].CallClock(f))
		return
	}

	maybeSlow := slices.ContainsFunc(r.readArgs(argCount, args, r.argBlock.clone), isLong) || f.Name == function.CallModule
	if maybeSlow && r.scan.overdue() {
		sqlite.Xsqlite3_result_error_code(tls, call, sqlite.SQLITE_INTERRUPT)
		return
	}
	var reference any
	if r.scan.batch != nil { // SQLite may call a function with constants while it compiles
		reference = r.scan.batch.Reference
	}
	result, err := f.Apply(reference, r.args)
	if err != nil {
		r.scan.failure = function.Blame(f, err) // SQLite keeps only the text, and a worker asks what kind of error it was
		r.setError(call, r.scan.failure)
		return
	}
	r.setResult(call, result)
}

func isLong(v value.Value) bool {
	return (v.Kind() == value.KindText || v.Kind() == value.KindBlob) && len(v.Text()) > longArgBytes
}

// readArgs copies the arguments of a call to r.args. It copies texts and blobs with clone.
func (r *Runner) readArgs(count int32, args uintptr, clone func(string) string) []value.Value {
	r.args = r.args[:0]
	for _, arg := range unsafe.Slice(at[uintptr](args), count) {
		v := r.borrowValue(arg)
		if v.Kind() == value.KindText {
			v = value.String(clone(v.Text()))
		} else if v.Kind() == value.KindBlob {
			v = value.Blob(clone(v.Text()))
		}
		r.args = append(r.args, v)
	}
	return r.args
}
