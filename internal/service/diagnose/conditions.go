package diagnose

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// fullColumns returns the columns of a probe that shows all that the terms see. The first is a NULL.
// Then each term has its truth, and for each operand both its value and whether it is a JSON key that is absent.
func fullColumns(terms []filterplan.Term) []*tree.Expr {
	columns := []*tree.Expr{null}
	for _, t := range terms {
		columns = append(columns, not(not(t.Test)))
		for _, operand := range t.Operands {
			columns = append(columns, operand.Value, cmp.Or(operand.Absent, number(0)))
		}
	}
	return columns
}

// guardedColumns is for an alert on which fullColumns fails, as when one condition guards another against an error.
// Its columns are laid out in the same way. But it shows only the operands that are plain columns,
// and it stops at the first term that does not hold. Its first column is twice that term's index, plus one if the term is NULL.
func guardedColumns(terms []filterplan.Term) []*tree.Expr {
	stop := tree.NewOperator(tree.OpCase, number(0), number(0))
	columns := []*tree.Expr{stop}
	for i, t := range terms {
		fails := not(tree.NewOperator(tree.OpIsTrue, t.Test))
		stop.Args = append(stop.Args, fails, tree.NewOperator("+", number(2*i), tree.NewOperator(tree.OpIs, t.Test, null)))
		columns = append(columns, number(1))
		for _, operand := range t.Operands {
			if !operand.Plain {
				operand.Value = null
			}
			columns = append(columns, operand.Value, number(0))
		}
	}
	stop.Args = append(stop.Args, number(2*len(terms)))
	return columns
}

var null = tree.Constant(value.Null)

func number(n int) *tree.Expr { return tree.Constant(value.Int(int64(n))) }

func not(e *tree.Expr) *tree.Expr { return tree.NewOperator(tree.OpNot, e) }

// distance measures how far a row is from passing: first by how many steps fail, and then by how early they come.
func distance(steps []wire.Step) int {
	total := 0
	for i, step := range steps {
		if step.Truth != "true" {
			total += maxSteps*maxSteps - i
		}
	}
	return total
}

// untried returns the step of a term that was not evaluated.
func untried(t filterplan.Term) wire.Step {
	return wire.Step{Kind: conditionStep, Text: oneLine(t.Text), Truth: "untried"}
}

// probeRow reads one row of fullColumns or guardedColumns, from left to right.
type probeRow struct {
	outline *filterplan.Outline
	// missing are the joined tables that have no row for the alert.
	missing []filterplan.Joined
	cells   []gjson.Result
	guarded bool
}

func (r *probeRow) next() gjson.Result {
	cell := r.cells[0]
	r.cells = r.cells[1:]
	return cell
}

// conditionSteps turns a probe's row into a step for each term. missing are the joined tables that have no row for the alert.
func conditionSteps(o *filterplan.Outline, row []byte, missing []filterplan.Joined) []wire.Step {
	r := &probeRow{outline: o, missing: missing}
	gjson.ParseBytes(row).ForEach(func(_, cell gjson.Result) bool {
		r.cells = append(r.cells, cell)
		return true
	})
	stop := r.next()
	r.guarded = stop.Type != gjson.Null
	stoppedAt := int(stop.Int()) / 2
	stoppedOnNull := stop.Int()%2 == 1

	var steps []wire.Step
	for i, t := range o.Terms {
		if r.guarded && i > stoppedAt {
			steps = append(steps, untried(t))
			continue
		}
		truth := r.next()
		if r.guarded && i == stoppedAt {
			truth.Type = gjson.False
			if stoppedOnNull {
				truth.Type = gjson.Null
			}
		}
		steps = append(steps, r.step(t, truth))
	}
	return steps
}

// step reads the cells of a term's operands, and returns the term's step.
func (r *probeRow) step(t filterplan.Term, truth gjson.Result) wire.Step {
	step := wire.Step{Kind: conditionStep, Text: oneLine(t.Text), Truth: fmt.Sprint(truth.Bool())}
	// An operand is listed after those that it is part of. So the last one that is absent or NULL is the root cause.
	var absent, nullCause string
	for _, operand := range t.Operands {
		cell := r.next()
		isAbsent := r.next().Bool()
		if r.guarded && !operand.Plain {
			continue
		}
		text := oneLine(operand.Text)
		step.Values = append(step.Values, wire.Value{Text: text, Value: brief(cell.Raw)})
		switch {
		case isAbsent:
			absent = text
		case cell.Type == gjson.Null:
			nullCause = r.explainNull(operand)
		}
	}
	switch {
	case absent != "" && !truth.Bool():
		step.Cause = "the JSON has no such key as " + absent + " asks for"
	case nullCause != "" && !truth.Bool():
		step.Cause = nullCause
	case truth.Type == gjson.Null:
		step.Cause = step.Text + " comes to NULL, which does not pass"
	}
	if truth.Type == gjson.Null {
		step.Truth = "null"
	}
	return step
}

// explainNull says that an operand is NULL. If a joined table with no row is to blame, it names that table.
func (r *probeRow) explainNull(operand filterplan.Operand) string {
	cause := oneLine(operand.Text) + " is NULL"
	allMissing := len(r.missing) == len(r.outline.Joins)
	for _, j := range r.missing {
		if j.Holds(operand) || allMissing {
			return cause + ", as " + oneLine(j.Text) + " has no row for this alert"
		}
	}
	return cause
}

// brief cuts a long value short.
func brief(text string) string {
	if short := fmt.Sprintf("%.300s", text); short != text {
		return short + "..."
	}
	return text
}
