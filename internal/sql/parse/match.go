package parse

import (
	"strconv"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// match reads what follows MATCH_RECOGNIZE and its opening bracket.
func (p *parser) match() *tree.Match {
	from := p.tokens[p.at-2].start
	m := &tree.Match{}
	m.Partition, m.OrderBy = p.partitionAndOrder()
	final := -1 // the offset of the word FINAL
	if p.accept("measures") {
		m.Measures = list(p, func() tree.Item {
			if p.is("final") && p.peek(2).key == "(" {
				final = p.offset()
			}
			return p.measure()
		})
	}
	m.AllRows = p.acceptPhrase("one row per match", "all rows per match") == "all rows per match"
	if m.AllRows && final >= 0 {
		panic(p.source.At(final, "FINAL is not supported with ALL ROWS PER MATCH").WithHint("There a measure is over the rows so far."))
	}
	if p.accept("after", "match") {
		p.expect("skip")
		m.Skip, m.SkipTo = p.skipClause()
	}
	p.expect("pattern")
	m.Pattern = bracketed(p, p.alternatives)
	if p.accept("within") {
		m.Within = p.length()
	}
	if p.is("subset") {
		panic(p.errorf("SUBSET is not supported"))
	}
	if p.accept("define") {
		m.Define = list(p, func() tree.Definition {
			variable := p.name()
			p.expect("as")
			return tree.Definition{Variable: variable, Test: p.expr()}
		})
	}
	p.expect(")")
	m.Span = p.span(from)
	return m
}

func (p *parser) measure() tree.Item {
	if p.isAny("final", "running") && p.peek(2).key == "(" {
		p.next() // they are the same where a match gives one row
	}
	item := tree.Item{Expr: p.expr(), Aliased: true}
	p.expect("as")
	item.Name = p.name()
	return item
}

func (p *parser) skipClause() (tree.Skip, tree.Ident) {
	switch skip := tree.Skip(p.expectPhrase(string(tree.PastLastRow), string(tree.ToNextRow), string(tree.ToFirst), string(tree.ToLast), "TO")); skip {
	case tree.PastLastRow, tree.ToNextRow:
		return skip, tree.Ident{}
	case tree.ToFirst:
		return skip, p.name()
	}
	return tree.ToLast, p.name()
}

func (p *parser) alternatives() *tree.Pattern {
	defer p.descend()()
	const maxNesting = 200
	p.checkDepth(p.nesting, maxNesting)
	from := p.offset()
	parts := []*tree.Pattern{p.sequence()}
	for p.accept("|") {
		parts = append(parts, p.sequence())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &tree.Pattern{Span: p.span(from), Parts: parts, Either: true, Least: 1, Most: 1}
}

// sequence always returns a group, even of one part.
func (p *parser) sequence() *tree.Pattern {
	from := p.offset()
	group := &tree.Pattern{Least: 1, Most: 1}
	for more := true; more; more = !p.isAny("|", ")") {
		group.Parts = append(group.Parts, p.repetition())
	}
	group.Span = p.span(from)
	return group
}

// repetition reads a variable or a group, and its quantifier.
func (p *parser) repetition() *tree.Pattern {
	from := p.offset()
	part := &tree.Pattern{Least: 1, Most: 1}
	switch {
	case p.is("permute", "(") || p.is("{", "-"):
		panic(p.errorf("PERMUTE and exclusions are not supported in a pattern"))
	case p.is("("):
		part = bracketed(p, p.alternatives)
	default:
		part.Variable = p.name()
	}
	switch p.acceptPhrase("*", "+", "?", "{") {
	case "*":
		part.Least, part.Most = 0, -1
	case "+":
		part.Most = -1
	case "?":
		part.Least = 0
	case "{":
		part.Least, part.Most = p.repeatRange()
	}
	part.Reluctant = p.accept("?")
	part.Span = p.span(from)
	return part
}

// repeatRange reads the rest of {n}, {n,}, {,m} or {n,m}.
func (p *parser) repeatRange() (least, most int) {
	from := p.offset()
	count := func() int {
		n, err := strconv.ParseInt(p.wholeNumber().Text, 10, 32)
		if err != nil {
			panic(p.source.At(from, "the number of repetitions is too large"))
		}
		return int(n)
	}
	if !p.is(",") {
		least = count()
	}
	if most = least; p.accept(",") {
		if most = -1; !p.is("}") {
			most = count()
		}
	}
	if p.expect("}"); most == 0 || most > 0 && most < least {
		panic(p.source.At(from, "the most repetitions must be above zero, and no fewer than the least"))
	}
	return least, most
}
