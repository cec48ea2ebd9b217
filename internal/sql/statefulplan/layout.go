package statefulplan

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Operators store rows, so the columns that go into an operator are part of the stored format. The first release chose
// those columns by how a query was spelt, and not by what it means. This file has those rules, which must not change.

// arguments collects the values that SQLite must compute from each row before the row goes to an operator that keeps state.
type arguments struct{ items []item }

// add returns the index of a value, and adds the value first if it is new. A value that is spelt in a new way counts as new.
func (a *arguments) add(next item) int {
	i := slices.IndexFunc(a.items, func(known item) bool { return known.spelling == next.spelling && tree.Equal(known.expr, next.expr) })
	if i >= 0 {
		return i
	}
	a.items = append(a.items, next)
	return len(a.items) - 1
}

// one is the argument of count(*). It also fills a select list that would otherwise be empty.
func one() item { return item{expr: tree.Constant(value.Int(1)), spelling: "1"} }

// record->field counts as the same spelling as record.field, and ROWTIME in any letter case as rowtime().
var (
	fieldArrow  = regexp.MustCompile(`\s*->\s*(\pL)`)
	rowtimeWord = regexp.MustCompile(`(?i:\browtime\b)(\(\))?`)
)

func isBracketed(e *tree.Expr) bool { return strings.HasPrefix(e.Typed(), "(") }

// spelling returns the text of an expression.
func spelling(e *tree.Expr) string {
	switch {
	case e.Kind == tree.Rowtime && e.Relation != nil:
		return "rowtime_of('" + e.Relation.Name + "')"
	case e.Kind == tree.Rowtime:
		return "rowtime()"
	case isRowtime(e):
		return "time_text(" + spelling(e.Args[0]) + ")"
	case e.Kind == tree.Column && !isBracketed(e):
		return columnSpelling(e)
	case e.IsTyped():
		return rowtimeWord.ReplaceAllString(fieldArrow.ReplaceAllString(e.Typed(), ".$1"), "rowtime()")
	case len(e.Args) > 0: // The binder has put a conversion around it.
		return spelling(e.Args[0])
	}
	return cmp.Or(e.Value.Text(), "NULL")
}

// columnSpelling returns the name of a column as it was typed, with any table before it and without any fields after it.
func columnSpelling(e *tree.Expr) string {
	path := strings.Split(strings.Trim(e.Typed(), "() "), ".")
	if i := slices.IndexFunc(path, func(part string) bool { return strings.EqualFold(unquoted(part), e.Column().Name) }); i >= 0 {
		return strings.Join(path[:i+1], ".")
	}
	return e.Column().Name
}

func unquoted(name string) string { return strings.Trim(name, "\"`[] ") }

// spellings returns the spelling of each item.
func spellings(items []item) (all []string) {
	for _, item := range items {
		all = append(all, item.spelling)
	}
	return all
}

// starred returns the item for a column that a star selects.
func (r *relation) starred(e *tree.Expr) item {
	return item{expr: e, time: r.timing(e), spelling: "*." + e.Column().Name}
}

// bare returns the item for a column or the like that is part of a larger expression, to which any brackets around it belong.
func (r *relation) bare(e *tree.Expr) item {
	bare := r.item(e)
	switch e.Kind {
	case tree.Column:
		bare.spelling = columnSpelling(e)
	case tree.Literal:
		bare.spelling = e.Unbracketed()
	}
	return bare
}

// nameOf returns the name of a selected value. In a query that keeps state, brackets around a column are part of its name.
func (b *block) nameOf(selected tree.Item) string {
	isFilter := b.in.stream != nil && !b.hasWith && b.core.From[0].Input == nil && !isGrouped(b.core) && !hasOver(b.core)
	if selected.Aliased || selected.Starred || isFilter || !strings.HasPrefix(selected.Name.Typed(), "(") {
		return selected.Name.Text
	}
	return selected.Name.Typed()
}

// label names an item in the report of a late row.
func (i item) label() string {
	if i.name != "" {
		return i.name
	}
	last := unquoted(i.spelling[strings.LastIndexAny(i.spelling, ".>")+1:])
	isPath := i.expr.Kind == tree.Column || i.expr.Kind == tree.Call && strings.HasPrefix(i.expr.Text, "field_")
	if isPath && !strings.HasSuffix(i.spelling, ")") {
		return last
	}
	return i.spelling
}

// needsRow reports whether an expression is read from the current row, as a column, a subquery or ROWTIME is.
// Any other is computed from the values of its operands. TRUE and FALSE count as columns, since a column may have such a name.
func needsRow(e *tree.Expr) bool {
	switch e.Kind {
	case tree.Column, tree.Subquery, tree.Rowtime:
		return true
	case tree.Literal:
		return strings.EqualFold(e.Unbracketed(), "true") || strings.EqualFold(e.Unbracketed(), "false")
	}
	return e.Is(tree.Call, "proctime") || e.Is(tree.Call, windowColumnNames...)
}

// isStoredWhole reports whether an operator stores the value of an expression, and not those of its operands.
// The NOT of x NOT IN (SELECT ...) is part of that value, but that of NOT x IN (SELECT ...) is not.
func isStoredWhole(e *tree.Expr) bool {
	return needsRow(e) || e.Is(tree.Operator, tree.OpNot) && e.Args[0].Is(tree.Subquery, tree.OpIn) && e.Caret > e.Args[0].From
}

func isTruthTest(e *tree.Expr) bool { return e.Is(tree.Operator, tree.OpIsTrue, tree.OpIsFalse) }

// rewriteTruthTest rewrites x IS TRUE or x IS FALSE. Its last word counts as a column, so that is given to store after the parts of x.
func rewriteTruthTest(e *tree.Expr, rewrite func(*tree.Expr) *tree.Expr, store func(item) *tree.Expr) *tree.Expr {
	test := *e
	test.Args = []*tree.Expr{tree.Rewrite(e.Args[0], rewrite)}
	word := strings.ToUpper(strings.TrimPrefix(e.Text, "is "))
	if text := e.Unbracketed(); strings.HasSuffix(strings.ToUpper(text), word) {
		word = text[len(text)-len(word):]
	}
	store(item{expr: tree.Constant(value.Bool(e.Text == tree.OpIsTrue)), spelling: word})
	return &test
}

// staysAboveJoin reports whether a condition is tested on the rows that a join gives, though it may read only one side.
// The rows that a join has stored have then not been tested.
func staysAboveJoin(e *tree.Expr, readsSurvey bool) bool {
	namesSide := e.Find(func(part *tree.Expr) bool { return part.Relation != nil }) != nil ||
		tree.Find(e, func(part *tree.Expr) bool { return part.Relation != nil && strings.Contains(part.Typed(), ".") }) != nil
	return e.Find(isTruthTest) != nil || !namesSide && !readsSurvey
}

// aliased returns the selected expression whose alias is the whole text of e, or nil.
func (b *block) aliased(e *tree.Expr) *tree.Expr {
	name := unquoted(e.Typed())
	for _, selected := range b.core.Items {
		if selected.Aliased && name != "" && selected.Name.Is(name) {
			return selected.Expr
		}
	}
	return nil
}

// groupTerm returns a term of GROUP BY as it was spelt in the select list, if the term is an alias or a column's number.
func (b *block) groupTerm(term *tree.Expr) *tree.Expr {
	if n, err := strconv.Atoi(term.Typed()); err == nil && n >= 1 && n <= len(b.core.Items) {
		return b.core.Items[n-1].Expr
	}
	isOwnName := term.Kind == tree.Column && strings.EqualFold(term.Column().Name, unquoted(term.Typed()))
	if aliased := b.aliased(term); !isOwnName && tree.Equal(aliased, term) {
		return aliased
	}
	return term
}

// rowtimeColumn is the name of the column in which each table of a join keeps its rows' time.
const rowtimeColumn = "#rowtime"

// kept returns a relation's tables with only the columns that the block keeps of them, and the items that select those.
//
// Unless exact is set, it keeps more than the block reads: any column whose name occurs in the block, and each table's time.
func (b *block) kept(r *relation, exact bool) (tables []table, items []item) {
	reads, names := b.reads(r.from), map[string]bool{}
	if !exact {
		names = namesIn(b.core)
	}
	isRead := func(e *tree.Expr) bool {
		return slices.ContainsFunc(reads, func(read *tree.Expr) bool { return tree.Equal(read, e) })
	}
	for i, t := range slices.Concat(r.tables, r.beside) {
		generous := !exact && i < len(r.tables)
		columns := t.columns
		if !slices.ContainsFunc(columns, func(c column) bool { return c.name == rowtimeColumn }) {
			read := &tree.Expr{Kind: tree.Rowtime, Relation: t.rows}
			columns = append(slices.Clip(columns), column{name: rowtimeColumn, read: read})
		}
		kept := table{rows: t.rows}
		for _, c := range columns {
			if c.read != nil && (isRead(c.read) || generous && (c.name == rowtimeColumn || names[strings.ToLower(c.name)])) {
				items = append(items, r.keptItem(c))
				c.value = nil
				kept.columns = append(kept.columns, c)
			}
		}
		tables = append(tables, kept)
	}
	return tables, items
}

func (r *relation) keptItem(c column) item {
	if c.name == rowtimeColumn && r.find(c.read) == nil {
		return r.item(eventTime())
	}
	return item{expr: c.read, spelling: c.name}
}

// reads returns the parts of the block that read a row. It leaves out those within some items of its FROM.
func (b *block) reads(skipped []*tree.Table) (reads []*tree.Expr) {
	tree.Walk(b.core, func(n tree.Node) bool {
		switch n := n.(type) {
		case *tree.Table:
			return !slices.Contains(skipped, n)
		case *tree.Expr:
			if needsRow(n) {
				reads = append(reads, n)
			}
		}
		return true
	})
	return reads
}

// namesIn returns, in lower case, all the names in a SELECT: those of columns, aliases, tables, windows and functions.
func namesIn(s *tree.Select) map[string]bool {
	names := map[string]bool{}
	note := func(name string) { names[strings.ToLower(name)] = true }
	starred := map[*tree.Expr]bool{}
	tree.Walk(s, func(n tree.Node) bool {
		switch n := n.(type) {
		case *tree.Select:
			for _, selected := range n.Items {
				starred[selected.Expr] = selected.Starred
				if !selected.Starred {
					note(selected.Name.Text)
				}
			}
			for _, w := range n.Windows {
				note(w.Name.Text)
			}
		case *tree.Table:
			note(n.Alias.Text)
			for _, part := range n.Path {
				note(part.Text)
			}
		case *tree.Expr:
			switch {
			case starred[n]:
				return false
			case n.Kind == tree.Column:
				note(n.Column().Name)
			case n.Kind == tree.Call:
				note(n.Text)
			case n.Kind == tree.Rowtime && n.Relation == nil:
				note("rowtime")
			}
		}
		return true
	})
	return names
}
