package sqlite

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// level is how tightly an operator binds in SQLite.
type level uint8

const (
	levelOr level = iota + 1
	levelAnd
	levelNot
	levelEqual
	levelLess
	levelBits
	levelAdd
	levelMultiply
	levelConcat
	levelCollate
	levelSign
	levelAtom
)

var levels = map[string]level{
	tree.OpOr: levelOr, tree.OpAnd: levelAnd, tree.OpNot: levelNot,
	"=": levelEqual, "<>": levelEqual, tree.OpIs: levelEqual, tree.OpIsTrue: levelEqual, tree.OpIsFalse: levelEqual,
	tree.OpBetween: levelEqual, tree.OpIn: levelEqual, tree.OpLike: levelEqual, tree.OpGlob: levelEqual, tree.OpRegexp: levelEqual,
	"<": levelLess, "<=": levelLess, ">": levelLess, ">=": levelLess,
	"&": levelBits, "|": levelBits, "<<": levelBits, ">>": levelBits,
	"+": levelAdd, "-": levelAdd, "*": levelMultiply, "/": levelMultiply, "%": levelMultiply,
	"||": levelConcat, "->": levelConcat, "->>": levelConcat, tree.OpCollate: levelCollate,
	tree.OpNegate: levelSign, tree.OpPlus: levelSign, tree.OpBitNot: levelSign,
	tree.OpCase: levelAtom, tree.OpCaseOf: levelAtom, tree.OpRow: levelAtom,
}

// prefixes end in a space, since two minus signs would begin a comment.
var prefixes = map[string]string{tree.OpNot: "NOT ", tree.OpNegate: "- ", tree.OpPlus: "+ ", tree.OpBitNot: "~ "}

// separators stand before the third operand of an operator, and before any further ones.
var separators = map[string]string{tree.OpAnd: " AND ", tree.OpOr: " OR ", tree.OpBetween: " AND ", tree.OpLike: " ESCAPE "}

// keywordCalls are the functions that SQLite calls by a keyword alone.
var keywordCalls = map[string]bool{"current_date": true, "current_time": true, "current_timestamp": true}

func levelOf(e *tree.Expr) level {
	if e.Kind == tree.Operator || e.Is(tree.Subquery, tree.OpIn) {
		return levels[e.Text]
	}
	return levelAtom
}

// expr writes an expression, in brackets if it binds less tightly than least.
func (w *writer) expr(e *tree.Expr, least level) {
	defer w.enter(w.enter(e.Span))
	if levelOf(e) < least {
		w.write("(")
		defer w.write(")")
	}
	switch e.Kind {
	case tree.Literal:
		w.write(literal(e))
	case tree.Interval:
		w.write(constant(e.Value))
	case tree.Word:
		w.write(constant(value.String(e.Text)))
	case tree.Column:
		w.column(e)
	case tree.Output:
		w.write(strconv.Itoa(e.Index + 1))
	case tree.Rowtime:
		w.write("rowtime()")
	case tree.Operator:
		w.operator(e)
	case tree.Call:
		w.call(e)
	case tree.Cast:
		w.clause("CAST(", e.Args[0])
		w.write(" AS ", e.Text, ")")
	case tree.Subquery:
		w.subquery(e)
	default:
		panic("an expression has not been bound: " + e.Typed())
	}
}

func (w *writer) bracketed(exprs []*tree.Expr) {
	w.write("(")
	list(w, exprs, func(e *tree.Expr) { w.expr(e, levelOr) })
	w.write(")")
}

// literal keeps the spelling of a number that was typed, since SQLite may round it differently than Go.
func literal(e *tree.Expr) string {
	if kind := e.Value.Kind(); e.Text != "" && (kind == value.KindInt || kind == value.KindReal) {
		return e.Text
	}
	return constant(e.Value)
}

func constant(v value.Value) string {
	switch v.Kind() {
	case value.KindInt:
		return v.Text()
	case value.KindReal:
		if math.IsInf(v.Real(), 0) {
			return strings.Replace(v.Text(), "Inf", "9e999", 1)
		}
		if size := math.Abs(v.Real()); size < 1e-6 || size >= 1e15 {
			return strconv.FormatFloat(v.Real(), 'e', -1, 64)
		}
		text := strconv.FormatFloat(v.Real(), 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	case value.KindText:
		return "'" + strings.ReplaceAll(v.Text(), "'", "''") + "'"
	case value.KindBlob:
		return "x'" + hex.EncodeToString([]byte(v.Text())) + "'"
	}
	return "NULL"
}

func (w *writer) column(e *tree.Expr) {
	name := columnName(e.Index)
	if r := e.Relation; r.Stored != nil || r.Function != "" {
		name = Quote(e.Column().Name)
	}
	w.write(w.nameOf(e.Relation), ".", name)
}

func (w *writer) operator(e *tree.Expr) {
	own := levels[e.Text]
	switch {
	case own == 0:
		panic("SQLite has no operator " + e.Text)
	case prefixes[e.Text] != "":
		w.write(prefixes[e.Text])
		w.expr(e.Args[0], own)
	case e.Text == tree.OpRow:
		w.bracketed(e.Args)
	case own == levelAtom:
		w.caseOf(e)
	default:
		w.expr(e.Args[0], own)
		w.write(" ", strings.ToUpper(e.Text), " ")
		w.furtherOperands(e, own)
	}
}

// furtherOperands writes what follows the first operand and the operator.
func (w *writer) furtherOperands(e *tree.Expr, own level) {
	if e.Text == tree.OpIn {
		w.bracketed(e.Args[1:])
		return
	}
	for i, arg := range e.Args[1:] {
		if i > 0 {
			w.write(separators[e.Text])
		}
		w.expr(arg, own+1)
	}
}

func (w *writer) caseOf(e *tree.Expr) {
	w.write("CASE")
	args := e.Args
	if e.Text == tree.OpCaseOf {
		w.clause(" ", args[0])
		args = args[1:]
	}
	for ; len(args) > 1; args = args[2:] {
		w.clause(" WHEN ", args[0])
		w.clause(" THEN ", args[1])
	}
	w.clause(" ELSE ", args[0])
	w.write(" END")
}

func (w *writer) call(e *tree.Expr) {
	if keywordCalls[e.Text] && len(e.Args) == 0 {
		w.write(e.Text)
		return
	}
	if member := e.Member(); member >= 0 {
		// Like the call alone, and unlike a column, coalesce has no affinity and no collation.
		w.write("coalesce(", w.nameOf(e.Args[0].Relation), ".", Quote(catalog.MemberName(member)), ", ")
		defer w.write(")")
	}
	w.write(Quote(e.Text))
	a := e.Aggregate
	if a == nil {
		w.bracketed(e.Args)
		return
	}
	w.write("(")
	if a.Distinct {
		w.write("DISTINCT ")
	}
	list(w, e.Args, func(arg *tree.Expr) { w.expr(arg, levelOr) })
	if len(a.OrderBy) > 0 {
		w.write(" ORDER BY ")
		list(w, a.OrderBy, w.order)
	}
	w.write(")")
	if a.Filter != nil {
		w.clause(" FILTER (WHERE ", a.Filter)
		w.write(")")
	}
	if a.Over != nil {
		w.window(a.Over)
	}
}

func (w *writer) subquery(e *tree.Expr) {
	switch e.Text {
	case tree.OpIn:
		w.expr(e.Args[0], levelEqual)
		w.write(" IN ")
	case tree.OpExists:
		w.write("EXISTS ")
	}
	w.write("(")
	w.query(e.Query)
	w.write(")")
}
