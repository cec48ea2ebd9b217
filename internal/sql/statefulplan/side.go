package statefulplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// side is a run of items in a FROM that together stand for one row at a time, such as an alert with its light curve.
// SQLite can join the items within a side. Joining two sides needs state.
type side struct {
	tables []*tree.Table
	// summary is that of the first item, except that main and mains take in all of them.
	summary
}

// summary says where the rows of a query, or of an item of a FROM, come from.
type summary struct {
	// stream is the stream of its first table, or nil.
	stream *catalog.Stream
	// main is set if it has rows that stand for alerts, and not only a light curve or the like.
	main bool
	// mains are the main tables of streams that those rows come from.
	mains []*catalog.Table
	// needsGraph is set if its rows must come from a node of the graph, and cannot be read straight from a stream.
	needsGraph bool
}

// addMains notes that the rows also stand for those of another summary.
func (s *summary) addMains(other summary) {
	s.main = s.main || other.main
	for _, table := range other.mains {
		if !slices.Contains(s.mains, table) {
			s.mains = append(slices.Clip(s.mains), table)
		}
	}
}

// nestedQuery returns the query of a subquery or of a WITH table. For any other item of a FROM it returns nil.
func nestedQuery(t *tree.Table) *tree.Query {
	if t.Rows != nil && t.Rows.With != nil {
		return t.Rows.With.Query
	}
	return t.Query
}

// ofTable sums up one item of a FROM.
func (u *unit) ofTable(t *tree.Table) summary {
	switch {
	case nestedQuery(t) != nil:
		return u.ofQuery(nestedQuery(t))
	case t.Stored() != nil && t.Stored().Main:
		return summary{stream: t.Rows.Stream, main: true, mains: []*catalog.Table{t.Stored()}}
	case t.Stored() != nil:
		return summary{stream: t.Rows.Stream}
	case t.Input != nil || t.Rows != nil && t.Rows.Derived != "":
		return summary{main: true, needsGraph: true}
	}
	return summary{}
}

// maxDepth bounds a chain of WITH tables, each of which reads the one before.
const maxDepth = 1000

// ofQuery sums up a query. Its needsGraph is set if it plainly reaches across alerts, or reads anything other than one stream.
// Any other query is planned as a filter, whose checks may still refuse it.
func (u *unit) ofQuery(q *tree.Query) summary {
	s, known := u.summaries[q]
	if known {
		return s
	}
	u.summaries[q] = s // A recursive WITH table finds this.
	u.depth++
	defer func() { u.depth-- }()
	if u.depth > maxDepth {
		panic(q.Errorf("subqueries and WITH tables are nested too deeply here"))
	}

	var previous *catalog.Stream // that of the arm before
	for i, arm := range q.Arms {
		sides := u.sides(arm.From)
		if len(sides) == 0 {
			continue
		}
		first := sides[0]
		if i == 0 {
			s.stream = first.stream
		}
		for _, side := range sides {
			s.addMains(side.summary)
		}
		changesStream := previous != nil && first.stream != previous
		joins := len(sides) > 1 || u.hasCrossingSubquery(arm, sides)
		s.needsGraph = s.needsGraph || joins || first.needsGraph || changesStream || u.combinesRows(arm, first)
		previous = first.stream
	}
	comparesArms := slices.ContainsFunc(q.Arms[1:], func(arm *tree.Select) bool { return arm.Operator != unionAll })
	s.needsGraph = s.needsGraph || s.main && (comparesArms || u.keepsBest(q))
	u.summaries[q] = s
	return s
}

// combinesRows reports whether a SELECT that has only one side combines or compares rows of different alerts.
func (u *unit) combinesRows(s *tree.Select, only side) bool {
	if u.hasWindowClause || slices.ContainsFunc(s.GroupBy, u.isWindowCall) {
		return true
	}
	// On a survey's stream, a bare aggregate is more likely a mistake than a wish for a running total.
	isDeclared := only.stream != nil && only.stream.Identity == nil
	runningTotal := hasAggregate(s) && (u.wantsUpdates || isDeclared)
	return only.main && (s.GroupBy != nil || s.Distinct || hasOver(s) || runningTotal)
}

// sides divides the items of a FROM into sides.
func (u *unit) sides(from []*tree.Table) (sides []side) {
	var stream *catalog.Stream // the one that the last side so far reads directly, if any
	for _, t := range from {
		next := u.ofTable(t)
		last := len(sides) - 1
		var named *catalog.Table // the stream's table that the item names
		if !t.Called {
			named = t.Stored()
		}

		// The item belongs to the last side if it is another part of the same alert. A second use of a main table is not.
		sameAlert := next.stream != nil && next.stream == stream && !slices.Contains(sides[last].mains, named)
		if sameAlert && named == nil {
			sameAlert = !next.needsGraph && !sides[last].main
		}
		// So does an item that brings no alerts of its own, such as json_each(...), unless it is a table of another stream.
		dependent := !next.main && (named == nil || stream == nil)

		if last >= 0 && (sameAlert || dependent) {
			sides[last].tables = append(sides[last].tables, t)
			sides[last].addMains(next)
		} else {
			sides = append(sides, side{[]*tree.Table{t}, next})
			stream = next.stream
			if next.needsGraph {
				stream = nil
			}
			// A join in brackets of the parts of an alert belongs with the alert's main table, if that follows.
			if inner := u.sides(t.Nested); len(inner) == 1 && !inner[0].main {
				stream = inner[0].stream
			}
		}
	}
	return sides
}

func isOver(e *tree.Expr) bool { return e.Aggregate != nil && e.Aggregate.Over != nil }

func isAggregate(e *tree.Expr) bool { return e.Aggregate != nil && e.Aggregate.Over == nil }

func hasOver(s *tree.Select) bool { return anySelected(s, isOver) }

func hasAggregate(s *tree.Select) bool { return anySelected(s, isAggregate) }

// isGrouped reports whether a SELECT makes one row of several.
func isGrouped(s *tree.Select) bool {
	return s.GroupBy != nil || hasAggregate(s) || s.TimeWindow != nil && s.TimeWindow.Kind == tree.Stagger
}

// anySelected reports whether any part of the select list or of HAVING passes a test.
func anySelected(s *tree.Select, test func(*tree.Expr) bool) bool {
	return s.Having.Find(test) != nil || slices.ContainsFunc(s.Items, func(i tree.Item) bool { return i.Expr.Find(test) != nil })
}
