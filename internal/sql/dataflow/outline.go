package dataflow

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Outlines takes apart the SQL with which the graph begins, so that a user can be told why an alert gave no result.
// It follows the rows of each source operator, along each branch, for as long as they depend on one alert alone.
func (g *Graph) Outlines() (all []*filterplan.Outline) {
	for _, node := range g.Nodes {
		if source, ok := node.Operator.(*Source); ok {
			all = append(all, g.follow(node, source.Query.Tree, source.Query.Outlines(nil))...)
		}
	}
	return all
}

// follow takes the outlines that lead up to a node, and the query that selects the node's rows from an alert.
// It returns those outlines once for each Map that reads the node, each time followed by the outlines of that branch.
// If the node's rows also go anywhere else, or nowhere at all, it first returns them once on their own.
func (g *Graph) follow(node *Node, rows *tree.Query, outlines []*filterplan.Outline) []*filterplan.Outline {
	arms := slices.DeleteFunc(slices.Clone(outlines), func(o *filterplan.Outline) bool { return o.Inner })
	var branches []*filterplan.Outline
	onward := filterplan.Nowhere
	for _, reader := range g.readers(node) {
		next, isMap := reader.Operator.(*Map)
		if !isMap || len(arms) != 1 || len(next.Query.Stream.Tables) > 1 {
			onward = max(onward, g.onward(reader, map[*Node]bool{}))
			continue
		}
		outer, outerRows := arms[0].Then(rows, next.Query)
		inner := *arms[0]
		inner.Inner = true
		chain := append(slices.Clone(outlines[:len(outlines)-1]), &inner, outer)
		branches = append(branches, g.follow(reader, outerRows, chain)...)
	}
	isSink := slices.ContainsFunc(g.Sinks, func(s *Sink) bool { return s.Node == node })
	if branches != nil && onward == filterplan.Nowhere && !isSink {
		return branches
	}
	for i, arm := range arms {
		arm.Onward = onward
		if isSink && i == 0 {
			arm.SetOutput(rows)
		}
	}
	return append(slices.Clone(outlines), branches...)
}

// onward says what becomes of the rows that enter a node. It passes over the nodes in visited, since many paths may lead to one.
func (g *Graph) onward(node *Node, visited map[*Node]bool) filterplan.Onward {
	visited[node] = true
	switch node.Operator.(type) {
	case *Assign, *Aggregate, *Join, *RegularJoin, *Table, *Best, *TopN, *Match:
		return filterplan.Mingled
	}
	onward := filterplan.Sifted
	for _, reader := range g.readers(node) {
		if !visited[reader] {
			onward = max(onward, g.onward(reader, visited))
		}
	}
	return onward
}
