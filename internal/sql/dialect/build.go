package dialect

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file builds the nodes of the bound tree.

func exprs(operands []operand) []*tree.Expr {
	return each(operands, func(x operand) *tree.Expr { return x.expr })
}

// apply applies one of SQLite's operators.
func apply(t typ, op string, args ...operand) operand {
	return computed(t, tree.NewOperator(op, exprs(args)...))
}

// test applies an operator whose result is a truth value.
func test(op string, args ...operand) operand { return apply(integerType, op, args...) }

// chain joins conditions with AND or OR.
func chain(op string, tests []operand) operand {
	if len(tests) == 1 {
		return tests[0].as(integerType)
	}
	return test(op, tests...)
}

// casted converts x to one of SQLite's types.
func casted(t typ, x operand, sqliteType string) operand {
	return computed(t, &tree.Expr{Kind: tree.Cast, Text: sqliteType, Args: []*tree.Expr{x.expr}})
}

// native calls one of SQLite's functions, or one of the stream's.
func native(t typ, name string, args ...operand) operand {
	return computed(t, &tree.Expr{Kind: tree.Call, Text: name, Args: exprs(args)})
}

// fold calls an aggregate function.
func fold(t typ, name string, distinct bool, args ...operand) operand {
	x := native(t, name, args...)
	x.expr.Aggregate = &tree.Aggregate{Distinct: distinct}
	return x
}

// helper calls a function of package mariadb.
func helper(t typ, name string, args ...operand) operand {
	return native(t, mariadb.Prefix+name, args...)
}

// folded is like helper, for a function whose result is about as short as its arguments. If they are all constants,
// it calls the function at once, so that gmag > 37/2 reaches the planner as a comparison with a number.
func folded(t typ, name string, args ...operand) operand {
	if slices.ContainsFunc(args, func(x operand) bool { return x.constant == nil }) {
		return helper(t, name, args...)
	}
	v, err := mariadb.Call(name, each(args, func(x operand) value.Value { return *x.constant })...)
	if err != nil || math.IsInf(v.Real(), 0) {
		return helper(t, name, args...)
	}
	return constant(t, v)
}

// each applies a function to the items of a list. It returns nil if there are none.
func each[A, B any](items []A, f func(A) B) []B {
	if len(items) == 0 {
		return nil
	}
	results := make([]B, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}
