package statefulplan

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// MATCH_RECOGNIZE is planned in these steps:
//
//  1. SQLite computes some values from each row of the input, and the rows are put in order of time.
//  2. An Over operator appends the values that PREV asks for. They do not depend on what is matched.
//  3. SQLite computes all that depends on one row alone: the arguments of FIRST, LAST and the aggregates, and as much of
//     each condition as it can. That is done for many rows at once.
//  4. The Match operator finds the matches. It asks SQLite about the rest of a condition, one row at a time.
//  5. SQLite computes the measures from the operator's results.

// matching compiles one MATCH_RECOGNIZE.
type matching struct {
	// sliding has the first two steps. Its input is that of the clause.
	*sliding
	clause *tree.Match
	input  *tree.Relation
	spec   dataflow.Match

	// row has the values of the third step, and rowValues reads them in the last two.
	row       arguments
	rowValues resultsTable
	// label reads the two columns with which the operator's rows end.
	label tree.Relation
}

// recalled is some calls over the rows of a match, and the columns that have their results.
type recalled struct {
	calls   []dataflow.Recall
	results resultsTable
}

// match compiles MATCH_RECOGNIZE.
func (b *block) match(t *tree.Table) *relation {
	inner := *b
	inner.in = b.table(t.Input, true)
	m := &matching{sliding: &sliding{block: &inner}, clause: t.Match, input: t.Input.Rows}
	if m.in.updating {
		panic(m.clause.Errorf("MATCH_RECOGNIZE is for a stream, and these rows change"))
	}
	m.label.Columns = []catalog.Column{{Name: "classifier", Type: value.Text}, {Name: "match_number", Type: value.Integer}}
	m.readPattern()
	for _, key := range m.clause.Partition {
		m.warnOfCollation(key)
		m.spec.Keys = append(m.spec.Keys, m.addToRow(key))
	}
	sort := m.order()

	var tested, measured recalled
	tests := m.define(&tested)
	items := m.selectMeasures(&measured)

	rows := m.prepareRows(sort)
	m.spec.Recalls, m.spec.Measures = m.typed(tested.calls), m.typed(measured.calls)
	for i, terms := range tests {
		if terms != nil {
			m.spec.Variables[i].Test = m.planSelection(m.output(nil, &tested), []item{one()}, terms)
		}
	}
	node := m.add(&m.spec, rows.node)
	node.Key = strings.Join(m.keys, ", ")
	m.overdue[node] = m.spec.Within == 0 && (m.spec.AllRows || mayGoOn(m.spec.Pattern))
	return m.project(m.output(node, &measured), items, nil).named(t.Rows)
}

// order reads ORDER BY and WITHIN, and returns the operator that sorts the rows.
func (m *matching) order() *dataflow.Sort {
	sort := &dataflow.Sort{}
	var time *tree.Expr
	for i, o := range m.clause.OrderBy {
		m.warnOfCollation(o.Expr)
		switch {
		case i > 0:
			sort.Ties = append(sort.Ties, m.orderTerm(o))
		case o.Descending:
			panic(o.Expr.Errorf("a stream's rows come in rising order of time").WithHint("Leave out DESC, and write the pattern forwards."))
		default:
			time = unwrapped(o.Expr)
		}
	}
	m.time = m.in.timeItem(time)
	if within := m.clause.Within; within != nil {
		length, ok := m.in.length(time, within)
		if !ok || length <= 0 {
			panic(within.Errorf(expectedInterval))
		}
		m.spec.Within = length
	}
	return sort
}

// define adds to the third step what each variable's condition asks of the row alone. It returns the other terms of each.
func (m *matching) define(r *recalled) (tests [][]*tree.Expr) {
	conditions := make([]*tree.Expr, len(m.spec.Variables))
	for _, d := range m.clause.Define {
		i := m.variableNamed(d.Variable)
		if conditions[i] != nil {
			panic(d.Variable.Errorf("%s is defined twice", d.Variable.Text).WithHint("Join its conditions with AND."))
		}
		conditions[i] = d.Test
	}
	tests = make([][]*tree.Expr, len(conditions))
	for i, condition := range conditions {
		var own []*tree.Expr
		for _, term := range tree.Conjuncts(condition) {
			if m.readsOnlyCurrentRow(term, i) {
				own = append(own, term)
			} else {
				tests[i] = append(tests[i], m.overMatch(term, i, r))
			}
		}
		meets := one().expr
		if own != nil {
			meets = tree.NewOperator(tree.OpCase, tree.And(own...), meets, tree.Constant(value.Int(0)))
			meets.Type = catalog.TypeOf(value.Integer)
		}
		m.spec.Variables[i].Column = m.addToRow(meets)
	}
	return tests
}

// selectMeasures returns the items of the last step: the keys, or else all the columns of the input, and then the measures.
func (m *matching) selectMeasures(r *recalled) (items []item) {
	leading := m.clause.Partition
	if m.spec.AllRows {
		leading = nil
		for i := range m.input.Columns {
			leading = append(leading, m.input.Read(i))
		}
	}
	for _, e := range leading {
		items = append(items, item{expr: m.current(e), time: m.in.timing(e), spelling: spelling(e)})
	}
	for _, measure := range m.clause.Measures {
		made := item{expr: m.overMatch(measure.Expr, dataflow.AnyVariable, r), spelling: measure.Name.Text}
		if measure.Expr.Is(tree.Call, "match_rowtime", "match_proctime") {
			made.time = &timing{}
		}
		items = append(items, made)
	}
	return items
}

// prepareRows adds the first three steps to the graph.
func (m *matching) prepareRows(sort *dataflow.Sort) *relation {
	keys := m.partition(&tree.Window{Partition: m.clause.Partition})
	timeIndex := m.args.add(m.time)
	rows := m.project(m.in, m.args.items, nil)
	rows = m.then(m.timeBy(rows, timeIndex, m.time), sort)
	for i := range m.op.Calls {
		m.op.Calls[i].Keys = keys
	}
	if m.op.Calls != nil {
		rows = m.then(rows, &m.op)
		rows.node.Key = strings.Join(m.keys, ", ")
	}
	return m.finish(rows, m.row.items)
}

// typed returns calls with the types of their arguments filled in.
func (m *matching) typed(calls []dataflow.Recall) []dataflow.Recall {
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].Type = m.row.items[calls[i].Column].expr.Type.Base
	}
	return calls
}

// output describes rows of the operator that have the results of some calls.
func (m *matching) output(node *dataflow.Node, r *recalled) *relation {
	m.declareRow()
	return &relation{node: node, tables: []table{m.rowValues.table(), r.results.table(), tableOf(&m.label, columnsOf(m.label.Columns))}}
}
