package engine

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// To start SQLite for one record costs several times as much as to decode that record. So the usual computed columns
// are evaluated here: those that choose between fields, or convert one. A shortcut covers only cases in which SQLite's rules
// are plain, such as two integers. For anything else, and for any error, it gives up, and SQLite computes that record.

// These keep a shortcut far from SQLite's limits on the size of a value and of a row.
const (
	maxShortcutText = 2048
	maxShortcuts    = 100
)

// shortcutCompiler turns the expressions of a plan over one table into shortcuts.
type shortcutCompiler struct {
	stream *catalog.Stream
	slotOf func(column int) int
	// isRefused is set once some expression has no shortcut.
	isRefused bool
}

// shortcutsOf is [catalog.Formula.Shortcuts] for a plan.
func shortcutsOf(plan *filterplan.Query, slotOf func(column int) int) []catalog.Shortcut {
	c := &shortcutCompiler{stream: plan.Stream, slotOf: slotOf}
	var shortcuts []catalog.Shortcut
	for _, item := range plan.Tree.Arms[0].Items {
		shortcuts = append(shortcuts, ifShort(c.compile(item.Expr)))
	}
	if c.isRefused || len(shortcuts) > maxShortcuts {
		return nil
	}
	return shortcuts
}

func (c *shortcutCompiler) compile(e *tree.Expr) catalog.Shortcut {
	switch {
	case e.Kind == tree.Word:
		return constantShortcut(value.String(e.Text))
	case (e.Kind == tree.Literal || e.Kind == tree.Interval) && e.Value.Kind() != value.KindReal: // SQLite may round a real differently
		return constantShortcut(e.Value)
	case e.Kind == tree.Column && e.Relation.Stored != nil && e.Column().Metadata == "":
		slot := c.slotOf(e.Index)
		return func(row []value.Value) (value.Value, bool) { return row[slot], true }
	case e.Kind == tree.Call && e.Aggregate == nil:
		return c.call(e)
	case e.Is(tree.Operator, tree.OpCase):
		return caseShortcut(c.compileAll(e.Args))
	case e.Is(tree.Operator, tree.OpIs) && e.Args[1].IsNull():
		operand := c.compile(e.Args[0])
		return func(row []value.Value) (value.Value, bool) {
			v, ok := operand(row)
			return value.Bool(v.IsNull()), ok
		}
	case e.IsComparison():
		return c.binary(e, comparison(e))
	case e.Is(tree.Operator, "+", "-", "*", "/"):
		return c.binary(e, func(x, y value.Value) (value.Value, bool) { return arithmetic(e.Text[0], x, y) })
	}
	c.isRefused = true
	return nil
}

func (c *shortcutCompiler) compileAll(exprs []*tree.Expr) (shortcuts []catalog.Shortcut) {
	for _, e := range exprs {
		shortcuts = append(shortcuts, c.compile(e))
	}
	return shortcuts
}

func constantShortcut(v value.Value) catalog.Shortcut {
	return func([]value.Value) (value.Value, bool) { return v, true }
}

// ifShort gives up on a long text.
func ifShort(inner catalog.Shortcut) catalog.Shortcut {
	return func(row []value.Value) (value.Value, bool) {
		v, ok := inner(row)
		return v, ok && (v.Kind() < value.KindText || len(v.Text()) <= maxShortcutText)
	}
}

// call compiles coalesce, or a function that is written in Go.
func (c *shortcutCompiler) call(e *tree.Expr) catalog.Shortcut {
	operands := c.compileAll(e.Args)
	if e.Text == "coalesce" || e.Text == "ifnull" {
		return func(row []value.Value) (v value.Value, ok bool) {
			for _, operand := range operands {
				if v, ok = operand(row); !ok || !v.IsNull() {
					break
				}
			}
			return v, ok
		}
	}
	f := e.Function(c.stream)
	if f == nil || f.Call == nil || f.Name == function.CallModule {
		c.isRefused = true
		return nil
	}
	call := ifShort(callShortcut(f, operands))
	member := e.Member()
	if member < 0 {
		return call
	}
	slot := c.slotOf(member)
	return func(row []value.Value) (value.Value, bool) {
		if v := row[slot]; !v.IsNull() {
			return v, true
		}
		return call(row)
	}
}

func callShortcut(f *catalog.Function, operands []catalog.Shortcut) catalog.Shortcut {
	args := make([]value.Value, len(operands))
	return func(row []value.Value) (_ value.Value, ok bool) {
		defer func() { ok = recover() == nil && ok }() // SQLite's call will report the panic
		defer clear(args)
		for i, operand := range operands {
			if args[i], ok = operand(row); !ok {
				return value.Null, false
			}
		}
		result, err := f.Call(args)
		return result, err == nil
	}
}

// caseShortcut takes pairs of a test and a result, and then the result of ELSE.
func caseShortcut(parts []catalog.Shortcut) catalog.Shortcut {
	return func(row []value.Value) (value.Value, bool) {
		rest := parts
		for ; len(rest) > 1; rest = rest[2:] {
			test, ok := rest[0](row)
			if !ok || test.Kind() > value.KindInt {
				return value.Null, false
			}
			if test.Int() != 0 {
				return rest[1](row)
			}
		}
		return rest[0](row)
	}
}

// binary compiles an operator that gives NULL if either operand is NULL.
func (c *shortcutCompiler) binary(e *tree.Expr, apply func(x, y value.Value) (value.Value, bool)) catalog.Shortcut {
	left, right := c.compile(e.Args[0]), c.compile(e.Args[1])
	return func(row []value.Value) (value.Value, bool) {
		x, hasX := left(row)
		y, hasY := right(row)
		if !hasX || !hasY || x.IsNull() || y.IsNull() {
			return value.Null, hasX && hasY
		}
		return apply(x, y)
	}
}

// comparison compares two values of one kind. A column that holds texts may have a collation, unless its type is TEXT.
func comparison(e *tree.Expr) func(x, y value.Value) (value.Value, bool) {
	holdsIf := map[string][3]bool{ // by whether x is less than y, equal or greater
		"=": {false, true, false}, "<>": {true, false, true},
		"<": {true, false, false}, "<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
	}[e.Text]
	mayCollate := slices.ContainsFunc(e.Args, func(arg *tree.Expr) bool { return arg.Kind == tree.Column && arg.Column().Type != value.Text })
	return func(x, y value.Value) (value.Value, bool) {
		isPlain := x.Kind() == y.Kind() && (x.Kind() != value.KindText || !mayCollate)
		return value.Bool(holdsIf[value.Compare(x, y)+1]), isPlain
	}
}

// arithmetic applies + - * or / to two integers. It gives up well before they could overflow.
func arithmetic(operator byte, x, y value.Value) (value.Value, bool) {
	const safe = 1 << 61
	if x.Kind() != value.KindInt || y.Kind() != value.KindInt || max(math.Abs(x.Real()), math.Abs(y.Real())) > safe {
		return value.Null, false
	}
	switch {
	case operator == '+':
		return value.Int(x.Int() + y.Int()), true
	case operator == '-':
		return value.Int(x.Int() - y.Int()), true
	case operator == '*':
		return value.Int(x.Int() * y.Int()), math.Abs(x.Real()*y.Real()) <= safe
	case y.Int() != 0:
		return value.Int(x.Int() / y.Int()), true
	}
	return value.Null, false
}
