package parse

import (
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// MaxQueryBytes bounds the text of one query.
const MaxQueryBytes = 256 << 10

// Select reads one query, in MariaDB's grammar or else in the native one. An error, here and below, is a *diag.Diagnostic.
func Select(source diag.Source, dialect catalog.Dialect) (*tree.Query, error) {
	g := native
	if dialect == catalog.MariaDB {
		g = mariaDB
	}
	return parseAll(source, g, func(p *parser) *tree.Query {
		if !p.startsQuery(p.at) && !p.is("(") && (p.isMariaDB || otherStatements[p.key()]) {
			panic(p.errorf(onlyReads))
		}
		q := p.query()
		for p.accept(";") {
			continue
		}
		return q
	})
}

const onlyReads = "a filter can only read, so it must be a SELECT"

// otherStatements are the words with which SQLite's other statements begin.
var otherStatements = set(`alter analyze attach begin commit create delete detach drop end explain insert pragma reindex release replace
	rollback savepoint update vacuum`)

// Items reads what stands between SELECT and FROM, in MariaDB's grammar.
func Items(source diag.Source) (*tree.Select, error) {
	return parseAll(source, mariaDB, (*parser).selectList)
}

// Conditions reads what follows WHERE, in MariaDB's grammar. The condition itself may be left out. The query has one arm, with no items.
func Conditions(source diag.Source) (*tree.Query, error) {
	return parseAll(source, mariaDB, func(p *parser) *tree.Query {
		if p.is("where") {
			panic(p.errorf("the conditions are written without WHERE"))
		}
		from, s := p.offset(), &tree.Select{}
		if !p.done() && !p.isAny("group", "having", "order", "limit", ";") {
			s.Where = p.expr()
		}
		p.grouping(s)
		s.Span = p.span(from)
		q := tree.QueryOf(s)
		p.ordering(q)
		p.accept(";")
		return q
	})
}

// Expression reads one native expression. An error is a *diag.Diagnostic.
func Expression(source diag.Source) (*tree.Expr, error) {
	return parseAll(source, native, (*parser).expr)
}

// parseAll applies a rule that must take all the text.
func parseAll[T any](source diag.Source, g *grammar, rule func(*parser) T) (_ T, err error) {
	defer diag.Catch(&err)
	checkText(source)
	p := newParser(source, g)
	result := rule(p)
	switch {
	case p.done():
		return result, nil
	case p.isMariaDB:
		panic(p.unexpected("the end"))
	}
	panic(p.syntaxError())
}

func checkText(source diag.Source) {
	if len(source.SQL) > MaxQueryBytes {
		panic(source.At(0, "the query is over the limit of %d KiB", MaxQueryBytes>>10))
	}
	if i := strings.IndexByte(source.SQL, 0); i >= 0 {
		panic(source.At(i, "the query holds a NUL character"))
	}
}
