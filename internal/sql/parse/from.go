package parse

import (
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// tables reads what follows FROM.
func (p *parser) tables() []*tree.Table {
	table, join := p.fromItem, p.join
	if p.isMariaDB {
		table, join = p.mariaDBTable, p.mariaDBJoin
	}
	tables := []*tree.Table{table()}
	if !p.isMariaDB && p.isAny("on", "using") {
		panic(p.errorf("a JOIN clause is required before %s", p.found()))
	}
	for kind, natural := join(); kind != ""; kind, natural = join() {
		t := table()
		t.Join, t.Natural = kind, natural
		switch {
		case p.isMariaDB && (kind == tree.Comma || natural):
		case natural && p.isAny("on", "using"):
			panic(p.errorf("a NATURAL join may not have an ON or USING clause"))
		case p.accept("on"):
			t.On = p.expr()
		case t.Within != nil:
			panic(p.errorf("expected ON, found %.30s", p.found()))
		case p.accept("using"):
			t.Using = bracketedList(p, p.name)
		case p.isMariaDB && kind != tree.Inner && !t.Called: // a table function is joined to its alert already
			panic(p.unexpected("ON or USING"))
		}
		t.To = p.lastEnd()
		tables = append(tables, t)
	}
	if tables[0].Within != nil {
		panic(tables[0].Within.Errorf("WITHIN belongs to a join").WithHint("Write a JOIN b WITHIN 5 MINUTES ON ..."))
	}
	return tables
}

// join reads the words of a join, which SQLite takes in any order. It returns "" if there are none.
func (p *parser) join() (_ tree.Join, natural bool) {
	if p.accept(",") {
		return tree.Comma, false
	}
	from, has := p.offset(), map[string]bool{}
	for joinWords[p.key()] {
		has[p.next().key] = true
	}
	if len(has) == 0 && !p.is("join") {
		return "", false
	}
	if !p.isMariaDB && (has["left"] || has["right"] || has["full"]) && p.peek(1).key == "join" && !p.is("join") {
		p.next() // stored queries may have any word in the place of OUTER
	}
	p.expect("join")
	left, right, join := has["left"] || has["full"], has["right"] || has["full"], tree.Inner
	switch isOuter := left || right; {
	case isOuter && (has["inner"] || has["cross"]), has["outer"] && !isOuter:
		panic(p.source.At(from, "unknown join type: %.60s", p.span(from).Typed()))
	case left && right:
		join = tree.Full
	case left:
		join = tree.Left
	case right:
		join = tree.Right
	case has["cross"]:
		join = tree.Cross
	}
	return join, has["natural"]
}

func (p *parser) fromItem() *tree.Table {
	defer p.descend()()
	from := p.offset()
	if after := p.peek(1).key; after == "table" || after == "(" || p.peek(2).key == "(" && after == "unnest" {
		p.accept("lateral") // a table function can always read the tables before it
	}
	t := p.tableSource()
	for t.Span = p.span(from); ; t.Span = p.span(from) {
		switch {
		case p.accept("match_recognize", "("):
			t = &tree.Table{Input: t, Match: p.match()}
		case !p.tableClause(t):
			return t
		}
	}
}

// tableSource reads what gives a table its rows.
func (p *parser) tableSource() *tree.Table {
	switch {
	case p.startsSubquery():
		return &tree.Table{Query: bracketed(p, p.query)}
	case p.is("("):
		return &tree.Table{Nested: bracketed(p, p.tables)}
	case p.accept("table", "("):
		t := p.calledOrNamedTable()
		p.accept(")") // stored queries may lack it
		return t
	}
	return p.calledOrNamedTable()
}

func (p *parser) calledOrNamedTable() *tree.Table {
	if p.isAny("tumble", "hop", "cumulate", "session") && p.peek(1).key == "(" {
		return p.windowTable()
	}
	return p.namedTable()
}

// namedTable reads the name of a table, or the call of a table function.
func (p *parser) namedTable() *tree.Table {
	from := p.offset()
	t := &tree.Table{Path: []tree.Ident{p.name()}}
	for p.accept(".") {
		t.Path = append(t.Path, p.anyName())
	}
	if t.Called = p.is("("); t.Called && !p.accept("(", ")") {
		t.Args = bracketedList(p, p.expr)
	}
	t.Span = p.span(from)
	return t
}

// tableClause reads one of the clauses that may follow a table, and reports whether there was one. Dialects disagree about their order.
func (p *parser) tableClause(t *tree.Table) bool {
	switch isClause := p.startsClause(); {
	case !t.Alias.IsTyped() && (p.isBareAlias() || p.accept("as")):
		if t.Alias = p.name(); p.is("(") {
			t.Names = bracketedList(p, p.name)
		}
	case t.AsOf == nil && p.accept("for", "system_time"):
		p.expect("as", "of")
		t.AsOf = p.binding(levelAdd)
	case t.Within == nil && isClause && p.is("within"):
		t.Within = p.within()
	case t.Over == nil && isClause && p.is("over"):
		t.Over = p.joinWindow()
	case p.accept("with", "ordinality"):
		t.Ordinality = true
	case p.accept("with", "("):
		p.sourceOptions()
	case p.accept("indexed", "by"): // advice for SQLite's planner, which changes no result
		p.name()
	default:
		return p.accept("not", "indexed")
	}
	return true
}
