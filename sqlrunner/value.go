package sqlrunner

import (
	"fmt"
	"strings"

	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/value"
)

// This file passes values between Go and SQLite. Here and in the callbacks, call is a sqlite3_context:
// the place in which SQLite expects the result of a function, or the value of a virtual table's column.

// borrowValue reads a sqlite3_value. A text or a blob stays in SQLite's memory, so it is valid only until SQLite runs again.
// Most are written to a row at once, and a copy would cost more than all the rest of that.
func (r *Runner) borrowValue(v uintptr) value.Value {
	switch sqlite.Xsqlite3_value_type(r.tls, v) {
	case sqlite.SQLITE_INTEGER:
		return value.Int(sqlite.Xsqlite3_value_int64(r.tls, v))
	case sqlite.SQLITE_FLOAT:
		return value.Real(sqlite.Xsqlite3_value_double(r.tls, v))
	case sqlite.SQLITE_TEXT:
		text := sqlite.Xsqlite3_value_text(r.tls, v)
		size := sqlite.Xsqlite3_value_bytes(r.tls, v)
		return value.String(stringAt(text, size))
	case sqlite.SQLITE_BLOB:
		blob := sqlite.Xsqlite3_value_blob(r.tls, v)
		size := sqlite.Xsqlite3_value_bytes(r.tls, v)
		return value.Blob(stringAt(blob, size))
	default:
		return value.Null
	}
}

// transient is SQLITE_TRANSIENT, which tells SQLite to make its own copy of a text or a blob.
const transient = ^uintptr(0)

// setResult makes v the result of a call.
func (r *Runner) setResult(call uintptr, v value.Value) {
	switch v.Kind() {
	case value.KindInt:
		sqlite.Xsqlite3_result_int64(r.tls, call, v.Int())
	case value.KindReal:
		sqlite.Xsqlite3_result_double(r.tls, call, v.Real())
	case value.KindText:
		// Given the size -1, SQLite keeps the final NUL, and need not copy the text again to add one.
		// That would cut short a text that has a NUL inside it.
		size := int32(-1)
		if strings.IndexByte(v.Text(), 0) >= 0 {
			size = int32(len(v.Text()))
		}
		sqlite.Xsqlite3_result_text(r.tls, call, r.cString(v.Text()), size, transient)
	case value.KindBlob:
		sqlite.Xsqlite3_result_blob(r.tls, call, r.cString(v.Text()), int32(len(v.Text())), transient)
	case value.KindNull: // a result is NULL until it is set
	}
}

// setError makes a call fail.
func (r *Runner) setError(call uintptr, err error) {
	sqlite.Xsqlite3_result_error(r.tls, call, r.cString(err.Error()), -1)
}

// recoverAsError, when deferred, turns a panic into the failure of a call. A bug in a function or a feature then fails
// one alert of one query. Otherwise it would crash each worker that took over the alert, one after another.
func (r *Runner) recoverAsError(call uintptr) {
	if cause := recover(); cause != nil {
		r.setError(call, fmt.Errorf("internal error: %v", cause))
	}
}
