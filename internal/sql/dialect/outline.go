package dialect

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// An outermost SELECT can be taken apart afterwards, for a user who asks why an alert did not pass.

// Terms returns the conditions of each arm of the query, as filterplan.Query.Outlines takes them. An error is a *diag.Diagnostic.
func (t *Translation) Terms() (terms [][]filterplan.Term, err error) {
	defer diag.Catch(&err)
	for _, arm := range t.arms {
		terms = append(terms, arm())
	}
	return terms, nil
}

// remember keeps what it takes to bind an arm's conditions one by one.
func (t *translator) remember(s *tree.Select, joins []join) {
	scope := t.scope
	t.result.arms = append(t.result.arms, func() (terms []filterplan.Term) {
		t.scope, t.reads = scope, 0
		for _, j := range joins {
			terms = append(terms, filterplan.Term{Text: j.text, Test: j.test, Table: j.table})
		}
		conditions := tree.Conjuncts(s.Where)
		if !scope.aggregated && s.GroupBy == nil {
			conditions = append(conditions, tree.Conjuncts(s.Having)...)
		}
		for _, e := range conditions {
			terms = append(terms, filterplan.Term{Text: e.Typed(), Test: toTruth(t.expr(e)).expr, Operands: t.shownParts(e, false, nil)})
		}
		return terms
	})
}

func varies(e *tree.Expr) bool {
	return e.Kind == tree.Name || e.Kind == tree.Call || e.Kind == tree.Subquery || slices.ContainsFunc(e.Args, varies)
}

// shownParts appends what is compared in a condition, and the columns, subqueries and parts of JSON within that.
func (t *translator) shownParts(e *tree.Expr, compared bool, all []filterplan.Operand) []filterplan.Operand {
	ofJSON := e.Is(tree.Call, "json_extract", "json_value", "json_query") && len(e.Args) == 2
	if e.IsTyped() && (ofJSON || e.Kind == tree.Name || e.Kind == tree.Subquery || compared && e.Kind != tree.Interval && varies(e)) {
		part := filterplan.Operand{Text: e.Typed(), Value: toResult(t.expr(e)), Plain: e.Kind == tree.Name}
		if ofJSON {
			part.Absent = test("=", t.expr(&tree.Expr{Kind: tree.Call, Span: e.Span, Text: "json_exists", Args: e.Args}), whole(0)).expr
		}
		all = filterplan.AddOperand(all, part)
	}
	for _, arg := range e.Args {
		all = t.shownParts(arg, e.IsComparison() || e.Is(tree.Operator, "<=>", tree.OpBetween, tree.OpIn), all)
	}
	return all
}
