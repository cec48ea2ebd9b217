package dialect

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// MariaDB resolves names by other rules than SQLite. For example, an alias hides a column in HAVING, and cannot be used in WHERE.

// scope is what the expressions of one SELECT can name.
type scope struct {
	outer *scope
	// from is the SELECT's bound FROM, and relations are those of its tables that can be named.
	from      []*tree.Table
	relations []*relation
	with      []withTable
	// selected is the select list, once it is bound. GROUP BY, HAVING and ORDER BY can use its names.
	selected []output
	// prefersColumn, if set, reports whether a name means a table's column just now, even if the select list has it too.
	prefersColumn func(name string) bool
	mayAggregate  bool
	aggregated    bool
}

type withTable struct {
	*tree.With
	outputs []output
}

// relation is a table in FROM.
type relation struct {
	*tree.Relation
	// outputs has MariaDB's types for the columns of a subquery or a WITH table.
	outputs []output
	// merged lists, in lower case, the columns that USING joins. Without a qualifier, such a name means the earlier table's column.
	merged []string
	// more, if set, returns a relation whose columns can be named as this one's, or nil. They come last, and * leaves them out.
	more func() *relation
}

// output is a column of a query's result.
type output struct {
	operand
	name string
	// table is the relation that it is a column of, unless it has an alias.
	table string
}

func operands(outputs []output) []operand {
	return each(outputs, func(o output) operand { return o.operand })
}

// name is the name of a column. table is empty if it has no qualifier.
type name struct {
	tree.Span
	table, column string
}

// nameOf returns what a Name or a Star says. In stream.table.column the stream is ignored, since FROM has already named it.
func nameOf(e *tree.Expr) name {
	n, path := name{Span: e.Span}, e.Path
	if e.Kind == tree.Name {
		n.column, path = path[len(path)-1].Text, path[:len(path)-1]
	}
	if len(path) > 0 {
		n.table = path[len(path)-1].Text
	}
	return n
}

// index returns the place of a column, or -1.
func (r *relation) index(column string) int {
	return (&catalog.Table{Columns: r.Columns}).Column(column)
}

// column reads a column that the relation is known to have, just as SQLite holds it.
func (r *relation) column(name string) operand { return operand{expr: r.Read(r.index(name))} }

func (r *relation) isMerged(column string) bool {
	return slices.Contains(r.merged, strings.ToLower(column))
}

// matches reports whether a qualifier, which may be empty, can mean this relation.
func (r *relation) matches(qualifier string) bool {
	return qualifier == "" || strings.EqualFold(r.Name, qualifier) || r.Name == objectsTable && strings.EqualFold(qualifier, objectsSynonym)
}

// read returns a relation's column.
func (t *translator) read(r *relation, i int, at tree.Span) operand {
	if t.reads++; t.reads > maxNodes {
		panic(tooLong(at))
	}
	e := r.Read(i).At(at)
	if r.Stored == nil {
		x := operand{expr: e, typ: r.outputs[i].typ, pos: at}
		x.form = ordinary
		return x
	}
	column := e.Column()
	x, ok := declared(e)
	if !ok {
		panic(at.Errorf("%s is of type %s, which only the native dialect can read", column.Name, column.Type))
	}
	x.column, x.pos = column, at
	x.objectID = t.stream.Identity != nil && r.Stored.Call == nil && column.Name == t.stream.Identity.Object[0]
	return x
}

func (t *translator) column(n name) operand {
	for s := t.scope; s != nil; s = s.outer {
		// Outside an aggregate, the select list comes first.
		named := slices.IndexFunc(s.selected, func(o output) bool { return n.table == "" && strings.EqualFold(o.name, n.column) })
		prefersColumn := s.prefersColumn != nil && s.prefersColumn(n.column)
		if named >= 0 && s.mayAggregate && !prefersColumn {
			return s.selected[named].operand
		}
		if r := holder(s.relations, n); r != nil {
			return t.read(r, r.index(n.column), n.Span)
		}
		if named >= 0 {
			return s.selected[named].operand
		}
	}
	if r := holder(t.furtherHolders(n), n); r != nil {
		return t.read(r, r.index(n.column), n.Span)
	}
	panic(t.unknownColumn(n))
}

// exprPreferringColumns binds an expression in which some names mean a table's column before they mean an alias.
// That holds only in a query of the archive. In a filter such a name could be ambiguous, and a stored one would stop working.
func (t *translator) exprPreferringColumns(e *tree.Expr, prefersColumn func(name string) bool) operand {
	if s := t.scope; t.streams.Archive {
		defer func(before func(string) bool) { s.prefersColumn = before }(s.prefersColumn)
		s.prefersColumn = prefersColumn
	}
	return t.expr(e)
}

// holder returns the relation that has a column, or nil.
func holder(relations []*relation, n name) (found *relation) {
	for _, r := range relations {
		if !r.matches(n.table) || r.index(n.column) < 0 || n.table == "" && r.isMerged(n.column) {
			continue
		}
		if found != nil {
			panic(n.Errorf("ambiguous column name: %s", n.column).WithHint("Write %s.%s or %s.%[2]s.", found.Name, n.column, r.Name))
		}
		found = r
	}
	return found
}

func (t *translator) unknownColumn(n name) *diag.Diagnostic {
	var tables []string
	matching := t.furtherHolders(n)
	for s := t.scope; s != nil; s = s.outer {
		for _, r := range s.relations {
			if tables = append(tables, r.Name); r.matches(n.table) {
				matching = append(matching, r)
			}
		}
	}
	if matching == nil && n.table != "" {
		d := n.Errorf("no such table: %.100s", n.table)
		if t.stream != nil && t.stream.Table(n.table) >= 0 {
			return d.WithHint("Add %s to the tables that the query reads.", n.table)
		}
		return d.WithHint("The query reads %s.", strings.Join(tables, ", ")).Suggest(n.table, tables)
	}
	d := n.Errorf("no such column: %.200s", strings.TrimPrefix(n.table+"."+n.column, "."))
	if n.table == "" && slices.Contains(t.aliases, strings.ToLower(n.column)) {
		return d.WithHint("The name of a selected column cannot be used here. Repeat its expression, or test it in HAVING.")
	}
	if t.stream == nil {
		return d
	}
	// A suggestion by spelling would be the u band's count.
	if strings.EqualFold(n.column, "nSources") && slices.ContainsFunc(matching, func(r *relation) bool { return r.index("nDiaSources") >= 0 }) {
		return d.WithHint("Rubin has renamed it nDiaSources.")
	}
	path := []tree.Ident{tree.Named(n.table), tree.Named(n.column)}
	if n.table == "" {
		path = path[1:]
	}
	relations := each(matching, func(r *relation) *tree.Relation { return r.Relation })
	return bind.UnknownColumn(&tree.Expr{Kind: tree.Name, Span: n.Span, Path: path}, relations, nil, "`")
}

// star expands * or table.*.
func (t *translator) star(e *tree.Expr) (outputs []output) {
	n := nameOf(e)
	for _, r := range t.scope.relations {
		if !r.matches(n.table) {
			continue
		}
		for i, column := range r.Columns {
			if n.table != "" || !r.isMerged(column.Name) {
				outputs = append(outputs, output{operand: t.read(r, i, e.Span), name: column.Name, table: r.Name})
			}
		}
	}
	if outputs == nil && n.table == "" {
		panic(e.Errorf("* needs a table to select from"))
	} else if outputs == nil {
		panic(t.unknownColumn(n))
	}
	return outputs
}
