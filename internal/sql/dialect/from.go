package dialect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// maxTables is the most that MariaDB joins.
const maxTables = 61

// from brings the tables of a FROM into scope.
func (t *translator) from(tables []*tree.Table) {
	for _, parsed := range tables {
		table := t.table(parsed)
		tests := t.using(parsed)
		if parsed.On != nil {
			tests = append(tests, toTruth(t.expr(parsed.On)).expr)
		}
		table.Join, table.On = parsed.Join, tree.And(tests...)
	}
}

// table brings one item of a FROM into scope, and returns it without its join.
func (t *translator) table(parsed *tree.Table) *tree.Table {
	table := &tree.Table{Span: parsed.Span, Path: parsed.Path, Alias: parsed.Alias}
	var outputs []output
	switch with := t.withTable(parsed); {
	case parsed.Query != nil:
		// It cannot see the tables beside it.
		beside := t.scope
		t.scope = beside.outer
		table.Query, outputs = t.derived(parsed.Query, nil, parsed.Span)
		t.scope = beside
		table.Rows = &tree.Relation{Columns: table.Query.Columns()}
	case parsed.Called:
		table.Rows = t.called(parsed)
	case with != nil:
		table.Rows, outputs = &tree.Relation{Name: with.Name.Text, Columns: with.Rows.Columns, With: with.With}, with.outputs
	default:
		stream, problem := t.streams.StreamOf(parsed.Path)
		if problem != nil {
			panic(problem)
		}
		t.readStream(stream, parsed.Span)
		table.Rows = tree.TableOf(stream, stream.Tables[stream.Table(parsed.Path[len(parsed.Path)-1].Text)]).Rows
	}
	table.Rows.Name = cmp.Or(parsed.Alias.Text, table.Rows.Name)
	t.enter(table, outputs)
	return table
}

// withTable returns the WITH table that an item of a FROM names, or nil.
func (t *translator) withTable(parsed *tree.Table) *withTable {
	for s := t.scope; s != nil && len(parsed.Path) == 1; s = s.outer {
		if i := slices.IndexFunc(s.with, func(w withTable) bool { return parsed.Path[0].Is(w.Name.Text) }); i >= 0 {
			return &s.with[i]
		}
	}
	return nil
}

// called binds the call of a table function.
func (t *translator) called(call *tree.Table) *tree.Relation {
	if !t.streams.IsCall(call) {
		if _, problem := t.streams.StreamOf(call.Path); problem != nil {
			panic(problem)
		}
		panic(call.Errorf("%.100s takes no arguments", call.Path[len(call.Path)-1].Text))
	}
	rows, problem := t.streams.Call(call, t.stream)
	if problem != nil {
		panic(problem)
	}
	t.readStream(rows.Stream, call.Span)
	return rows
}

// readStream notes the stream of a table, which must be that of all the others.
func (t *translator) readStream(stream *catalog.Stream, at tree.Span) {
	if t.stream != nil && t.stream != stream {
		panic(at.Errorf("the query reads both %s and %s, and joins between streams are not supported", t.stream.Name, stream.Name))
	}
	t.stream = stream
}

// enter adds a bound table to the scope. outputs are those of a subquery or a WITH table.
func (t *translator) enter(table *tree.Table, outputs []output) *relation {
	s, r := t.scope, &relation{Relation: table.Rows, outputs: outputs}
	if slices.ContainsFunc(s.relations, func(other *relation) bool { return strings.EqualFold(other.Name, r.Name) }) {
		panic(table.Errorf("two tables are named %.100s", r.Name))
	}
	t.addToFrom(table)
	s.relations = append(s.relations, r)
	return r
}

// addToFrom adds a table that no name can refer to.
func (t *translator) addToFrom(table *tree.Table) {
	if len(t.scope.from) == maxTables {
		panic(table.Errorf("a query can join at most %d tables", maxTables))
	}
	t.scope.from = append(t.scope.from, table)
}

// using returns the tests that USING or NATURAL stands for, between the last relation and those before it.
func (t *translator) using(table *tree.Table) (tests []*tree.Expr) {
	last := len(t.scope.relations) - 1
	earlier, r := t.scope.relations[:last], t.scope.relations[last]
	names := each(table.Using, func(column tree.Ident) name { return name{Span: column.Span, column: column.Text} })
	if table.Join == tree.Right && (table.Natural || names != nil) {
		panic(table.Errorf("RIGHT JOIN is supported only with ON"))
	}
	if table.Natural {
		for _, column := range r.Columns {
			if n := (name{Span: table.Span, column: column.Name}); holder(earlier, n) != nil {
				names = append(names, n)
			}
		}
	}
	for _, n := range names {
		other := holder(earlier, n)
		if other == nil || r.index(n.column) < 0 {
			panic(n.Errorf("the column %.100s is not on both sides of the join", n.column))
		}
		r.merged = append(r.merged, strings.ToLower(n.column))
		tests = append(tests, t.compare("=", t.read(other, other.index(n.column), n.Span), t.read(r, r.index(n.column), n.Span)).expr)
	}
	return tests
}
