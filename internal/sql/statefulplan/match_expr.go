package statefulplan

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file shares out the expressions of DEFINE and MEASURES among the steps that match.go lists.

// readsMatch reports whether an expression is a call that needs to know what has been matched.
func readsMatch(e *tree.Expr) bool {
	return e.Aggregate != nil || e.Is(tree.Call, "first", "last", "next", "classifier", "match_number", "match_rowtime", "match_proctime")
}

// variableRead returns the variable whose row an expression reads, if it is a column of the clause's input or its ROWTIME.
func (m *matching) variableRead(e *tree.Expr) (variable int, reads bool) {
	if e.Kind != tree.Column && e.Kind != tree.Rowtime {
		return 0, false
	}
	if i := slices.Index(m.clause.Variables, e.Relation); i >= 0 {
		return i, true
	}
	return dataflow.AnyVariable, e.Relation == nil || e.Relation == m.input
}

// variablesIn returns the variables whose rows an expression reads. A column that has none before it counts as AnyVariable.
func (m *matching) variablesIn(e *tree.Expr) (variables []int) {
	tree.Walk(e, func(n tree.Node) bool {
		if part, ok := n.(*tree.Expr); ok {
			if variable, reads := m.variableRead(part); reads && !slices.Contains(variables, variable) {
				variables = append(variables, variable)
			}
		}
		return true
	})
	return variables
}

// variableOf returns the one variable whose rows an expression reads.
func (m *matching) variableOf(e *tree.Expr) int {
	variables := m.variablesIn(e)
	if len(variables) > 1 {
		panic(e.Errorf("all the columns here must be those of one variable").
			WithHint("Write the same variable before each of them, as in max(A.mag - A.error)."))
	}
	return append(variables, dataflow.AnyVariable)[0]
}

// readsOnlyCurrentRow reports whether an expression depends on nothing but the row that is being taken for a variable,
// and on the rows just before it.
func (m *matching) readsOnlyCurrentRow(e *tree.Expr, variable int) bool {
	isOther := func(read int) bool { return read != variable && read != dataflow.AnyVariable }
	return e.Find(readsMatch) == nil && !slices.ContainsFunc(m.variablesIn(e), isOther)
}

// overMatch rewrites an expression as one over the rows of the Match operator, and adds to r the calls that this needs.
// variable is the one that is being defined. In a measure it is AnyVariable.
func (m *matching) overMatch(e *tree.Expr, variable int, r *recalled) *tree.Expr {
	return tree.Rewrite(e, func(part *tree.Expr) *tree.Expr {
		isRead := needsRow(part) || part.Is(tree.Call, "prev")
		switch {
		case isRead && m.readsOnlyCurrentRow(part, variable):
			return m.current(part)
		case isRead || part.Is(tree.Call, "first", "last"):
			return r.read(m.navigation(part), part)
		case isOver(part):
			panic(part.Errorf("OVER cannot be used within MATCH_RECOGNIZE").WithHint("Compute it in a subquery, and match the rows of that."))
		case isAggregate(part):
			return r.read(m.aggregate(part), part)
		case part.Is(tree.Call, "next"):
			panic(refuseNext(part))
		case part.Is(tree.Call, "classifier", "match_number") && part.Args != nil:
			panic(part.Errorf("%s() takes no argument", part.Text))
		case part.Is(tree.Call, "classifier"):
			return m.label.Read(0).At(part.Span)
		case part.Is(tree.Call, "match_number"):
			m.spec.Numbered = true
			return m.label.Read(1).At(part.Span)
		case part.Is(tree.Call, "match_rowtime"):
			return tree.NewCall(value.Timestamp, "time_text", eventTime()).At(part.Span)
		case part.Is(tree.Call, "match_proctime"):
			return m.current(tree.NewCall(value.Timestamp, "proctime").At(part.Span))
		}
		return nil
	})
}

func refuseNext(call *tree.Expr) error {
	return call.Errorf("NEXT is not supported, since the next row may not have come yet").
		WithHint("Give that row a variable of its own, and look back from it with PREV.")
}

// read returns an expression that reads the result of a call in place of a part of the query. It adds the call if it is new.
func (r *recalled) read(call dataflow.Recall, part *tree.Expr) *tree.Expr {
	i := slices.Index(r.calls, call)
	if i < 0 {
		i = len(r.calls)
		r.calls = append(r.calls, call)
	}
	return r.results.read(i, part)
}

// navigation compiles FIRST or LAST. Any other value of a variable is that of its last row.
func (m *matching) navigation(e *tree.Expr) dataflow.Recall {
	call := dataflow.Recall{Call: dataflow.Call{Function: dataflow.LastValue}, Variable: m.variableOf(e)}
	if e.Is(tree.Call, "prev") && e.Args[0].Is(tree.Call, "first", "last") {
		// PREV(FIRST(x)) is what PREV(x) was at the first row.
		outer, inner := *e.Args[0], *e
		inner.Args = append([]*tree.Expr{outer.Args[0]}, e.Args[1:]...)
		outer.Args = append([]*tree.Expr{&inner}, outer.Args[1:]...)
		e = &outer
	}
	if e.Is(tree.Call, "first") {
		call.Function = dataflow.FirstValue
	}
	if e.Is(tree.Call, "first", "last") {
		if len(e.Args) > 1 {
			call.Offset = int(rowCount(e.Args[1]))
		}
		e = e.Args[0]
	}
	call.Column = m.addToRow(e)
	return call
}

// aggregate compiles the call of an aggregate function over the rows of a variable.
func (m *matching) aggregate(e *tree.Expr) dataflow.Recall {
	call, clauses := *e, *e.Aggregate
	call.Aggregate, call.Args = &clauses, slices.Clone(e.Args)
	for i, arg := range call.Args {
		if arg.Kind != tree.Literal {
			call.Args[i] = m.ofRow(arg)
		}
	}
	if clauses.Filter != nil {
		clauses.Filter = m.ofRow(clauses.Filter)
	}
	compiled := dataflow.Recall{Call: m.aggregateCall(&call, &m.row), Variable: m.variableOf(e)}
	if compiled.Function == dataflow.FirstValue || compiled.Function == dataflow.LastValue {
		panic(e.Errorf("%s() cannot be used within MATCH_RECOGNIZE", e.Text).WithHint("Use FIRST or LAST."))
	}
	return compiled
}

// current returns an expression that reads a value of the current row from the operator's rows.
func (m *matching) current(e *tree.Expr) *tree.Expr {
	index := m.addToRow(e)
	m.declareRow()
	return m.rowValues.read(index, e)
}

// declareRow gives rowValues a column for each value of the third step so far.
func (m *matching) declareRow() {
	for i, computed := range m.row.items {
		m.rowValues.read(i, computed.expr)
	}
}

// addToRow has the third step compute a value from each row, and returns its index.
func (m *matching) addToRow(e *tree.Expr) int {
	return m.row.add(item{expr: m.ofRow(e), spelling: spelling(e)})
}

// ofRow rewrites an expression over one row, of whichever variable, as one over the rows of the second step.
func (m *matching) ofRow(e *tree.Expr) *tree.Expr {
	if inner := e.Find(readsMatch); inner.Is(tree.Call, "next") {
		panic(refuseNext(inner))
	} else if inner != nil {
		panic(inner.Errorf("%s() cannot be used here, where the value of one row is needed", inner.Text))
	}
	isPrev := func(part *tree.Expr) bool { return part.Is(tree.Call, "prev") }
	return tree.Rewrite(m.withoutVariables(e), func(part *tree.Expr) *tree.Expr {
		switch {
		case isPrev(part):
			if inner := part.Args[0].Find(isPrev); inner != nil {
				panic(inner.Errorf("PREV cannot be inside another").WithHint("Write PREV(value, 2) to look two rows back."))
			}
			return m.previous(part)
		case part.Find(isPrev) == nil && part.Find(needsRow) != nil:
			return m.carry(m.in.item(part))
		}
		return nil
	})
}

// previous returns an expression that reads the result of PREV from the rows of the second step.
func (m *matching) previous(prev *tree.Expr) *tree.Expr {
	call := m.lag(prev, nil)
	i := slices.IndexFunc(m.op.Calls, func(known dataflow.OverCall) bool {
		return known.Call == call.Call && known.Preceding == call.Preceding
	})
	if i < 0 {
		i = len(m.op.Calls)
		m.op.Calls = append(m.op.Calls, call)
	}
	return m.results.read(i, prev)
}

// withoutVariables returns an expression that reads the clause's input wherever another reads the row of a variable.
func (m *matching) withoutVariables(e *tree.Expr) *tree.Expr {
	return tree.Rewrite(e, func(part *tree.Expr) *tree.Expr {
		switch _, reads := m.variableRead(part); {
		case !reads:
			return nil
		case part.Kind == tree.Rowtime:
			return eventTime().At(part.Span)
		}
		return withType(m.input.Read(part.Index), part.Type).At(cmp.Or(part.Span, m.clause.Span))
	})
}
