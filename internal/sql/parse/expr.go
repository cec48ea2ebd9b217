package parse

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

func (p *parser) expr() *tree.Expr    { return p.binding(levelOr) }
func (p *parser) exprs() []*tree.Expr { return list(p, p.expr) }

// node returns an expression that ends with the last token that was read. It begins at its caret, or at its first argument if that is earlier.
func (p *parser) node(kind tree.Kind, caret int, text string, args ...*tree.Expr) *tree.Expr {
	e := &tree.Expr{Span: p.span(caret), Kind: kind, Text: text}
	if len(args) > 0 && args[0].IsTyped() {
		e.From = min(caret, args[0].From)
	}
	p.adopt(e, args...)
	return e
}

func (p *parser) operator(caret int, op string, args ...*tree.Expr) *tree.Expr {
	return p.node(tree.Operator, caret, op, args...)
}

// adopt adds arguments to an expression, and checks the height of its tree.
// The parser reads a + b + c in a loop, so the limit on its own recursion does not bound that height.
func (p *parser) adopt(e *tree.Expr, args ...*tree.Expr) {
	for _, arg := range args {
		e.Args = append(e.Args, arg)
		p.heights[e] = max(p.heights[e], p.heights[arg]+1)
		p.checkDepth(p.heights[e], p.maxHeight)
	}
	e.To = max(e.To, p.lastEnd())
}

// binding reads an expression whose operators bind at least as tightly as the given level.
func (p *parser) binding(least level) *tree.Expr {
	defer p.descend()()
	from := p.offset()
	left := p.prefixed(least)
	for {
		left.From, left.To = from, p.lastEnd()
		caret := p.offset()
		op, negated, length := p.peekOperator()
		level := p.levels[op]
		if level < least {
			return left
		}
		p.skip(length)
		left = p.infix(left, cmp.Or(p.synonyms[op], op), caret, level)
		if negated {
			left = p.operator(caret, tree.OpNot, left)
		}
	}
}

const opSimilar = "similar_to"

// peekOperator returns what may be an operator, whether NOT comes before it, and how many tokens they take.
func (p *parser) peekOperator() (op string, negated bool, length int) {
	first, second := p.peek(0), p.peek(1)
	switch {
	case p.is(">", ">") && first.end == second.start:
		return ">>", false, 2
	case p.is("not", "null"):
		return "notnull", false, 2
	case p.is("not") && slices.Contains([]string{"between", "in", "like", "glob", "regexp", "rlike", "match"}, second.key):
		return second.key, true, 2
	case p.is("similar", "to"):
		return opSimilar, false, 2
	case p.is("not", "similar", "to"):
		return opSimilar, true, 3
	}
	return first.key, false, 1
}

// infix reads what follows an operator.
func (p *parser) infix(left *tree.Expr, op string, caret int, own level) *tree.Expr {
	switch op {
	case "is":
		if p.isMariaDB {
			return p.mariaDBTest(left, caret)
		}
		return p.test(left, caret)
	case "isnull":
		return p.operator(caret, tree.OpIs, left, &tree.Expr{})
	case "notnull":
		return p.operator(caret, tree.OpNot, p.operator(caret, tree.OpIs, left, &tree.Expr{}))
	case "in":
		return p.membership(left, caret)
	case "between":
		return p.between(left, caret)
	case "collate":
		return p.operator(caret, op, left, p.word())
	}
	if p.isMariaDB && own == levelEqual && p.isAny("any", "some", "all") && p.peek(1).key == "(" {
		return p.quantified(left, op, caret)
	}
	right := p.binding(own + 1)
	isChain := (op == tree.OpAnd || op == tree.OpOr) && left.Is(tree.Operator, op)
	switch {
	case isChain && (p.isMariaDB || left.From == left.Args[0].From): // native SQL keeps a group that has brackets
		p.adopt(left, right)
		return left
	case op == "match":
		return p.node(tree.Call, caret, op, right, left)
	case (op == tree.OpLike || op == opSimilar) && p.accept("escape"):
		return p.operator(caret, op, left, right, p.binding(own+1))
	}
	return p.operator(caret, op, left, right)
}

// test reads what follows IS in native SQL.
func (p *parser) test(left *tree.Expr, caret int) *tree.Expr {
	negated := p.accept("not")
	if p.accept("distinct", "from") {
		negated = !negated
	}
	var e *tree.Expr
	switch right := p.binding(levelEqual + 1); {
	case isKeyword(right, "true"):
		e = p.operator(caret, tree.OpIsTrue, left)
	case isKeyword(right, "false"):
		e = p.operator(caret, tree.OpIsFalse, left)
	case isKeyword(right, "json"):
		form := cmp.Or(p.acceptPhrase("value", "object", "array", "scalar"), "value")
		e = p.node(tree.Call, caret, "is_json", left, &tree.Expr{Kind: tree.Word, Text: form})
	case isKeyword(right, "unknown"):
		e = p.operator(caret, tree.OpIs, left, &tree.Expr{Span: right.Span})
	default:
		e = p.operator(caret, tree.OpIs, left, right)
	}
	if negated {
		return p.operator(caret, tree.OpNot, e)
	}
	return e
}

// isKeyword reports whether an expression is one word, with no quotes.
func isKeyword(e *tree.Expr, word string) bool {
	return e.Kind == tree.Name && len(e.Path) == 1 && e.Path[0].Quote == 0 && e.Path[0].Is(word)
}

func (p *parser) between(left *tree.Expr, caret int) *tree.Expr {
	lowLevel, highLevel := levelNot, levelEqual+1
	if p.isMariaDB {
		lowLevel, highLevel = levelBetween, levelBetween
	}
	low := p.binding(lowLevel)
	p.expect("and")
	return p.operator(caret, tree.OpBetween, left, low, p.binding(highLevel))
}

// membership reads what follows IN. SQLite allows an empty list, and the name of a table.
func (p *parser) membership(left *tree.Expr, caret int) *tree.Expr {
	switch {
	case p.startsSubquery():
		return p.subquery(caret, tree.OpIn, left)
	case !p.isMariaDB && p.accept("(", ")"):
		return p.operator(caret, tree.OpIn, left)
	case p.isMariaDB || p.is("("):
		return p.operator(caret, tree.OpIn, append([]*tree.Expr{left}, bracketedList(p, p.expr)...)...)
	}
	table := p.namedTable()
	e := p.node(tree.Subquery, caret, tree.OpIn, left)
	e.Query = tree.QueryOf(selectAll(table))
	return e
}

// subquery reads a query in brackets.
func (p *parser) subquery(caret int, use string, args ...*tree.Expr) *tree.Expr {
	query := bracketed(p, p.query)
	e := p.node(tree.Subquery, caret, use, args...)
	e.Query = query
	return e
}

// prefixed reads an operand, with any operators that come before it.
func (p *parser) prefixed(least level) *tree.Expr {
	switch op, caret := p.prefixes[p.key()], p.offset(); {
	case (least <= levelNot || !p.isMariaDB) && p.accept("not"):
		return p.operator(caret, tree.OpNot, p.binding(levelNot))
	case op != "":
		p.next()
		return p.operator(caret, op, p.binding(levelSign))
	case p.accept("+"): // MariaDB ignores it
		return p.binding(levelSign)
	case p.isMariaDB:
		return p.operand()
	}
	return p.selectors(p.operand())
}

// selectors reads the subscripts and the names of fields that follow an operand. They bind more tightly than any operator.
func (p *parser) selectors(e *tree.Expr) *tree.Expr {
	for e.Kind != tree.Literal && e.Kind != tree.Star {
		caret, after := p.offset(), p.peek(1)
		isPath := e.Kind == tree.Name || e.Is(tree.Operator, "[]", ".", "->")
		isField := (p.isName(after) || isPath && after.kind == tokenWord && after.key != "case") && p.peek(2).key != "("
		switch {
		case p.accept("["):
			index := p.expr()
			p.expect("]")
			e = p.operator(caret, "[]", e, index)
		case p.accept("."):
			e = p.operator(caret, ".", e, nameExpr(p.anyName()))
		case isField && isPath && p.accept("->"):
			e = p.operator(caret, "->", e, nameExpr(p.anyName()))
		case isField && p.accept("->"): // the name may be that of a column, which holds a JSON path
			e = p.operator(caret, "->", e, p.path())
		default:
			return e
		}
	}
	return e
}
