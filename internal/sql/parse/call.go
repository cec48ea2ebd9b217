package parse

import (
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

func (p *parser) call() *tree.Expr {
	name := p.ident()
	e := p.node(tree.Call, name.From, lower(name.Text))
	p.expect("(")
	switch {
	case p.is(")"):
	case (!p.isMariaDB || e.Text == "count") && p.accept("*"):
	case p.isMariaDB:
		p.adopt(e, p.mariaDBArguments(e)...)
	case e.Text == "cast":
		e = p.cast(name.From)
	case e.Text == "try_cast":
		p.adopt(e, p.cast(name.From))
	default:
		p.adopt(e, p.nativeArguments(e)...)
	}
	p.expect(")")
	if !p.isMariaDB && e.Kind == tree.Call {
		p.aggregateClauses(e)
	}
	e.To = p.lastEnd()
	return e
}

// cast gives its node the first number in the type's brackets, if there is one, as its Value.
func (p *parser) cast(from int) *tree.Expr {
	operand := p.expr()
	p.expect("as")
	var size value.Value
	if n, err := strconv.ParseUint(p.typed(p.peek(2)), 10, 31); err == nil && p.peek(1).key == "(" {
		size = value.Int(int64(n))
	}
	name, typ := p.castType()
	e := p.node(tree.Cast, from, name, operand)
	e.Value = size
	e.Type = typ
	return e
}

// separators are the keywords that may stand in place of a function's commas, in their order.
var separators = map[string][]string{
	"substring": {"from", "for"}, "substr": {"from", "for"}, "overlay": {"placing", "from", "for"}, "step": {"by"},
}

// unitFirst are the functions whose first argument is a unit of time.
var unitFirst = set("timestampdiff timestampadd timestampsub dateadd datesub timeadd timesub")

// nativeArguments reads what stands in the brackets of a call.
func (p *parser) nativeArguments(e *tree.Expr) []*tree.Expr {
	switch name := e.Text; {
	case name == "extract" && p.peek(1).key == "from", unitFirst[name] && p.peek(1).key == ",":
		unit := p.unit()
		p.expectPhrase(",", "from")
		return append([]*tree.Expr{unit}, p.exprs()...)
	case name == "position":
		args := []*tree.Expr{p.binding(levelBitOr)}
		for p.acceptPhrase("in", "from", ",") != "" {
			args = append(args, p.expr())
		}
		return args
	case name == "transform" || name == "filter" || name == "reduce":
		args := []*tree.Expr{p.expr()}
		for p.accept(",") {
			args = append(args, p.lambdaOrExpr())
		}
		return args
	case name == "trim":
		return p.trimArguments()
	case name == "struct" && p.peek(1).key == ":=":
		return p.pairs(p.fieldName, ":=")
	case strings.HasPrefix(name, "json_") && p.hasJSONKeywords():
		return p.jsonArguments()
	}
	args := p.plainArguments(e)
	switch {
	case e.Text == "map" && len(args) == 1 && p.accept(":="):
		if args = append(args, p.expr()); p.accept(",") {
			args = append(args, p.pairs(p.expr, ":=")...)
		}
	case e.Is(tree.Call, "floor", "ceil", "ceiling") && p.accept("to"):
		args = append(args, p.unit())
	case p.accept("order", "by"):
		aggregateOf(e).OrderBy = p.orders()
	}
	p.nullTreatment(e)
	return args
}

func (p *parser) plainArguments(e *tree.Expr) []*tree.Expr {
	if p.acceptPhrase("distinct", "all") == "distinct" {
		aggregateOf(e).Distinct = true
	}
	if !p.isMariaDB && p.isAny(")", "order") {
		return nil
	}
	args := p.exprs()
	for _, keyword := range separators[e.Text] {
		if p.accept(keyword) {
			args = append(args, p.expr())
		}
	}
	return args
}

// lambdaOrExpr reads x => body or (k, v) => body, if that comes next. The operator's arguments are the parameters and the body.
func (p *parser) lambdaOrExpr() *tree.Expr {
	from := p.offset()
	length := 1
	if p.is("(") {
		for length = 3; p.peek(length-1).key == ","; {
			length += 2
		}
	}
	if p.peek(length).key != "=" || p.peek(length+1).key != ">" {
		return p.expr()
	}
	var params []*tree.Expr
	hasBrackets := p.accept("(")
	for more := true; more; more = hasBrackets && p.accept(",") {
		name := p.anyName()
		param := p.node(tree.Name, name.From, "")
		param.Path = []tree.Ident{name}
		params = append(params, param)
	}
	if hasBrackets {
		p.expect(")")
	}
	p.skip(2)
	return p.operator(from, "=>", append(params, p.expr())...)
}

// pairs reads a list such as a := 1, b := 2, and returns each key followed by its value.
func (p *parser) pairs(key func() *tree.Expr, separator string) (args []*tree.Expr) {
	for more := true; more; more = p.accept(",") {
		args = append(args, key())
		p.expect(separator)
		args = append(args, p.expr())
	}
	return args
}

// fieldName keeps its letter case, since it is written in results.
func (p *parser) fieldName() *tree.Expr {
	name := p.anyName()
	return p.node(tree.Word, name.From, name.Text)
}

// unit reads a unit of time, such as DAY or 'days', and gives it in the singular.
func (p *parser) unit() *tree.Expr {
	e := p.word()
	e.Text = unitName(e.Text)
	return e
}

// trimArguments returns the text, what to remove, and from which side. SQLite's trim(a) and trim(a, b) are left as they are.
func (p *parser) trimArguments() []*tree.Expr {
	side, remove := &tree.Expr{Kind: tree.Word, Text: "both"}, &tree.Expr{Value: value.String(" ")}
	after := p.peek(1)
	isSided := p.isAny("both", "leading", "trailing") && (p.isMariaDB || after.key == "from" || after.kind == tokenString || p.isName(after))
	if isSided {
		side = p.word()
	}
	if !p.is("from") || p.isMariaDB && !isSided {
		first := p.expr()
		switch {
		case isSided || p.is("from"):
			remove = first
		case p.isMariaDB:
			return []*tree.Expr{first, remove, side}
		case p.accept(","):
			return append([]*tree.Expr{first}, p.exprs()...)
		default:
			return []*tree.Expr{first}
		}
	}
	p.expect("from")
	return []*tree.Expr{p.expr(), remove, side}
}

func aggregateOf(e *tree.Expr) *tree.Aggregate {
	if e.Aggregate == nil {
		e.Aggregate = &tree.Aggregate{}
	}
	return e.Aggregate
}

func (p *parser) nullTreatment(e *tree.Expr) {
	if p.acceptPhrase("ignore nulls", "respect nulls") == "ignore nulls" {
		aggregateOf(e).IgnoreNulls = true
	}
}

// aggregateClauses reads what may follow the brackets of a call.
func (p *parser) aggregateClauses(e *tree.Expr) {
	if p.accept("within", "group", "(") {
		p.expect("order", "by")
		aggregateOf(e).OrderBy = p.orders()
		p.expect(")")
	}
	p.nullTreatment(e)
	if p.accept("filter", "(") {
		p.expect("where")
		aggregateOf(e).Filter = p.expr()
		p.expect(")")
	}
	if after := p.peek(1); p.is("over") && (after.key == "(" || after.kind == tokenString || p.isName(after)) {
		aggregateOf(e).Over = p.over()
	}
}
