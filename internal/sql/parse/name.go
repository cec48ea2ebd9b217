package parse

import (
	"strings"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// joinWords may be names in native SQL, but an alias that is one of them needs AS.
var joinWords = set("natural left right full outer inner cross")

// isName reports whether a token can be a name in an expression.
func (p *parser) isName(t token) bool {
	return t.kind == tokenName || t.kind == tokenWord && !p.reserved[t.key]
}

// name reads a name in a query. SQLite also takes a string for one.
func (p *parser) name() tree.Ident {
	if !p.isName(p.peek(0)) && (p.isMariaDB || p.kind() != tokenString) {
		panic(p.unexpected("a name"))
	}
	return p.ident()
}

// anyName reads a name where no keyword could be meant, so that even a reserved word will do.
func (p *parser) anyName() tree.Ident {
	if p.kind() == tokenWord {
		return p.ident()
	}
	return p.name()
}

// statementName reads a name outside a query.
func (p *parser) statementName() tree.Ident {
	name := p.anyName()
	if p.is("-") && p.offset() == name.To {
		panic(p.errorf("a name with a hyphen goes in double quotes"))
	}
	return name
}

// dottedName reads a name that may have several parts, such as virtual.public.x, and joins them.
func (p *parser) dottedName() tree.Ident {
	name := p.statementName()
	parts := []string{name.Text}
	for p.accept(".") {
		parts = append(parts, p.statementName().Text)
	}
	return tree.Ident{Span: p.span(name.From), Text: strings.Join(parts, ".")}
}

// ident reads the current token, whatever it is, as a name.
func (p *parser) ident() tree.Ident {
	t := p.next()
	name := tree.Ident{Span: p.span(t.start), Text: p.typed(t)}
	if quote := name.Text[:1]; strings.ContainsAny(quote, "'\"`[") {
		name.Quote, name.Text = quote[0], name.Text[1:len(name.Text)-1]
		if p.isMariaDB && t.kind == tokenString {
			name.Text = p.unescape(t)
		} else if quote != "[" {
			name.Text = strings.ReplaceAll(name.Text, quote+quote, quote)
		}
	}
	return name
}

// isBareAlias reports whether the current token is an alias that has no AS before it.
func (p *parser) isBareAlias() bool {
	if !p.isName(p.peek(0)) {
		return p.kind() == tokenString
	}
	return p.isMariaDB || !joinWords[p.key()] && !p.is("indexed") && !p.startsClause()
}

// startsClause reports whether a word that is not reserved begins a clause here.
func (p *parser) startsClause() bool {
	after := p.peek(1)
	switch p.key() {
	case "window":
		return p.startsTimeWindow() || p.peek(2).key == "as"
	case "emit":
		return after.key == "changes" || after.key == "final"
	case "partition", "windowed":
		return after.key == "by"
	case "within":
		return after.key == "(" || after.key == "interval" || after.kind == tokenNumber || after.kind == tokenString
	case "over":
		return after.key == "(" || p.isName(after) && !joinWords[after.key] && (after.key != "window" || p.peek(3).key != "as")
	case "for":
		return after.key == "system_time"
	case "with":
		return after.key == "(" || after.key == "ordinality"
	case "match_recognize":
		return after.key == "("
	case "fetch":
		return after.key == "first" || after.key == "next"
	}
	return false
}

// path reads a name with dots in it, which may end in a star.
func (p *parser) path() *tree.Expr {
	from := p.offset()
	e := &tree.Expr{Kind: tree.Name, Path: []tree.Ident{p.name()}}
	for e.Kind == tree.Name && (!p.isMariaDB || len(e.Path) < 3) && p.accept(".") {
		if p.accept("*") {
			e.Kind = tree.Star
		} else {
			e.Path = append(e.Path, p.anyName())
		}
	}
	e.Span = p.span(from)
	return e
}

// nameExpr returns an expression that is one name.
func nameExpr(name tree.Ident) *tree.Expr {
	return &tree.Expr{Span: name.Span, Kind: tree.Name, Path: []tree.Ident{name}}
}
