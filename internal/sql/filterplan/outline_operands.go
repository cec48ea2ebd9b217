package filterplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Operand is a value that a condition looks at. It is shown to a user who asks why the condition failed.
type Operand struct {
	// Text is the value as its author wrote it.
	Text  string
	Value *tree.Expr
	// Absent is set for a value that is taken from JSON. It holds if the document lacks the value.
	Absent *tree.Expr
	// Plain is set for a column, since reading one cannot fail.
	Plain bool
}

// AddOperand appends an operand to a list, unless the list has it already or is as long as is worth showing.
func AddOperand(all []Operand, operand Operand) []Operand {
	const maxOperands = 12
	if len(all) == maxOperands || slices.ContainsFunc(all, func(o Operand) bool { return o.Text == operand.Text }) {
		return all
	}
	return append(all, operand)
}

// termsOf returns the conditions in the WHERE of a native SELECT.
func termsOf(arm *tree.Select) (terms []Term) {
	var add func(e *tree.Expr)
	add = func(e *tree.Expr) {
		// An AND that the binder has made of one typed condition stays whole.
		isSplit := e.Is(tree.Operator, tree.OpAnd) && !isAlias(arm, e) && (!e.IsTyped() || e.Args[0].IsTyped())
		if !isSplit {
			terms = append(terms, Term{Text: cmp.Or(e.Unbracketed(), "a condition that the plan adds"), Test: e, Operands: appendOperands(nil, arm, e, false)})
			return
		}
		for _, arg := range e.Args {
			add(arg)
		}
	}
	if arm.Where != nil {
		add(arm.Where)
	}
	return terms
}

// isAlias reports whether an expression was typed as the alias of one of a SELECT's items.
func isAlias(arm *tree.Select, e *tree.Expr) bool {
	name := strings.Trim(e.Unbracketed(), "\"`[]")
	return slices.ContainsFunc(arm.Items, func(item tree.Item) bool { return item.Aliased && item.Name.Is(name) })
}

// appendOperands appends the values that e compares, and the columns, subqueries and parts of JSON within them.
// compared is set if e is itself one side of a comparison.
func appendOperands(all []Operand, arm *tree.Select, e *tree.Expr, compared bool) []Operand {
	operand := Operand{Text: e.Unbracketed(), Value: e, Plain: e.Kind == tree.Column}
	if isAlias(arm, e) {
		return AddOperand(all, operand)
	}
	if len(e.Args) == 1 && e.Args[0].Span == e.Span && absent(e.Args[0]) != nil { // The binder converts the value, and the user wants to see it as it came.
		return appendOperands(all, arm, e.Args[0], compared)
	}
	operand.Absent = absent(e)
	varies := e.Find(func(part *tree.Expr) bool {
		return part.Is(tree.Column) || part.Is(tree.Call) || part.Is(tree.Rowtime) || part.Is(tree.Subquery)
	}) != nil
	isShown := operand.Plain || operand.Absent != nil || e.Is(tree.Subquery, "", tree.OpExists) ||
		compared && varies && !e.Is(tree.Operator, tree.OpRow)
	if isShown && e.IsTyped() {
		all = AddOperand(all, operand)
	}
	args := e.Args
	if e.Is(tree.Operator, tree.OpIn) {
		args = args[:1]
	}
	compares := e.IsComparison() || e.Is(tree.Operator, tree.OpBetween, tree.OpIn) || e.Is(tree.Subquery, tree.OpIn)
	for _, arg := range args {
		all = appendOperands(all, arm, arg, compares || compared && !e.IsTyped())
	}
	return all
}

// absent returns [Operand.Absent] for an expression. That is nil unless the expression takes a value from JSON.
func absent(e *tree.Expr) *tree.Expr {
	if len(e.Args) != 2 || !e.Is(tree.Call, "json_extract") && !e.Is(tree.Operator, "->", "->>") {
		return nil
	}
	isNull := func(e *tree.Expr) *tree.Expr { return tree.NewOperator(tree.OpIs, e, tree.Constant(value.Null)) }
	return tree.And(tree.NewOperator(tree.OpNot, isNull(e.Args[0])), isNull(tree.NewOperator("->", e.Args...)))
}
