package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/diag"
)

// Term is one top-level condition of a filter.
type Term struct {
	// Text is as its author wrote it, and SQL is native.
	Text, SQL string
	// Table, if set, is the alias of the table whose rows it chooses. It is then part of that join.
	Table    string
	Operands []Operand
}

// Operand is a value that a condition looks at.
type Operand struct {
	Text, SQL string
	// Absent, for a value taken from JSON, is SQL that holds if the document lacks it.
	Absent string
	// Plain is set for a column, which cannot fail.
	Plain bool
}

// Joined is one table in a filter's FROM.
type Joined struct {
	Text string
	// Required is set if an alert may lack its rows, and then gives no result. Optional is set for a LEFT JOIN.
	Required, Optional bool
	// Outlined is set if its rows are those of the inner outline before. If it has no Text, nobody wrote it.
	Outlined bool

	operator, sql, alias string
	table                *catalog.Table // nil for a subquery or the like
}

// Holds reports whether an operand is a column of the table.
func (j *Joined) Holds(o Operand) bool {
	sql := strings.ToLower(o.SQL)
	return strings.HasPrefix(sql, j.alias+".") || strings.Contains(sql, quote(j.alias)+".") || j.table != nil && j.table.Column(sql) >= 0
}

// Outline is one SELECT of a filter, taken apart so that each join and each condition can be asked about.
type Outline struct {
	Joins []Joined
	Terms []Term
	// Inner is set if its rows go on to a later outline, and Stateful if they go on to a step that keeps state.
	Inner, Stateful bool

	query *Query
	with  string
}

// Outlines returns one for each arm of a query's UNION ALL, each after those of the SELECTs that it reads.
// For SQL that was translated, terms has each arm's conditions.
func (q *Query) Outlines(terms [][]Term) (outlines []*Outline, err error) {
	defer catch(&err)
	stmt := parseSelect(q.Source)
	p := &planner{Query: &Query{Source: q.Source, Stream: q.Stream, Tables: q.Tables}, ctes: map[*ast.TableRef]*ast.CTE{}, aliases: map[string]ast.Expr{}}
	p.gather(stmt, nil, new([]*ast.TableRef))
	for i, core := range stmt.Cores {
		arm, ok := core.(*ast.SelectQuery)
		if !ok || arm.From == nil {
			continue
		}
		if terms == nil {
			outlines = append(outlines, p.outline(q, q.Source.SQL[:stmt.Cores[0].Pos()], arm, nil)...)
		} else {
			outlines = append(outlines, p.outline(q, q.Source.SQL[:stmt.Cores[0].Pos()], arm, append([]Term{}, terms[i]...))...)
		}
	}
	return outlines, nil
}

// outline ends in that of one SELECT. Its terms are given only if it was translated.
func (p *planner) outline(q *Query, with string, arm *ast.SelectQuery, terms []Term) (outlines []*Outline) {
	o := &Outline{query: q, with: with, Terms: terms}
	for _, e := range conjuncts(arm.Where) {
		if terms == nil {
			o.Terms = append(o.Terms, Term{Text: p.typed(e), SQL: p.unaliased(e), Operands: p.operands(e, false, nil)})
		}
	}
	if slices.ContainsFunc(arm.From, func(ref *ast.TableRef) bool { return ref.Join != nil && ref.Join.Type&ast.JoinRight != 0 }) {
		// A later table can then bring back an alert that an earlier one has lost, so they are one step.
		from, to := arm.From[0].Pos(), arm.From[len(arm.From)-1].End()
		o.Joins = []Joined{{Text: q.Source.Original(from, to), Required: true, sql: "(" + q.Source.SQL[from:to] + ")"}}
		return []*Outline{o}
	}
	for _, ref := range arm.From {
		o.addJoin(p, ref, terms == nil)
	}
	if inner := p.alertsWithin(arm.From[0], 0); inner != nil && terms == nil {
		outlines, o.Joins[0].Outlined = p.outline(q, with, inner, nil), true
		outlines[len(outlines)-1].Inner = true
	}
	return append(outlines, o)
}

// alertsWithin returns the SELECT for which a table stands, if that is a single one that begins with the alerts themselves.
func (p *planner) alertsWithin(ref *ast.TableRef, depth int) *ast.SelectQuery {
	const deepest = 4
	stmt := ref.Select
	if cte := p.ctes[ref]; cte != nil {
		stmt = cte.Select
	}
	if stmt == nil || stmt.With != nil || len(stmt.Cores) > 1 || depth == deepest {
		return nil
	}
	inner, ok := stmt.Cores[0].(*ast.SelectQuery)
	if !ok || inner.From == nil {
		return nil
	} else if table := p.streamTable(inner.From[0]); table != nil && table.Main || p.alertsWithin(inner.From[0], depth+1) != nil {
		return inner
	}
	return nil
}

func (p *planner) typed(n ast.Node) string { return p.Source.Original(n.Pos(), n.End()) }

func (o *Outline) addJoin(p *planner, ref *ast.TableRef, asTyped bool) {
	j, start, table := Joined{Text: "a subquery"}, ref.Pos(), p.streamTable(ref)
	if ref.Join != nil {
		j.operator, start, j.Optional = p.text(ref.Join), max(start, ref.Join.End()), ref.Join.Type&ast.JoinLeft != 0
	}
	if ref.Name != nil {
		j.Text = ref.Name.Name.Name
	}
	j.alias, j.table = strings.ToLower(aliasOf(ref)), table
	j.sql = p.Source.SQL[start:ref.End()]
	j.Required = !j.Optional && (table == nil || !table.Main || ref.On != nil || ref.Using != nil)
	if asTyped {
		j.Text = p.Source.Original(start, ref.End())
	}
	o.Terms = slices.DeleteFunc(o.Terms, func(t Term) bool {
		own := ref.Alias != nil && t.Table == quote(ref.Alias.Name)
		if own {
			j.Text, j.sql = t.Text, j.sql+" ON "+t.SQL
		}
		return own
	})
	o.Joins = append(o.Joins, j)
}

// unaliased writes out the selected columns that an expression names, so that it can stand without them.
func (p *planner) unaliased(e ast.Node) string {
	var sql strings.Builder
	from := e.Pos()
	walkExpr(e, func(n ast.Expr) bool {
		if name, ok := n.(*ast.Ident); ok && p.column(name.Name) == nil && p.aliases[strings.ToLower(name.Name)] != nil {
			sql.WriteString(p.Source.SQL[from:n.Pos()] + "(" + p.text(p.aliases[strings.ToLower(name.Name)]) + ")")
			from = n.End()
		}
		return true
	})
	return sql.String() + p.Source.SQL[from:e.End()]
}

// operands appends what is compared in a condition, and the columns, subqueries and parts of JSON within that.
func (p *planner) operands(e ast.Expr, compared bool, all []Operand) []Operand {
	walkExpr(e, func(n ast.Expr) bool {
		operand, sides := Operand{Text: p.typed(n)}, []ast.Expr(nil)
		shown := compared && n == e && find(n, func(n ast.Node) bool { return columnName(n) != nil }) != nil
		switch n := n.(type) {
		case *ast.Ident, *ast.QualifiedRef:
			shown, operand.Plain = true, p.unaliased(n) == p.text(n)
		case *ast.SubqueryExpr, *ast.ExistsExpr:
			shown = true
		case *ast.VectorExpr:
			shown = false
		case *ast.BetweenExpr:
			sides = []ast.Expr{n.X, n.Lo, n.Hi}
		case *ast.InExpr:
			sides = []ast.Expr{n.X}
		case *ast.FuncCall:
			if strings.EqualFold(n.Name.Name, "json_extract") && len(n.Args) == 2 {
				operand.Absent = p.absent(n.Args[0], n.Args[1])
			}
		case *ast.BinaryExpr:
			if n.Op >= ast.OpEq && n.Op <= ast.OpGe {
				sides = []ast.Expr{n.X, n.Y}
			} else if n.Op == ast.OpPtr || n.Op == ast.OpPtr2 {
				operand.Absent = p.absent(n.X, n.Y)
			}
		}
		if shown || operand.Absent != "" {
			operand.SQL = p.unaliased(n)
			all = AddOperand(all, operand)
		}
		for _, side := range sides {
			all = p.operands(side, true, all)
		}
		return sides == nil
	})
	return all
}

func (p *planner) absent(document, path ast.Expr) string {
	return "(" + p.unaliased(document) + ") IS NOT NULL AND (" + p.unaliased(document) + ") -> (" + p.unaliased(path) + ") IS NULL"
}

// AddOperand adds one that is new, unless there are plenty.
func AddOperand(all []Operand, operand Operand) []Operand {
	const plenty = 12
	if len(all) == plenty || slices.ContainsFunc(all, func(o Operand) bool { return o.Text == operand.Text }) {
		return all
	}
	return append(all, operand)
}

// Stream returns the one that it reads.
func (o *Outline) Stream() *catalog.Stream { return o.query.Stream }

// Surviving plans a query that gives rows for the alerts which pass the first so many joins and terms.
func (o *Outline) Surviving(joins, terms int) (*Query, error) {
	from, where := "(SELECT 1)", "1"
	for _, j := range o.Joins[:joins] {
		from += " " + cmp.Or(j.operator, ",") + " " + j.sql
	}
	for _, t := range o.Terms[:terms] {
		where += " AND (" + t.SQL + ")"
	}
	return o.plan("1", from+" WHERE "+where)
}

// Regardless plans a query that selects values whether or not the joins have rows, except for the one join that is required. That may be -1.
// Its columns are named by their places.
func (o *Outline) Regardless(values []string, required int) (*Query, error) {
	from, items := "(SELECT 1)", make([]string, len(values))
	for i, j := range o.Joins {
		if strings.Contains(strings.ToUpper(j.operator), "NATURAL") {
			from += " NATURAL"
		}
		if i != required {
			from += " LEFT"
		}
		from += " JOIN " + j.sql
	}
	for i, value := range values {
		items[i] = value + " AS " + quote(numbered(i))
	}
	return o.plan(strings.Join(items, ", "), from)
}

func (o *Outline) plan(items, from string) (*Query, error) {
	streams := Streams{All: []*catalog.Stream{o.query.Stream}, Default: o.query.Stream.Name, User: o.query.User, Translated: true}
	return Select(diag.Whole("", o.with+"SELECT "+items+" FROM "+from), streams)
}
