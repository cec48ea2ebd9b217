// Package shortcut evaluates simple expressions over one row in Go, where a trip through SQLite would cost far more than the work.
// It serves computed columns, and the steps of stateful queries.
//
// A shortcut covers only the cases in which SQLite's rules are plain, such as comparing two integers, and it calls the same
// functions that SQLite would. For anything else, and for any error, it gives up. Its caller then asks SQLite about that row.
package shortcut

import (
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// These keep the work for one row small, and its values far from SQLite's limits.
const (
	// MaxText bounds each value that a shortcut reads from a row.
	MaxText = 64 << 10
	// maxCallText bounds each argument of a call, and its result.
	maxCallText = 2048
	// maxParts bounds the parts of all the expressions of a Compiler.
	maxParts = 500
)

// Rowtime stands for the row's event time, in milliseconds, in place of the index of a column.
const Rowtime = -1

// Compiler turns expressions over one table into shortcuts, which are for one goroutine.
type Compiler struct {
	Stream *catalog.Stream
	// SlotOf says where the rows will have a column, a catalog.Member or, if HasRowtime is set, the [Rowtime].
	SlotOf     func(column int) int
	HasRowtime bool

	// shared is nil if each call is evaluated wherever it stands.
	shared    *sharedCalls
	parts     int
	isRefused bool
}

// Refused reports whether some expression has no shortcut. None of those that were compiled may then be used.
func (c *Compiler) Refused() bool { return c.isRefused || c.parts > maxParts }

// Compile returns the shortcut for a bound expression.
func (c *Compiler) Compile(e *tree.Expr) catalog.Shortcut {
	c.parts++
	switch {
	case c.Refused():
	case e.Kind == tree.Word:
		return constant(value.String(e.Text))
	case (e.Kind == tree.Literal || e.Kind == tree.Interval) && e.Value.Kind() != value.KindReal: // SQLite may round a real differently
		return constant(e.Value)
	case isStoredColumn(e) && e.Column().Metadata == "":
		return read(c.SlotOf(e.Index))
	case e.Kind == tree.Rowtime && c.HasRowtime:
		return read(c.SlotOf(Rowtime))
	case e.Is(tree.Call, "coalesce", "ifnull"):
		return coalesce(c.compileAll(e.Args))
	case e.Kind == tree.Call && e.Aggregate == nil:
		return c.call(e)
	case e.Kind == tree.Operator:
		return c.operator(e)
	}
	return c.refuse()
}

// isStoredColumn reports whether an expression is a column that its table holds, and does not compute when it is read.
func isStoredColumn(e *tree.Expr) bool {
	return e.Kind == tree.Column && e.Relation.Stored != nil && e.Index < len(e.Relation.Stored.Columns) && e.Column().Feature == nil
}

func (c *Compiler) refuse() catalog.Shortcut {
	c.isRefused = true
	return nil
}

func (c *Compiler) compileAll(exprs []*tree.Expr) (shortcuts []catalog.Shortcut) {
	for _, e := range exprs {
		shortcuts = append(shortcuts, c.Compile(e))
	}
	return shortcuts
}

// IsLong reports whether a value is a text or a blob of more than so many bytes.
func IsLong(v value.Value, bytes int) bool {
	return v.Kind() >= value.KindText && len(v.Text()) > bytes
}

func constant(v value.Value) catalog.Shortcut {
	return func([]value.Value) (value.Value, bool) { return v, true }
}

func read(slot int) catalog.Shortcut {
	return func(row []value.Value) (value.Value, bool) { return row[slot], !IsLong(row[slot], MaxText) }
}

func coalesce(operands []catalog.Shortcut) catalog.Shortcut {
	return func(row []value.Value) (v value.Value, ok bool) {
		for _, operand := range operands {
			if v, ok = operand(row); !ok || !v.IsNull() {
				break
			}
		}
		return v, ok
	}
}

// call compiles a call of a function that is written in Go.
func (c *Compiler) call(e *tree.Expr) catalog.Shortcut {
	f := e.Function(c.Stream)
	if f == nil || f.Call == nil || f.Name == function.CallModule || f.Arity >= 0 && f.Arity != len(e.Args) {
		return c.refuse()
	}
	call := apply(f, c.compileAll(e.Args))
	member := e.Member()
	if member < 0 {
		return c.shared.once(e, call)
	}
	slot := c.SlotOf(member)
	return func(row []value.Value) (value.Value, bool) {
		if !row[slot].IsNull() {
			return row[slot], true
		}
		return call(row)
	}
}

func apply(f *catalog.Function, operands []catalog.Shortcut) catalog.Shortcut {
	args := make([]value.Value, len(operands))
	return func(row []value.Value) (_ value.Value, ok bool) {
		defer func() { ok = recover() == nil && ok }() // SQLite's call will report the panic
		defer clear(args)
		for i, operand := range operands {
			if args[i], ok = operand(row); !ok || IsLong(args[i], maxCallText) {
				return value.Null, false
			}
		}
		result, err := f.Call(args)
		return result, err == nil && !IsLong(result, maxCallText)
	}
}
