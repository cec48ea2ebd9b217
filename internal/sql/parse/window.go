package parse

import (
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// over reads OVER and the window that follows it.
func (p *parser) over() *tree.Window {
	from := p.next().start
	w := &tree.Window{}
	if p.is("(") {
		w = bracketed(p, p.window)
	} else {
		w.Base = p.name()
	}
	w.Span = p.span(from)
	return w
}

func (p *parser) namedWindow() *tree.Window {
	name := p.name()
	p.expect("as")
	w := bracketed(p, p.window)
	w.Name, w.Span = name, p.span(name.From)
	return w
}

func (p *parser) window() *tree.Window {
	w := &tree.Window{}
	if !p.isAny("partition", "order", "range", "rows", "groups", ")") {
		w.Base = p.name()
	}
	w.Partition, w.OrderBy = p.partitionAndOrder()
	unit := p.acceptPhrase("ROWS", "RANGE", "GROUPS")
	if unit == "" {
		return w
	}
	w.Frame = &tree.Frame{Unit: unit, End: tree.Bound{Side: "CURRENT ROW"}}
	isPair := p.accept("between")
	if w.Frame.Start = p.bound("PRECEDING"); isPair {
		p.expect("and")
		w.Frame.End = p.bound("FOLLOWING")
	}
	if p.accept("exclude") {
		w.Frame.Exclude = p.expectPhrase("NO OTHERS", "CURRENT ROW", "GROUP", "TIES")
	}
	return w
}

func (p *parser) partitionAndOrder() (partition []*tree.Expr, order []tree.Order) {
	if p.accept("partition", "by") {
		partition = p.exprs()
	}
	if p.accept("order", "by") {
		order = p.orders()
	}
	return partition, order
}

// bound reads one end of a frame. unbounded is the side on which that end may have no limit.
func (p *parser) bound(unbounded string) tree.Bound {
	switch {
	case p.accept("unbounded"):
		return tree.Bound{Side: p.expectPhrase(unbounded)}
	case p.accept("current", "row"):
		return tree.Bound{Side: "CURRENT ROW"}
	}
	distance := p.expr()
	return tree.Bound{Distance: distance, Side: p.expectPhrase("PRECEDING", "FOLLOWING")}
}

// joinWindow reads Kinesis's OVER after a stream. Its range needs no INTERVAL before it.
func (p *parser) joinWindow() *tree.Window {
	from := p.offset()
	if !p.accept("over", "(", "range") {
		return p.over()
	}
	start := tree.Bound{Side: "PRECEDING", Distance: p.length()}
	p.expect("preceding", ")")
	return &tree.Window{Span: p.span(from), Frame: &tree.Frame{Unit: "RANGE", Start: start, End: tree.Bound{Side: "CURRENT ROW"}}}
}

// within reads ksqlDB's bound on a join.
func (p *parser) within() *tree.Within {
	from := p.next().start
	isPair := p.accept("(")
	w := &tree.Within{Before: p.length()}
	if w.After = w.Before; isPair {
		p.expect(",")
		w.After = p.length()
		p.expect(")")
	}
	if p.accept("grace", "period") {
		w.Grace = p.length()
	}
	w.Span = p.span(from)
	return w
}
