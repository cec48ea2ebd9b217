package bind

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file has small helpers that test the types of bound expressions, and that build new ones.

// truth is the type of a condition's result.
var truth = catalog.Type{Base: value.Integer, Detail: catalog.Detail{Truth: true}}

func isOf(e *tree.Expr, bases ...value.Type) bool { return slices.Contains(bases, e.Type.Base) }

func isWhole(e *tree.Expr) bool  { return isOf(e, value.Integer, value.Boolean) }
func isReal(e *tree.Expr) bool   { return isOf(e, value.Float, value.Double) }
func isNumber(e *tree.Expr) bool { return isWhole(e) || isReal(e) || isDecimal(e) }

// isText reports whether SQLite holds a value as text, and the value is not JSON.
func isText(e *tree.Expr) bool {
	return isOf(e, value.Text, value.Timestamp, value.Date, value.TimeOfDay)
}

func isConstant(e *tree.Expr, kind value.Kind) bool {
	return e.Kind == tree.Literal && e.Value.Kind() == kind
}

// numberIn returns the number that a text literal spells. It reports false for any other expression.
func numberIn(e *tree.Expr) (value.Value, bool) {
	if !isConstant(e, value.KindText) {
		return value.Null, false
	}
	return function.NumberIn(e.Value.Text())
}

// typed returns a copy of an expression that has another type.
func typed(e *tree.Expr, t catalog.Type) *tree.Expr {
	copied := *e
	copied.Type = t
	return &copied
}

func integer(n int) *tree.Expr { return tree.Constant(value.Int(int64(n))) }
func text(s string) *tree.Expr { return tree.Constant(value.String(s)) }

func call(result catalog.Type, name string, args ...*tree.Expr) *tree.Expr {
	return &tree.Expr{Kind: tree.Call, Text: name, Args: args, Type: result}
}

func operator(result catalog.Type, op string, args ...*tree.Expr) *tree.Expr {
	return &tree.Expr{Kind: tree.Operator, Text: op, Args: args, Type: result}
}

// sqliteTypes has the type of SQLite's own CAST for each type that has one.
var sqliteTypes = map[value.Type]string{value.Integer: "INTEGER", value.Double: "REAL", value.Text: "TEXT", value.Bytes: "BLOB", value.Any: "NUMERIC"}

func sqliteCast(e *tree.Expr, to value.Type) *tree.Expr {
	return &tree.Expr{Kind: tree.Cast, Text: sqliteTypes[to], Args: []*tree.Expr{e}, Type: catalog.TypeOf(to)}
}

// argumentsOf describes bound expressions to package function.
func argumentsOf(exprs []*tree.Expr) []function.Argument {
	args := make([]function.Argument, len(exprs))
	for i, e := range exprs {
		args[i].Type, args[i].Millis = e.Type, countsMillis(e) || isThousandfold(e)
		switch {
		case e.Kind == tree.Word:
			args[i].Word = e.Text
		case e.Kind == tree.Literal || e.Kind == tree.Interval:
			args[i].Constant = &e.Value
		case e.Is(tree.Operator, tree.OpNegate) && isConstant(e.Args[0], value.KindInt):
			args[i].Constant = new(value.Int(-e.Args[0].Value.Int()))
		case e.Is(tree.Operator, tree.OpNegate) && isConstant(e.Args[0], value.KindReal):
			args[i].Constant = new(value.Real(-e.Args[0].Value.Real()))
		}
	}
	return args
}

// commonType returns the type of a value that may be any of some choices.
func commonType(choices []*tree.Expr) catalog.Type { return function.Common(argumentsOf(choices)) }
