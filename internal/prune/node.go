// Package prune rules alerts out before SQLite sees them.
//
// The planner derives from a query a condition that every matching alert must meet, and leaves out whatever
// it does not understand. The condition is tested over whole columns, at about a nanosecond a row, and SQLite
// is asked only about the alerts that remain. It may keep an alert that does not match, but never the reverse.
package prune

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/value"
)

// Op is an operator, spelt as in SQL.
type Op string

// The operators of Arithmetic and Compare.
const (
	Add, Subtract, Multiply, Divide, Remainder Op = "+", "-", "*", "/", "%"
	Abs, Sqrt                                  Op = "abs", "sqrt"

	Equal, Unequal, Less, AtMost, Greater, AtLeast Op = "=", "<>", "<", "<=", ">", ">="
)

const (
	opConstant, opColumn, opCall Op = "constant", "column", "call"
	opAnd, opOr, opRows          Op = "and", "or", "rows"
	opNull, opNotNull            Op = "null", "not null"
	opPrefix, opNotPrefix        Op = "prefix", "not prefix"
)

// Opposite gives the comparison that holds where another is false. Neither holds for NULL.
var Opposite = map[Op]Op{Equal: Unequal, Unequal: Equal, Less: AtLeast, AtLeast: Less, Greater: AtMost, AtMost: Greater}

type kind uint8

const (
	kindCondition kind = iota
	kindWhole
	kindReal
	kindText
)

// Node is a condition or a part of one. nil is what is not understood: as a condition, it lets every alert through.
// Each function that makes a node takes nil, and returns it unless it can answer exactly as SQLite would.
type Node struct {
	op       Op
	kind     kind
	args     []*Node
	constant value.Value
	column   catalog.Ref
	function *catalog.Function
	// key is set if the node is likely to be in other queries too, and is the same in each.
	key string
}

func (n *Node) isNumber() bool { return n != nil && (n.kind == kindWhole || n.kind == kindReal) }

// exact bounds the whole numbers that a float64 holds, and in which it computes as an int64 does.
const exact = 1 << 53

// Constant is a number or a text.
func Constant(v value.Value) *Node {
	switch {
	case v.Kind() == value.KindInt && v.Int() > -exact && v.Int() < exact:
		return &Node{op: opConstant, kind: kindWhole, constant: v}
	case v.Kind() == value.KindReal:
		return &Node{op: opConstant, kind: kindReal, constant: v}
	case v.Kind() == value.KindText:
		return &Node{op: opConstant, kind: kindText, constant: v}
	}
	return nil
}

// kinds leaves out the types that do not compare byte by byte, or as numbers.
var kinds = map[value.Type]kind{value.Boolean: kindWhole, value.Integer: kindWhole, value.Float: kindReal, value.Double: kindReal, value.Text: kindText}

// Column is a column of a table that has at most one row for an alert. A costly feature is left to
// SQLite, which asks for it only if the rest of the query has not ruled the alert out.
func Column(stream *catalog.Stream, ref catalog.Ref) *Node {
	table := stream.Tables[ref.Table]
	column := table.Columns[ref.Column]
	if !table.Single || table.Lookup != nil || kinds[column.Type] == kindCondition || column.Feature != nil && column.Feature.Costly {
		return nil
	}
	return &Node{op: opColumn, kind: kinds[column.Type], column: ref, key: table.Name + "." + column.Name}
}

// keyOf returns "" if an argument has no key.
func keyOf(name string, args []*Node) string {
	keys := []string{name}
	for _, arg := range args {
		if keys = append(keys, arg.key); arg.key == "" {
			return ""
		}
	}
	return "(" + strings.Join(keys, " ") + ")"
}

// Call is a clock, a numeric function of shared values, or a function that folds a text column.
// A call costs as much here as in SQLite, so one that other queries are unlikely to share is not made.
func Call(f *catalog.Function, args ...*Node) *Node {
	if slices.Contains(args, nil) {
		return nil
	}
	n := &Node{op: opCall, kind: kinds[f.Returns], function: f, args: args, key: keyOf(f.Name, args)}
	switch {
	case f.Folds && len(args) > 0 && args[0].op == opColumn && args[0].kind == kindText:
		n.kind, n.key = kindText, f.Name+" "+args[0].key
		for _, option := range args[1:] {
			if option.op != opConstant || option.kind != kindWhole {
				return nil
			}
			n.key += " " + option.constant.Text()
		}
	case n.key == "" || !n.isNumber() || f.Call == nil && f.Clock == nil || slices.ContainsFunc(args, func(a *Node) bool { return !a.isNumber() }):
		return nil
	}
	return n
}

// Arithmetic applies an operator to one number or two.
func Arithmetic(op Op, args ...*Node) *Node {
	n := &Node{op: op, kind: kindWhole, args: args}
	for _, arg := range args {
		if !arg.isNumber() {
			return nil
		} else if arg.kind == kindReal || op == Sqrt {
			n.kind = kindReal
		}
	}
	if op == Remainder && n.kind == kindReal {
		return nil
	}
	n.key = keyOf(string(op), args)
	return n
}

// Negative is -x.
func Negative(x *Node) *Node {
	switch {
	case x.isNumber() && x.op == opConstant && x.kind == kindWhole:
		return Constant(value.Int(-x.constant.Int()))
	case x.isNumber() && x.op == opConstant:
		return Constant(value.Real(-x.constant.Real()))
	}
	return Arithmetic(Subtract, Constant(value.Int(0)), x)
}

// Compare compares two numbers, or a text with a constant one. Between kinds SQLite has rules of its own.
func Compare(op Op, x, y *Node) *Node {
	n := &Node{op: op, args: []*Node{x, y}}
	switch {
	case x.isNumber() && y.isNumber():
		return n
	case x != nil && y != nil && x.kind == kindText && y.kind == kindText && x.op != opConstant && y.op == opConstant:
		n.key = fmt.Sprintf("%s %s %q", x.key, op, y.constant.Text())
		return n
	}
	return nil
}

// Null is x IS NULL, or its opposite.
func Null(x *Node, not bool) *Node {
	if x == nil || x.op == opConstant {
		return nil
	}
	return &Node{op: map[bool]Op{false: opNull, true: opNotNull}[not], args: []*Node{x}}
}

// Like is x LIKE 'prefix%', or its opposite, for a prefix in ASCII.
func Like(x *Node, pattern string, not bool) *Node {
	prefix, ok := strings.CutSuffix(pattern, "%")
	if !ok || x == nil || x.kind != kindText || x.op == opConstant || strings.ContainsFunc(prefix, func(r rune) bool { return r == '%' || r == '_' || r < ' ' || r > '~' }) {
		return nil
	}
	n := &Node{op: map[bool]Op{false: opPrefix, true: opNotPrefix}[not], args: []*Node{x}, constant: value.String(strings.ToLower(prefix))}
	n.key = fmt.Sprintf("%s %s %q", x.key, n.op, n.constant.Text())
	return n
}

// HasRows holds for the alerts that have a row in a table, as a user sees it.
func HasRows(table int) *Node { return &Node{op: opRows, column: catalog.Ref{Table: table}} }

// And holds where all conditions do.
func And(conditions ...*Node) *Node {
	conditions = slices.DeleteFunc(conditions, func(n *Node) bool { return n == nil })
	if len(conditions) == 0 {
		return nil
	}
	return &Node{op: opAnd, args: conditions}
}

// Or holds where any does.
func Or(conditions ...*Node) *Node {
	if len(conditions) == 0 || slices.Contains(conditions, nil) {
		return nil
	}
	return &Node{op: opOr, args: conditions}
}
