package tree

import "slices"

// Node is an *Expr, a *Query, a *Select or a *Table.
type Node interface {
	// parts calls visit for each node that is directly within this one, in the order of the text.
	parts(visit func(Node))
}

// Walk calls visit for a node and, unless that returns false, walks each of the node's parts. It goes into subqueries.
// The query of a WITH table is walked where it is defined, and not where it is read.
func Walk(n Node, visit func(Node) bool) {
	var walk func(Node)
	walk = func(n Node) {
		if visit(n) {
			n.parts(walk)
		}
	}
	walk(n)
}

// Find returns the first node of some type, at or under n, that passes a test. It returns nil if there is none.
func Find[T Node](n Node, test func(T) bool) (found T) {
	done := false
	Walk(n, func(n Node) bool {
		if candidate, ok := n.(T); ok && !done && test(candidate) {
			found, done = candidate, true
		}
		return !done
	})
	return found
}

// Walk calls visit for the expression, which may be nil, and for its parts. Unlike the function [Walk], it stays out of the queries of subqueries.
func (e *Expr) Walk(visit func(*Expr) bool) {
	if e == nil {
		return
	}
	Walk(e, func(n Node) bool {
		part, ok := n.(*Expr)
		return ok && visit(part)
	})
}

// Find returns the first part that [Expr.Walk] visits and that passes a test, or nil.
func (e *Expr) Find(test func(*Expr) bool) (found *Expr) {
	e.Walk(func(part *Expr) bool {
		if found == nil && test(part) {
			found = part
		}
		return found == nil
	})
	return found
}

// Equal reports whether two bound expressions are the same computation, however they were spelt.
// Subqueries and windows are equal only to themselves.
func Equal(a, b *Expr) bool {
	if a == nil || b == nil || a == b {
		return a == b
	}
	sameText := a.Text == b.Text || a.Kind == Literal || a.Kind == Interval || a.Kind == Column
	return a.Kind == b.Kind && sameText && a.Value == b.Value && a.Relation == b.Relation && a.Index == b.Index && a.Query == b.Query &&
		equalAggregates(a.Aggregate, b.Aggregate) && slices.EqualFunc(a.Args, b.Args, Equal)
}

func equalAggregates(a, b *Aggregate) bool {
	if a == nil || b == nil {
		return a == b
	}
	sameOrder := func(x, y Order) bool {
		return Equal(x.Expr, y.Expr) && x.Descending == y.Descending && x.Nulls == y.Nulls
	}
	return a.Distinct == b.Distinct && a.IgnoreNulls == b.IgnoreNulls && a.Over == b.Over && Equal(a.Filter, b.Filter) &&
		slices.EqualFunc(a.OrderBy, b.OrderBy, sameOrder)
}

func (e *Expr) parts(visit func(Node)) {
	visitAll(visit, e.Args...)
	visitAll(visit, e.Query)
	a := e.Aggregate
	if a == nil {
		return
	}
	visitOrders(visit, a.OrderBy)
	visitAll(visit, a.Filter)
	if w := a.Over; w != nil {
		visitAll(visit, w.Partition...)
		visitOrders(visit, w.OrderBy)
		if w.Frame != nil {
			visitAll(visit, w.Frame.Start.Distance, w.Frame.End.Distance)
		}
	}
}

func (q *Query) parts(visit func(Node)) {
	for _, w := range q.With {
		visit(w.Query)
	}
	visitAll(visit, q.Arms...)
	visitOrders(visit, q.OrderBy)
	visitAll(visit, q.Limit, q.Offset)
}

func (s *Select) parts(visit func(Node)) {
	for _, row := range s.Values {
		visitAll(visit, row...)
	}
	if s.Values != nil {
		return // Its Items repeat the first row. To visit both would double the work at each level of subqueries.
	}
	for _, item := range s.Items {
		visit(item.Expr)
	}
	visitAll(visit, s.From...)
	s.TimeWindow.parts(visit)
	visitAll(visit, s.Where)
	visitAll(visit, s.GroupBy...)
	visitAll(visit, s.Having)
}

func (t *Table) parts(visit func(Node)) {
	visitAll(visit, t.Args...)
	visitAll(visit, t.Query)
	visitAll(visit, t.Nested...)
	visitAll(visit, t.Input)
	t.TimeWindow.parts(visit)
	if m := t.Match; m != nil {
		visitAll(visit, m.Partition...)
		visitOrders(visit, m.OrderBy)
		for _, item := range m.Measures {
			visit(item.Expr)
		}
		for _, d := range m.Define {
			visit(d.Test)
		}
	}
	visitAll(visit, t.AsOf, t.On)
}

func (w *TimeWindow) parts(visit func(Node)) {
	if w != nil {
		visitAll(visit, w.Time)
		visitAll(visit, w.Partition...)
	}
}

// visitAll visits the nodes that are not nil.
func visitAll[T interface {
	Node
	comparable
}](visit func(Node), nodes ...T) {
	var absent T
	for _, n := range nodes {
		if n != absent {
			visit(n)
		}
	}
}

func visitOrders(visit func(Node), orders []Order) {
	for _, o := range orders {
		visit(o.Expr)
	}
}
