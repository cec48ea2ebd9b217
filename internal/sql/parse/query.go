package parse

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// startsQuery reports whether a query begins at the token that has some index. A bracket begins one if UNION or the like follows its partner.
func (p *parser) startsQuery(at int) bool {
	switch key := p.tokens[at].key; {
	case key == "(" && !p.isMariaDB:
		return slices.Contains([]string{"union", "except", "intersect"}, p.tokens[p.closing[at]+1].key) && p.closing[at] > at
	default:
		return key == "select" || key == "with" || key == "values" && !p.isMariaDB
	}
}

func (p *parser) startsSubquery() bool { return p.is("(") && p.startsQuery(p.at+1) }

func (p *parser) query() *tree.Query {
	defer p.descend()()
	from := p.offset()
	q := &tree.Query{}
	if p.accept("with") {
		q.With = p.withTables()
	}
	// In native SQL, brackets around a whole query mean nothing.
	if after := p.tokens[min(p.closing[p.at]+1, len(p.tokens)-1)]; p.is("(") && !p.isMariaDB && q.With == nil && !continuesQuery[after.key] {
		return bracketed(p, p.query)
	}
	q.Arms = []*tree.Select{p.arm()}
	for operator := p.setOperator(); operator != ""; operator = p.setOperator() {
		arm := p.arm()
		arm.Operator = operator
		q.Arms = append(q.Arms, arm)
	}
	if p.ordering(q); p.is("union") || !p.isMariaDB && p.isAny("except", "intersect") {
		panic(p.errorf("ORDER BY and LIMIT can only follow the last SELECT of a UNION"))
	}
	q.Span = p.span(from)
	return q
}

var continuesQuery = set("union except intersect order limit")

// setOperator reads UNION or the like. It returns "" if there is none.
func (p *parser) setOperator() string {
	if !p.is("union") && (p.isMariaDB || !p.isAny("except", "intersect")) {
		return ""
	}
	operator := strings.ToUpper(p.next().key)
	if operator == "UNION" && p.accept("all") {
		return "UNION ALL"
	}
	if p.is("all") {
		panic(p.errorf("%s ALL is not supported", operator))
	}
	p.accept("distinct")
	return operator
}

func (p *parser) withTables() []*tree.With {
	if p.isMariaDB && p.is("recursive") {
		panic(p.unexpected("a name"))
	}
	p.accept("recursive") // SQLite lets any WITH table read itself
	tables := list(p, func() *tree.With {
		w := &tree.With{Name: p.name()}
		if p.is("(") {
			w.Names = bracketedList(p, p.name)
		}
		if p.expect("as"); !p.isMariaDB {
			w.Hint = p.acceptPhrase("MATERIALIZED", "NOT MATERIALIZED")
		}
		w.Query = bracketed(p, p.query)
		return w
	})
	if !p.isMariaDB && otherStatements[p.key()] {
		panic(p.errorf(onlyReads))
	}
	return tables
}

func (p *parser) arm() *tree.Select {
	from := p.offset()
	switch {
	case p.is("("):
		inner := bracketed(p, p.query)
		if inner.With == nil && len(inner.Arms) == 1 && inner.OrderBy == nil && inner.Limit == nil {
			return inner.Arms[0]
		}
		return selectAll(&tree.Table{Span: p.span(from), Alias: tree.Named("arm"), Query: inner})
	case !p.isMariaDB && p.accept("values"):
		rows := list(p, func() []*tree.Expr {
			p.accept("row")
			return bracketedList(p, p.expr)
		})
		return &tree.Select{Span: p.span(from), Values: rows}
	}
	p.expect("select")
	s := p.selectList()
	if p.accept("from") && (!p.isMariaDB || !p.accept("dual")) {
		s.From = p.tables()
	}
	if p.timeWindowClause(s); p.accept("where") {
		s.Where = p.expr()
	}
	p.grouping(s)
	if !p.isMariaDB && p.accept("window") {
		s.Windows = list(p, p.namedWindow)
	}
	s.Span = p.span(from)
	return s
}

// selectAll returns SELECT * FROM a table.
func selectAll(t *tree.Table) *tree.Select {
	return &tree.Select{Span: t.Span, Items: []tree.Item{{Expr: &tree.Expr{Span: t.Span, Kind: tree.Star}}}, From: []*tree.Table{t}}
}

func (p *parser) selectList() *tree.Select {
	from, s := p.offset(), &tree.Select{}
	if after := p.peek(1); !p.isMariaDB && after.kind != tokenEnd && !slices.Contains([]string{",", ".", "from", "as"}, after.key) {
		s.Stream = p.accept("stream")
	}
	if s.Distinct = p.accept("distinct") || p.isMariaDB && p.accept("distinctrow"); !s.Distinct {
		p.accept("all")
	}
	s.Items = list(p, p.item)
	s.Span = p.span(from)
	return s
}

// fieldsStar reads ksqlDB's record->*, if that comes next. The star's Text is the arrow.
func (p *parser) fieldsStar() *tree.Expr {
	at := 1
	for (p.peek(at).key == "." || p.peek(at).key == "->") && p.peek(at+1).key != "*" {
		at += 2
	}
	if p.isMariaDB || p.peek(at).key != "->" {
		return nil
	}
	from := p.offset()
	var path []tree.Ident
	for !p.accept("*") {
		path = append(path, p.anyName())
		p.next()
	}
	star := p.node(tree.Star, from, "->")
	star.Path = path
	return star
}

func (p *parser) item() tree.Item {
	if from := p.offset(); p.accept("*") {
		return tree.Item{Expr: p.node(tree.Star, from, "")}
	}
	if star := p.fieldsStar(); star != nil {
		return tree.Item{Expr: star}
	}
	item := tree.Item{Expr: p.expr()}
	if item.Expr.Kind == tree.Star {
		return item
	}
	item.Bare = p.isBareAlias()
	if item.Aliased = item.Bare || p.accept("as"); item.Aliased {
		if p.kind() != tokenString && !p.isName(p.peek(0)) {
			panic(p.unexpected("an alias"))
		}
		item.Name = p.ident()
	}
	if p.isMariaDB {
		item.Name.Text = mariaDBName(item)
	}
	return item
}

// grouping reads GROUP BY and HAVING. A window of time may stand before or after each.
func (p *parser) grouping(s *tree.Select) {
	if p.timeWindowClause(s); p.accept("group") {
		p.expect("by")
		if !p.isMariaDB {
			s.GroupBy = p.exprs()
		} else if s.GroupBy = list(p, p.groupKey); p.accept("with") {
			panic(p.unexpected("ROLLUP"))
		}
	}
	if p.timeWindowClause(s); p.accept("having") {
		s.Having = p.expr()
	}
	p.timeWindowClause(s)
}

// ordering reads ORDER BY and LIMIT, or the standard's FETCH FIRST.
func (p *parser) ordering(q *tree.Query) {
	if p.accept("order") {
		p.expect("by")
		q.OrderBy = p.orders()
	}
	count := p.expr
	if p.isMariaDB {
		count = p.wholeNumber
	}
	switch {
	case p.accept("limit"):
		if q.Limit = count(); p.accept(",") {
			q.Offset, q.Limit = q.Limit, count()
		} else if p.accept("offset") {
			q.Offset = count()
		}
	case !p.isMariaDB && p.acceptPhrase("fetch first", "fetch next") != "":
		if q.Limit = p.constant(p.offset(), value.Int(1)); !p.isAny("row", "rows") {
			q.Limit = count()
		}
		p.expectPhrase("rows only", "row only")
	}
}

func (p *parser) orders() []tree.Order {
	return list(p, func() tree.Order {
		o := tree.Order{Expr: p.expr(), Descending: p.acceptPhrase("asc", "desc") == "desc"}
		if !p.isMariaDB && p.accept("nulls") {
			o.Nulls = p.expectPhrase("FIRST", "LAST")
		}
		return o
	})
}
