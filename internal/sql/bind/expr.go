package bind

import (
	"errors"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// expr binds an expression, which may be nil.
func (b *binder) expr(e *tree.Expr, in *scope) *tree.Expr {
	if e == nil {
		return nil
	}
	e = b.preferColumn(e, in)
	var bound *tree.Expr
	switch e.Kind {
	case tree.Literal:
		bound = b.literal(e)
	case tree.Name:
		bound = b.name(e, in)
	case tree.Operator:
		bound = b.operator(e, in)
	case tree.Call:
		bound = b.call(e, in)
	case tree.Cast:
		bound = b.cast(e, b.expr(e.Args[0], in))
	case tree.Subquery:
		bound = b.subquery(e, in)
	case tree.Interval:
		bound = interval(e)
	case tree.Word:
		bound = e
	case tree.Parameter:
		panic(e.Errorf("a filter takes no parameters: write the value in place of %s", e.Text))
	default:
		panic(e.Errorf("%s can stand only in a select list", e.Typed()))
	}
	return b.finished(bound, e.Span)
}

// attempt runs a step that binds an expression. If the expression has a mistake, it returns that instead.
func (b *binder) attempt(at tree.Span, step func() *tree.Expr) (_ *tree.Expr, mistake *diag.Diagnostic) {
	const mistakeCost = 200 // in nodes, since it takes that much longer to find a hint
	b.grow(at)
	var err error
	defer func() {
		if errors.As(err, &mistake) {
			b.size += mistakeCost
		}
	}()
	defer diag.Catch(&err)
	return step(), nil
}

// tolerate is for a step whose mistakes must not stop a stored query. It warns of one, and then returns the fallback.
func (b *binder) tolerate(at tree.Span, fallback *tree.Expr, step func() *tree.Expr) *tree.Expr {
	bound, mistake := b.attempt(at, step)
	if mistake != nil {
		b.add(mistake)
		return fallback
	}
	return bound
}

// preferColumn reads x IS UNKNOWN and x IS JSON as SQLite does, if a column has that name. It returns any other expression as it is.
func (b *binder) preferColumn(e *tree.Expr, in *scope) *tree.Expr {
	var word string
	switch {
	case e.Is(tree.Operator, tree.OpIs) && e.Args[1].IsNull() && strings.EqualFold(e.Args[1].Typed(), "unknown"):
		word = "unknown"
	case e.Is(tree.Call, "is_json") && len(e.Args) == 2 && e.Args[1].Is(tree.Word, "value"):
		word = "json"
	default:
		return e
	}
	name := &tree.Expr{Span: e.Span, Kind: tree.Name, Path: []tree.Ident{{Span: e.Span, Text: word}}}
	testsItself := e.Args[0].Is(tree.Name) && last(e.Args[0].Path).Is(word) // as in json IS JSON
	if testsItself || b.findName(name, in) == nil {
		return e
	}
	return tree.NewOperator(tree.OpIs, e.Args[0], name).At(e.Span)
}

// finished returns a copy of a bound expression that stands for some of the user's text.
func (b *binder) finished(e *tree.Expr, at tree.Span) *tree.Expr {
	b.grow(at)
	e = e.At(at)
	if b.Booleans && e.Type.Truth {
		e.Type = catalog.TypeOf(value.Boolean)
	}
	return e
}

func (b *binder) exprs(exprs []*tree.Expr, in *scope) (bound []*tree.Expr) {
	for _, e := range exprs {
		bound = append(bound, b.expr(e, in))
	}
	return bound
}

// condition binds an expression, which may be nil, whose truth is tested.
func (b *binder) condition(e *tree.Expr, in *scope) *tree.Expr {
	return b.tested(b.expr(e, in))
}

// tested prepares a bound expression, which may be nil, for a test of its truth.
func (b *binder) tested(e *tree.Expr) *tree.Expr {
	if e == nil {
		return nil
	}
	b.truthTrap(e)
	return unquoted(e) // As JSON text, true would count as false.
}

func (b *binder) literal(e *tree.Expr) *tree.Expr {
	bound := typed(e, tree.Constant(e.Value).Type)
	if b.isStrict() {
		return exactLiteral(bound)
	}
	return bound
}

func (b *binder) subquery(e *tree.Expr, in *scope) *tree.Expr {
	bound := &tree.Expr{Kind: tree.Subquery, Text: e.Text, Args: b.exprs(e.Args, in), Query: b.query(e.Query, in, nil), Type: truth}
	switch e.Text {
	case "":
		bound.Type = bound.Query.Arms[0].Items[0].Expr.Type
	case tree.OpIn:
		b.compareWithRows(bound)
	}
	return bound
}

func (b *binder) operator(e *tree.Expr, in *scope) *tree.Expr {
	// The operands of these are not all values.
	switch {
	case e.Is(tree.Operator, "->", ".") && e.Args[1].Is(tree.Name):
		return b.arrow(e, in)
	case e.Is(tree.Operator, "+", "-") && slices.ContainsFunc(e.Args, isMonths):
		return b.addMonths(e, in)
	case isNever(e): // SQLite does not look into it, so a stored query may have a mistake there.
		return b.tolerate(e.Span, typed(integer(0), truth), func() *tree.Expr { return b.applied(e, in) })
	}
	return b.applied(e, in)
}

// isNever reports whether SQLite's parser takes a condition for false, as it does x IN () and x AND 0.
func isNever(e *tree.Expr) bool {
	isZero := func(arg *tree.Expr) bool {
		return isConstant(arg, value.KindInt) && arg.Value.Int() == 0 || isNever(arg)
	}
	return e.Is(tree.Operator, tree.OpIn) && len(e.Args) == 1 || e.Is(tree.Operator, tree.OpAnd) && slices.ContainsFunc(e.Args, isZero)
}

// applied binds an operator whose operands are all values.
func (b *binder) applied(e *tree.Expr, in *scope) *tree.Expr {
	args := b.exprs(e.Args, in)
	switch op := e.Text; op {
	case "=", "<>", "<", "<=", ">", ">=", tree.OpBetween, tree.OpIn, tree.OpIs:
		b.chainTrap(e)
		return operator(truth, op, b.comparable(op, args)...)
	case tree.OpAnd, tree.OpOr, tree.OpNot, tree.OpIsTrue, tree.OpIsFalse:
		for i := range args {
			args[i] = b.tested(args[i])
		}
		if op == tree.OpNot {
			args[0] = b.twoValued(args[0])
		}
		return operator(truth, op, args...)
	case "+", "-", "*", "/", "%":
		return b.arithmetic(e, args[0], args[1])
	case tree.OpNegate:
		return negated(args[0])
	case tree.OpPlus, tree.OpCollate:
		return operator(args[0].Type, op, args...)
	case "&", "|", "<<", ">>", tree.OpBitNot:
		return operator(catalog.TypeOf(value.Integer), op, args...)
	case "||":
		return concatenation(args[0], args[1])
	case "->":
		return operator(catalog.TypeOf(value.JSON), op, args...)
	case "->>", tree.OpRow:
		return operator(catalog.Type{}, op, args...)
	case "[]":
		return b.subscript(e, args[0], args[1])
	case tree.OpCase, tree.OpCaseOf:
		return b.choice(op, args)
	}
	return b.matching(e, args)
}

// choice binds CASE.
func (b *binder) choice(op string, args []*tree.Expr) *tree.Expr {
	var tests, results []*tree.Expr
	if op == tree.OpCaseOf {
		tests, args = append(tests, args[0]), args[1:]
	}
	for ; len(args) > 1; args = args[2:] {
		tests, results = append(tests, args[0]), append(results, args[1])
	}
	results = append(results, args[0])
	bound := operator(unify(results), op)
	if op == tree.OpCaseOf {
		tests = b.comparable(tree.OpIn, tests)
		bound.Args, tests = append(bound.Args, tests[0]), tests[1:]
	}
	for i, test := range tests {
		if op == tree.OpCase {
			test = b.tested(test)
		}
		bound.Args = append(bound.Args, test, results[i])
	}
	bound.Args = append(bound.Args, last(results))
	return bound
}

// matching binds an operator that matches a text with a pattern.
func (b *binder) matching(e *tree.Expr, args []*tree.Expr) *tree.Expr {
	b.quotedTrap(args[0])
	switch e.Text {
	case tree.OpGlob, tree.OpRegexp:
		return operator(truth, e.Text, args...)
	case tree.OpLike:
		patternFirst := slices.Concat(args[1:2], args[:1], args[2:])
		if chosen := b.resolve(e.Span, tree.OpLike, patternFirst); chosen.Text != tree.OpLike {
			return chosen
		}
		return operator(truth, tree.OpLike, args...)
	}
	return b.resolve(e.Span, strings.ReplaceAll(e.Text, " ", "_"), args)
}
