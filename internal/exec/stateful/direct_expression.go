package stateful

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// expression gives what SQLite would give for a part of a [directQuery], or else marks the row as unsure.
type expression func(r *splitRow) value.Value

// truth is a value of SQL's logic. In this order, AND gives the least of its operands, and OR the greatest.
type truth uint8

const (
	isFalse truth = iota
	isUnknown
	isTrue
)

var truthValues = [...]value.Value{isFalse: value.Int(0), isUnknown: value.Null, isTrue: value.Int(1)}

// comparisons says of each operator whether it holds when its first operand is the less, when the two are equal, and otherwise.
var comparisons = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, "=": {false, true, false},
	">": {false, false, true}, ">=": {false, true, true}, "<>": {true, false, true},
}

// quickFunctions are written in Go, and take little time unless an argument is over maxQuickArgumentBytes.
// A query that groups by a day or an hour calls one of them for each result.
var quickFunctions = []string{"date_format", "time_text", "as_time"}

const maxQuickArgumentBytes = 256

// compileExpression returns nil for an expression that needs SQLite.
func compileExpression(e *tree.Expr, stream *catalog.Stream) expression {
	switch {
	case e.Kind == tree.Column:
		column := e.Index
		return func(r *splitRow) value.Value { return decodeFirst(r.columns(column, column+1)) }
	case e.Kind == tree.Literal && e.Value.Kind() != value.KindReal: // SQLite may round the digits of a real differently than Go
		constant := e.Value
		return func(*splitRow) value.Value { return constant }
	case e.Kind == tree.Rowtime:
		return func(r *splitRow) value.Value { return value.Int(r.time) }
	case e.Kind != tree.Operator && !e.Is(tree.Call, quickFunctions...):
		return nil
	}
	args := make([]expression, len(e.Args))
	for i, arg := range e.Args {
		args[i] = compileExpression(arg, stream)
		if args[i] == nil {
			return nil
		}
	}
	hasTime := slices.ContainsFunc(e.Args, func(arg *tree.Expr) bool { return arg.Kind == tree.Column && arg.Column().Type == value.Timestamp })
	switch {
	case e.Kind == tree.Call:
		return call(e.Function(stream), args)
	case e.IsComparison():
		return comparison(e.Text, args[0], args[1], hasTime)
	case e.Text == tree.OpBetween:
		return conjunction(comparison(">=", args[0], args[1], hasTime), comparison("<=", args[0], args[2], hasTime))
	case e.Text == tree.OpAnd:
		return conjunction(args...)
	case e.Text == tree.OpOr:
		return disjunction(args...)
	case e.Text == tree.OpNot:
		return func(r *splitRow) value.Value { return truthValues[isTrue-r.truthOf(args[0](r))] }
	case e.Text == tree.OpIs && e.Args[1].IsNull():
		return func(r *splitRow) value.Value { return value.Bool(args[0](r).IsNull()) }
	}
	return nil
}

// call calls the function that SQLite would. It leaves it to SQLite to report an error, and to limit the time that long texts take.
func call(f *catalog.Function, args []expression) expression {
	values := make([]value.Value, len(args))
	return func(r *splitRow) value.Value {
		for i, arg := range args {
			values[i] = arg(r)
			r.unsure = r.unsure || values[i].Kind() >= value.KindText && len(values[i].Text()) > maxQuickArgumentBytes
		}
		if r.unsure {
			return value.Null
		}
		result, err := f.Call(values)
		r.unsure = err != nil
		return result
	}
}

func conjunction(terms ...expression) expression {
	return func(r *splitRow) value.Value {
		least := isTrue
		for _, term := range terms {
			least = min(least, r.truthOf(term(r)))
		}
		return truthValues[least]
	}
}

func disjunction(terms ...expression) expression {
	return func(r *splitRow) value.Value {
		greatest := isFalse
		for _, term := range terms {
			greatest = max(greatest, r.truthOf(term(r)))
		}
		return truthValues[greatest]
	}
}

// truthOf reads a value as a condition.
func (r *splitRow) truthOf(v value.Value) truth {
	switch {
	case v.IsNull():
		return isUnknown
	case v.Kind() != value.KindInt:
		r.unsure = true
	case v.Int() != 0:
		return isTrue
	}
	return isFalse
}

// comparison compares two values of the same kind. A column holds only the kind that its affinity stands for, so SQLite converts
// neither of those. hasTime is set if the collation of TIMESTAMP may apply.
func comparison(operator string, left, right expression, hasTime bool) expression {
	outcomes := comparisons[operator]
	return func(r *splitRow) value.Value {
		a, b := left(r), right(r)
		switch {
		case a.IsNull() || b.IsNull():
			return value.Null
		case a.Kind() != b.Kind():
			r.unsure = true
		case a.Kind() == value.KindText:
			r.unsure = r.unsure || hasTime && !(hasTimeLayout(a.Text()) && hasTimeLayout(b.Text()))
			return value.Bool(outcomes[1+strings.Compare(a.Text(), b.Text())])
		}
		return value.Bool(outcomes[1+value.Compare(a, b)])
	}
}

// hasTimeLayout reports whether the collation of TIMESTAMP takes a text as it is, and does not rewrite it as a time first.
func hasTimeLayout(text string) bool {
	return len(text) == len(value.TimeLayout) && text[10] == ' ' && text[19] == '.' && text[22] != 'Z'
}
