package statefulplan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file has the operations that add nodes to the graph.

// maxNodes bounds a graph, since each of its nodes may hold an SQLite database.
const maxNodes = 200

// add appends a node to the graph. The node takes over the key of its first input.
func (c *compiler) add(op dataflow.Operator, inputs ...*dataflow.Node) *dataflow.Node {
	if len(c.graph.Nodes) == maxNodes {
		panic(c.current.source.At(0, "the query is over the limit of %d steps", maxNodes))
	}
	node := &dataflow.Node{Operator: op, Inputs: inputs, Retention: c.current.settings.Retention.Milliseconds()}
	if len(inputs) > 0 {
		node.Key = inputs[0].Key
	}
	for _, input := range inputs {
		c.unordered[node] = c.unordered[node] || c.unordered[input]
		c.overdue[node] = c.overdue[node] || c.overdue[input]
	}
	c.graph.Nodes = append(c.graph.Nodes, node)
	return node
}

// then applies an operator that leaves a relation's columns as they are.
func (c *compiler) then(r *relation, op dataflow.Operator) *relation {
	next := *r
	next.node = c.add(op, r.node)
	return &next
}

// materialize has the graph hold the latest row of each key, unless it does so already.
func (c *compiler) materialize(r *relation) *relation {
	held := *r
	if _, done := r.node.Operator.(*dataflow.Table); !done {
		held.node = c.add(&dataflow.Table{}, r.node)
	}
	held.keyed = true
	held.updating = true
	return &held
}

// keyBy makes the columns at some indexes the key of a relation's rows. names describe them for EXPLAIN.
func (c *compiler) keyBy(r *relation, indexes []int, names []string) *relation {
	r = c.then(r, &dataflow.Rekey{Columns: indexes})
	r.node.Key = strings.Join(names, ", ")
	r.keyed = true
	return r
}

// union merges relations that have the same number of columns. The result takes its column names from the first.
func (c *compiler) union(arms []*relation) *relation {
	if len(arms) == 1 {
		return arms[0]
	}
	r := *arms[0]
	columns := r.columns()
	inputs := []*dataflow.Node{r.node}
	for _, arm := range arms[1:] {
		inputs = append(inputs, arm.node)
		r.updating = r.updating || arm.updating
		for i, other := range arm.columns() {
			columns[i].time = mergeTimings(columns[i].time, other.time)
		}
	}
	r.tables = []table{{columns: columns}}
	r.node = c.add(&dataflow.Union{}, inputs...)
	return &r
}

// newSource adds a source operator that has no query yet.
func (c *compiler) newSource() *dataflow.Node {
	source := &dataflow.Source{}
	c.lateness[source] = c.current.settings.Lateness
	return c.add(source)
}

// source gives a query to the source operator of a node, or to a new one if node is nil. It returns what the query selects.
func (c *compiler) source(q *filterplan.Query, node *dataflow.Node) *relation {
	if node == nil {
		node = c.newSource()
	}
	node.Operator.(*dataflow.Source).Query = q
	if q.Stream.Identity == nil {
		c.use(q.Stream.Name)
	}
	return &relation{node: node, tables: []table{{columns: columnsOf(q.Outputs)}}}
}

// use notes that the graph depends on a declared stream or on another query's relation.
func (c *compiler) use(name string) {
	if !slices.Contains(c.graph.Uses, name) {
		c.graph.Uses = append(c.graph.Uses, name)
	}
}

// project selects some items from those rows of a relation that meet all the terms.
// Over a stream's own tables the SELECT goes to the source operator, and otherwise to a new Map.
func (c *compiler) project(in *relation, items []item, terms []*tree.Expr) *relation {
	q := c.planSelection(in, items, terms)
	var out *relation
	if in.stream != nil {
		out = c.source(q, in.node)
	} else {
		var op dataflow.Operator = &dataflow.Map{Query: q, Updating: in.updating}
		if in.updating && slices.ContainsFunc(in.from, isUnnest) {
			op = &dataflow.Expand{Query: q}
		}
		node := c.add(op, in.node)
		out = &relation{node: node, tables: []table{{columns: columnsOf(q.Outputs)}}, keyed: in.keyed, updating: in.updating}
	}
	for i, item := range items {
		column := &out.tables[0].columns[i]
		column.time = item.time
		out.node.Selected = append(out.node.Selected, column.typ.Column(item.label()))
	}
	return out
}

// planSelection plans SELECT items FROM in WHERE terms.
func (c *compiler) planSelection(in *relation, items []item, terms []*tree.Expr) *filterplan.Query {
	s := &tree.Select{Span: c.current.Query.Span}
	var row *tree.Relation
	if in.stream == nil {
		s.From = []*tree.Table{c.rowTable(in)}
		row = s.From[0].Rows
	}
	resolver := in.resolver(row)
	for _, t := range in.from {
		s.From = append(s.From, resolver.OfTable(t))
	}
	for _, item := range items {
		s.Items = append(s.Items, tree.Item{Expr: resolver.OfExpr(item.expr), Name: tree.Named(item.name)})
	}
	s.Where = tree.And(slices.Concat(in.where, tree.Conjuncts(resolver.OfExpr(tree.And(terms...))))...)
	if in.stream == nil {
		refuseStreams(s, row)
	}
	return c.plan(tree.QueryOf(s))
}

// rowTable returns a table that shows SQLite each row of a node as one alert of a made-up stream.
func (c *compiler) rowTable(r *relation) *tree.Table {
	def := &catalog.Table{Name: "rows", Columns: declared(r.columns()), Single: true, Main: true, Loose: true}
	taken := uniqueNames{}
	for i, column := range def.Columns {
		def.Columns[i].Name = taken.add(cmp.Or(column.Name, "#"+strconv.Itoa(i)))
	}
	return tree.TableOf(&catalog.Stream{Name: def.Name, Tables: []*catalog.Table{def}, Functions: c.scope.All[0].Functions}, def)
}

// resolver returns a rewriter that makes expressions of the query read the relation's columns from where they really are.
// For the output of a node that is row, and for a stream's own tables row is nil.
func (r *relation) resolver(row *tree.Relation) tree.Rewriter {
	return tree.Rewriter{Expr: func(e *tree.Expr) *tree.Expr {
		if e.Kind != tree.Column && e.Kind != tree.Rowtime && !e.Is(tree.Call, windowColumnNames...) {
			return nil
		}
		c, index := findIn(r.tables, e)
		if c == nil {
			return nil
		}
		found := cmp.Or(c.value, e)
		if row != nil {
			found = row.Read(index).At(e.Span)
		}
		if e.Type.Base == value.Any {
			return found
		}
		return withType(found, e.Type)
	}}
}

// refuseStreams refuses a SELECT over the rows of a node that also reads a stream's table. The alert is gone by then.
func refuseStreams(s *tree.Select, row *tree.Relation) {
	for _, t := range tree.Tables(tree.QueryOf(s).Enclosed()) {
		if t.Stored() == nil || t.Rows == row {
			continue
		}
		if t.Called {
			panic(t.Errorf("in a stateful query, %s() must follow a table of the survey's stream", t.Path[len(t.Path)-1].Text).
				WithHint("Join it to that table in a subquery or a WITH table, and select the columns that you need there."))
		}
		panic(t.Errorf("%s cannot be read here, since these rows come from a join, a view or a subquery", t.Stored().Name).
			WithHint("Read it beside the stream's own table, in a subquery or a WITH table, and select the columns that you need there."))
	}
}

// plan plans a query that sees one row at a time, and has SQLite check it.
func (c *compiler) plan(q *tree.Query) *filterplan.Query {
	if bound := tree.Find(q, isWindowBound); bound != nil {
		panic(noWindowFor(bound))
	}
	if call := tree.Find(q, func(e *tree.Expr) bool { return e.Is(tree.Call, "tumble", "hop", "session", "cumulate") }); call != nil {
		panic(call.Errorf("%s cannot be used here", strings.ToUpper(call.Text)).
			WithHint("Write FROM TABLE(%s(TABLE name, DESCRIPTOR(time), INTERVAL ...)) GROUP BY window_start, window_end.", strings.ToUpper(call.Text)))
	}
	planned, err := filterplan.Plan(&bind.Bound{Query: q, Meaning: c.current.Meaning}, c.scope.Streams)
	c.check(err)
	c.warn(planned.Warnings...)
	planned.Raw = true
	_, err = c.scope.Describe(planned)
	c.check(err)
	return planned
}
